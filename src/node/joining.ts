// Before a node touches its directories it finds out which cluster it is in, and whether it can run at its levels.
import { join } from "node:path";
import { formatAddress } from "../base/address.ts";
import { type Clock, delay } from "../base/clock.ts";
import { messageOf, OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { isImplemented, KRAFT_VERSION, requireImplemented, unimplemented } from "../metadata/feature-levels.ts";
import type { Dial } from "../network/client.ts";
import { NetworkError } from "../network/connection.ts";
import { askVoter, type VoterAnswer } from "../raft/observer/ask-voter.ts";
import type { Voter } from "../raft/quorum.ts";
import { type BrokerConfig, storedOwnerOf } from "./broker-config.ts";
import { type NodeConfig, VOTERS_KEY } from "./config.ts";
import { readStoredLevels } from "./stored-levels.ts";

const RETRY_MS = 100;

interface Waiting {
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly dial: Dial;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Returns the quorum's cluster id. The broker's file and its directories must agree with it, if they name one. */
export async function checkBrokerMayJoin(config: BrokerConfig, waiting: Waiting): Promise<string> {
  const { settings } = config;
  const stored = storedOwnerOf(config.logDirectories);
  const claims = [
    { id: stored?.clusterId, where: join(stored?.path ?? "", "meta.properties"), key: "log.dirs" },
    { id: settings.optional("cluster.id"), where: settings.source, key: "cluster.id" },
  ].filter(({ id }) => id !== undefined);
  const answer = await awaitAnswer(config, claims[0]?.id, waiting);
  const controller = `the controller at ${formatAddress(answer.voter)}`;
  const { clusterId } = answer;
  const other = claims.find(({ id }) => id !== clusterId);
  if (other) {
    throw new OperatorError(
      `${other.where} has cluster id ${other.id}, but ${controller} has ${clusterId ?? "another"}.`,
      `Correct ${VOTERS_KEY} or ${other.key} in ${settings.source}.`,
    );
  }
  requireLevelsOf(answer);
  if (clusterId !== undefined) return clusterId;
  throw new OperatorError(
    `This broker's directories are new, and ${controller}, which is Apache's, does not tell its cluster id.`,
    `Set cluster.id in ${settings.source}. \`kafka-cluster cluster-id\` prints it.`,
  );
}

/**
 * The other voters know the levels best, but a controller cannot wait for them, and then goes by its own directory.
 * Returns the cluster id if Apache's controllers tell it, since this node could not derive theirs.
 */
export async function checkControllerMayJoin(
  { voters, nodeId, directory }: NodeConfig,
  dial: Dial,
  knownClusterId: string | undefined,
): Promise<string | undefined> {
  const others = voters.filter(({ id }) => id !== nodeId);
  const { answer } = await askVoters(others, dial, knownClusterId);
  // A voter of another cluster is the quorum's to report.
  const isOurs = answer !== undefined && answer.clusterId === (knownClusterId ?? answer.clusterId);
  if (isOurs) requireLevelsOf(answer);
  if (!isOurs || !answer.levels || !isSettling(answer))
    requireImplemented(readStoredLevels(directory), `${directory} says that`);
  if (answer?.kind !== "stock" || knownClusterId !== undefined) return undefined;
  if (answer.clusterId !== undefined) return answer.clusterId;
  throw new OperatorError(
    `${directory} is new, and the controller at ${formatAddress(answer.voter)}, which is Apache's, does not tell its cluster id.`,
    "Set cluster.id in this controller's file. `kafka-cluster cluster-id` prints it.",
  );
}

export function levelsRefusal({ voter, levels = new Map(), hasDynamicVoters }: VoterAnswer): OperatorError | undefined {
  const all = hasDynamicVoters ? new Map([...levels, [KRAFT_VERSION, levels.get(KRAFT_VERSION) || 1]]) : levels;
  return isImplemented(all) ? undefined : unimplemented(all, `The controller at ${formatAddress(voter)} says that`);
}

function requireLevelsOf(answer: VoterAnswer): void {
  const refusal = levelsRefusal(answer);
  if (refusal) throw refusal;
}

/** Gives the first answer that settles the matter, or else the best that came. */
async function askVoters(
  voters: readonly Voter[],
  dial: Dial,
  expectedClusterId: string | undefined,
): Promise<{ answer: VoterAnswer | undefined; problems: string[] }> {
  const lesser: VoterAnswer[] = [];
  const answers = voters.map(async (voter) => {
    const answer = await askVoter(voter, dial, expectedClusterId);
    if (isSettling(answer)) return answer;
    lesser.push(answer);
    throw new NetworkError(voter, "it is not the active controller");
  });
  try {
    return { answer: await Promise.any(answers), problems: [] };
  } catch (error) {
    const problems = (error as AggregateError).errors.map(messageOf);
    return { answer: lesser.find(({ levels }) => levels) ?? lesser[0], problems };
  }
}

/** One of Pontoon's would not be running at levels that it lacks. One of Apache's standbys may be behind. */
function isSettling({ voter, kind, leaderId, levels }: VoterAnswer): boolean {
  return kind === "pontoon" || (leaderId === voter.id && levels !== undefined);
}

async function awaitAnswer(
  { voters, settings }: BrokerConfig,
  expectedClusterId: string | undefined,
  { timeoutMs, signal, dial, clock, logger }: Waiting,
): Promise<VoterAnswer> {
  const deadlineMs = clock.nowMs() + timeoutMs;
  for (let round = 0; ; round++) {
    const { answer, problems } = await askVoters(voters, dial, expectedClusterId);
    if (answer && isSettling(answer)) return answer;
    if (clock.nowMs() >= deadlineMs) {
      throw new OperatorError(
        `No controller answered within ${timeoutMs / 1000} s. ${problems.join("; ")}`,
        `Start the controllers, or correct ${VOTERS_KEY} in ${settings.source}.`,
        "timeout",
      );
    }
    if (round === 0) logger.warn({ problems }, "waiting for a controller");
    await delay(clock, RETRY_MS, signal);
    signal.throwIfAborted();
  }
}
