// What each direction of a controller's swap asks of the node itself.
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Settings } from "../../src/base/settings.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { NodeConfig } from "../../src/node/config.ts";
import { logFolderIn } from "../../src/raft/metadata-log.ts";
import { VoterFiles } from "../../src/raft/voter-files.ts";
import { CONTROLLER_MECHANISM_KEY, protocolOf } from "../../src/security/listener-settings.ts";
import { plainStandInOf, quorumScramLoginOf } from "../../src/security/sasl/stand-in.ts";
import { systemDisk } from "../../src/storage/disk.ts";
import { RECOVERY_POINT_FILE } from "../../src/storage/recovery-point.ts";
import { loggedDefaults } from "../legacy/defaults.ts";
import { pontoonRefusals } from "./broker-guards.ts";
import { listenerProblems } from "./broker-logins.ts";
import { isCombined, newSuperUsersOf, toKafkaController } from "./controller-file.ts";
import { brokerRefusals, joiningRefusals, leavingRefusals, loginRefusals } from "./controller-guards.ts";
import type { Plan, Step } from "./swap-plan.ts";

const MIN_ISR_KEY = "min.insync.replicas";

interface Move extends Pick<Plan, "steps" | "warnings" | "refusals"> {
  /** Of the next config. */
  readonly text: string;
}

export function moveToKafka(pontoonText: string, config: NodeConfig, image: Image): Move {
  const { settings, nodeId, voters } = config;
  const directory = logFolderIn(resolve(config.directory));
  const { membership } = new VoterFiles({
    disk: systemDisk,
    directory,
    nodeId,
    voterIds: voters.map(({ id }) => id),
    logEnd: { epoch: 0, endOffset: image.endOffset },
  });
  const minIsr = settings.optional(MIN_ISR_KEY) ?? brokersMinIsrOf(image);
  const superUsers = newSuperUsersOf(settings);
  const warnings = [
    scramWarningOf(config),
    superUsers.length > 0 &&
      `${superUsers.join(" and ")} will be a super user on this controller, since Apache's let nobody else vote as they start.`,
    minIsr === undefined &&
      `Set ${MIN_ISR_KEY} in the new file as the brokers have it. When eligible.leader.replicas.version is raised, ` +
        "Apache's active controller makes its own value the cluster's.",
    settings.optional("pontoon.feed.redis.url") !== undefined &&
      "The Redis feed is written only while the active controller is Pontoon's.",
  ];
  return {
    text: toKafkaController(pontoonText, config, [[MIN_ISR_KEY, minIsr]]),
    steps: forgetRecoveryPoint(join(directory, RECOVERY_POINT_FILE)),
    warnings: warnings.filter((warning) => warning !== false),
    refusals: [
      ...leavingRefusals(config, image, membership.standing === "member"),
      ...loginRefusals(config, image),
      ...brokerRefusals(image),
    ],
  };
}

export async function moveToPontoon(text: string, config: NodeConfig, given: Settings): Promise<Move> {
  const { settings, listener, controlWarning } = config;
  return {
    text,
    steps: [],
    warnings: controlWarning ? [controlWarning] : [],
    refusals: [
      ...joiningRefusals(given),
      ...(isCombined(settings) ? pontoonRefusals(settings, { isCombined: true }) : []),
      ...(await listenerProblems(settings, [listener.name])),
    ],
  };
}

function scramWarningOf({ settings, listener: { name } }: NodeConfig): string | false {
  if (!quorumScramLoginOf(settings, name)) return false;
  const problem = "Apache's controllers cannot form a quorum by SCRAM";
  if (!plainStandInOf(settings, name)) {
    return `${problem}, so they would not come back from a full stop. First set ${CONTROLLER_MECHANISM_KEY} to PLAIN on every controller.`;
  }
  const exposure =
    protocolOf(settings, name) === "SASL_SSL"
      ? ""
      : ` The listener ${name} has no TLS, so that secret can be overheard.`;
  return `${problem}, so this one logs in to the others by PLAIN, with a secret derived from its password.${exposure}`;
}

/** The highest that a broker had in ZooKeeper mode. Undefined if the log does not say. */
function brokersMinIsrOf(image: Image): string | undefined {
  const values = [...image.brokers.keys()].flatMap((id) => loggedDefaults(image, id).get(MIN_ISR_KEY) ?? []);
  return values.length > 0 ? String(Math.max(...values.map(Number))) : undefined;
}

/** Apache's controller may rightly cut the log below it, which Pontoon, on its return, would take for damage. */
function forgetRecoveryPoint(path: string): Step[] {
  if (!existsSync(path)) return [];
  return [
    { description: `Delete ${path}, which Apache Kafka would not keep true`, run: () => rmSync(path, { force: true }) },
  ];
}
