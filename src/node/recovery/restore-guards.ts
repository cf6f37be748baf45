// A restored log outranks every other, so it must be the best that there is, and must never meet a living quorum.
import { formatAddress } from "../../base/address.ts";
import { systemClock } from "../../base/clock.ts";
import { OperatorError } from "../../base/errors.ts";
import { silentLogger } from "../../base/logger.ts";
import { systemRandom } from "../../base/random.ts";
import { NetworkError } from "../../network/connection.ts";
import { RESTORE_EPOCH_GAP } from "../../raft/core/ports.ts";
import { logFolderIn } from "../../raft/metadata-log.ts";
import { askVoter, type VoterAnswer } from "../../raft/observer/ask-voter.ts";
import { NodeSecurity } from "../../security/node-security.ts";
import { systemDisk } from "../../storage/disk.ts";
import type { NodeConfig } from "../config.ts";
import type { Survivor } from "./survey.ts";

/** Best first, by Raft's own rule: the later epoch, and then the longer log. */
export function rankSurvivors(survivors: readonly Survivor[]): Survivor[] {
  requireAlike(survivors, "cluster id", ({ clusterId }) => clusterId);
  requireAlike(survivors, "metadata history", ({ history }) => history.identity);
  return survivors.toSorted(
    ({ history: { end: a } }, { history: { end: b } }) => b.epoch - a.epoch || Number(b.endOffset - a.endOffset),
  );
}

function requireAlike(survivors: readonly Survivor[], what: string, of: (one: Survivor) => string | undefined): void {
  const [first, ...rest] = survivors.filter((one) => of(one) !== undefined);
  const other = first && rest.find((one) => of(one) !== of(first));
  if (!other) return;
  throw new OperatorError(
    `${first.directory} has the ${what} ${of(first)}, but ${other.directory} has ${of(other)}.`,
    "Leave out the one that is not of this cluster as it last ran.",
    "refused",
  );
}

export function requireRestorable({ directory, settings }: NodeConfig, { clusterId, directory: from }: Survivor): void {
  const configuredId = settings.optional("cluster.id") ?? clusterId;
  if (configuredId !== clusterId) {
    throw new OperatorError(
      `${from} has the cluster id ${clusterId}, but ${settings.source} has ${configuredId}.`,
      "Restore from this cluster's own nodes or backups, or correct cluster.id.",
      "refused",
    );
  }
  if (systemDisk.exists(logFolderIn(directory))) {
    throw new OperatorError(
      `${logFolderIn(directory)} exists, and a restore replaces nothing.`,
      "A controller whose log is sound needs no restore. Otherwise stop it, move that folder out of the directory, " +
        "and run this again.",
      "refused",
    );
  }
}

/** Returns a line for each other voter that gave no answer, since it may yet have a better log. */
export async function requireNoBetterVoter(config: NodeConfig, survivors: readonly Survivor[]): Promise<string[]> {
  const { settings, nodeId, voters, listener } = config;
  const world = { clock: systemClock, random: systemRandom, logger: silentLogger };
  const security = new NodeSecurity({ ...world, settings, nodeId, controllerListenerName: listener.name });
  const others = voters.filter(({ id }) => id !== nodeId);
  try {
    if (others.length > 0) await security.prepareToCall(listener.name);
    const silences = others.map(async (voter) => {
      try {
        requireNoBetter(await askVoter(voter, security.dial, undefined), survivors);
        return [];
      } catch (error) {
        if (error instanceof NetworkError) return [`Controller ${voter.id} did not answer. ${error.message}`];
        throw error;
      }
    });
    return (await Promise.all(silences)).flat();
  } finally {
    security.close();
  }
}

function requireNoBetter(
  { voter, leaderId, epoch, endOffset = 0n }: VoterAnswer,
  survivors: readonly Survivor[],
): void {
  const controller = `controller ${voter.id}, at ${formatAddress(voter)}`;
  if (leaderId === voter.id) {
    throw new OperatorError(
      `The quorum is alive: ${controller}, leads it.`,
      "Start this controller on its empty directory. It copies the log from the leader.",
      "refused",
    );
  }
  const ends = survivors.map(({ history }) => history.end);
  // One that has been restored already is ahead of its source by the restore's own records.
  const isRestored = ends.every((end) => epoch - end.epoch >= RESTORE_EPOCH_GAP);
  if (isRestored || ends.some((end) => end.endOffset >= endOffset)) return;
  throw new OperatorError(
    `The log of ${controller}, reaches offset ${endOffset}, which no source does.`,
    "Run `pontoon quorum backup` there, and add that directory to --from.",
    "refused",
  );
}
