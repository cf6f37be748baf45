// The reasons not to swap a controller.
import type { OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import { Directory } from "../../src/metadata/directories.ts";
import { PONTOON_BROKER_FEATURE } from "../../src/metadata/feature-levels.ts";
import { type Image, metadataLevelOf } from "../../src/metadata/image.ts";
import { MetadataLevel } from "../../src/metadata/metadata-version.ts";
import type { NodeConfig } from "../../src/node/config.ts";
import { ScramMechanism } from "../../src/protocol/messages/scram-credentials.ts";
import { quorumScramLoginOf } from "../../src/security/sasl/stand-in.ts";
import { removalsOf } from "../mirror/removals.ts";
import { loggedStateOf, phaseOf } from "../mirror/state.ts";
import { majorityOf, type VoterFinding } from "./quorum-survey.ts";
import { refusal, someOf } from "./refusals.ts";

const POLICY_KEYS = ["create.topic.policy.class.name", "alter.config.policy.class.name"];
const CATCH_UP = "start this controller again with its present config, let it catch up, and stop it.";

/**
 * Judged by the node's own log, which serves whichever kind of controller leads. Finalizing is never undone. It holds
 * in both directions, since either file that a swap writes has lost its ZooKeeper settings for good.
 */
export function* migrationRefusals(given: Settings, nodeId: number, image: Image): Generator<OperatorError> {
  const hasZooKeeper = given.optional("zookeeper.connect") !== undefined || loggedStateOf(image) !== undefined;
  if (!hasZooKeeper || phaseOf(image) === "finalized") return;
  yield refusal(
    `The phase is ${phaseOf(image)} in the log of controller ${nodeId}. A controller may be swapped only after finalize.`,
    `Run \`pontoon migrate finalize\`. If that is done, ${CATCH_UP}`,
  );
}

export function* leavingRefusals({ nodeId }: NodeConfig, image: Image, isMember: boolean): Generator<OperatorError> {
  const owed = removalsOf(image).map(({ name, brokerIds }) => `${name} (to broker ${brokerIds.join(", ")})`);
  if (owed.length > 0) {
    yield refusal(
      `The removal of these topics is still owed, and Apache's controllers would forget it: ${someOf(owed)}.`,
      `Start those brokers, or unregister them. Then ${CATCH_UP}`,
    );
  }
  if (!isMember || image.endOffset === 0n) {
    yield refusal(
      `Controller ${nodeId} started empty and does not count in the quorum yet, but Apache's would count at once.`,
      `First ${CATCH_UP}`,
    );
  }
  const lost = metadataLevelOf(image) < MetadataLevel.DIRECTORIES ? [...partitionsWithLostReplicas(image)] : [];
  if (lost.length > 0) {
    yield refusal(
      `These partitions have a replica on a failed disk, which Apache's controllers cannot know at this metadata.version: ${someOf(lost)}.`,
      `Mend or replace the disk, or reassign those partitions. Then ${CATCH_UP}`,
    );
  }
}

/** Pontoon's voters accept their own login from their files. Apache's know only the users in the log. */
export function* loginRefusals({ settings, listener }: NodeConfig, { access }: Image): Generator<OperatorError> {
  const login = quorumScramLoginOf(settings, listener.name);
  if (!login || access.credentials.get(login.username)?.has(ScramMechanism[login.mechanism])) return;
  yield refusal(
    `The controllers log in as ${login.username}, who has no ${login.mechanism} credential in the cluster, so Apache's would refuse them.`,
    `Create it with \`pontoon users\`, with the password that ${settings.source} has. Then ${CATCH_UP}`,
  );
}

/** Only a broker that says it is Pontoon's in a way that Apache's controllers keep can run under them. */
export function* brokerRefusals({ brokers }: Image): Generator<OperatorError> {
  const outdated = [...brokers.values()].filter(
    ({ kind, features }) => kind === "pontoon" && !features.some(({ name }) => name === PONTOON_BROKER_FEATURE),
  );
  if (outdated.length === 0) return;
  yield refusal(
    `These brokers last ran a release of Pontoon that cannot follow Apache's controllers: ${someOf(outdated.map(({ id }) => String(id)))}.`,
    `Restart each with this release, or unregister it. Then ${CATCH_UP}`,
  );
}

function* partitionsWithLostReplicas({ topics }: Image): Generator<string> {
  for (const { name, partitions } of topics.values()) {
    for (const [index, { directories }] of partitions.entries()) {
      if (directories.includes(Directory.LOST)) yield `${name}-${index}`;
    }
  }
}

/** What an Apache controller's file asks for, and a Pontoon controller would silently not do. */
export function* joiningRefusals(settings: Settings): Generator<OperatorError> {
  if (settings.boolean("zookeeper.metadata.migration.enable", false)) {
    yield refusal(
      `${settings.source} is of a controller in the middle of Apache's own migration.`,
      "Finish that migration first.",
    );
  }
  for (const key of POLICY_KEYS.filter((each) => settings.optional(each) !== undefined)) {
    yield refusal(
      `${settings.source} sets ${key}, a Java class that Pontoon cannot run.`,
      "Remove it, if requests may go unchecked while this controller is the active one.",
    );
  }
}

export function* outdatedRefusals(others: readonly VoterFinding[]): Generator<OperatorError> {
  const ids = others.filter(({ isOutdated }) => isOutdated).map(({ id }) => id);
  if (ids.length === 0) return;
  yield refusal(
    `These controllers run a release of Pontoon that cannot follow Apache's: ${ids.join(", ")}.`,
    "Restart each with this release first.",
  );
}

/** With one or two voters, no controller can ever stop without a pause, and refusing would lock the cluster in. */
export function canSpareAVoter({ voters }: NodeConfig): boolean {
  return voters.length > majorityOf(voters);
}

export function* majorityRefusals(config: NodeConfig, others: readonly VoterFinding[]): Generator<OperatorError> {
  const { nodeId, voters } = config;
  const needed = majorityOf(voters);
  if (!canSpareAVoter(config) || others.filter(({ problem }) => !problem).length >= needed) return;
  const down = others.filter(({ isUp }) => !isUp);
  const blamed = others.length - down.length < needed ? down : others.filter(({ problem }) => problem);
  yield refusal(
    `Without controller ${nodeId} the quorum lacks its majority, ${needed} of ${voters.length} voters: ` +
      `${blamed.map(({ id, problem }) => `controller ${id} ${problem}`).join("; ")}.`,
    `Run controller ${nodeId} with its present config until the others are up and have caught up.`,
  );
}
