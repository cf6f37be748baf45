// Plans a stopped controller's move from Pontoon to Apache Kafka, or the other way.
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { formatProperties, parseProperties, readPropertiesText } from "../../src/base/properties.ts";
import { Settings, splitList } from "../../src/base/settings.ts";
import type { Image } from "../../src/metadata/image.ts";
import { type NodeConfig, nodeConfigOf, VOTERS_KEY } from "../../src/node/config.ts";
import { readStoredImage } from "../../src/node/stored-metadata.ts";
import { dynamicVotersError } from "../../src/raft/static-voters.ts";
import { VoterFiles } from "../../src/raft/voter-files.ts";
import { JAAS_FILE_KEY } from "../../src/security/sasl/jaas.ts";
import { META_FILE, readStoredOwner } from "../../src/storage/data-directory.ts";
import { systemDisk } from "../../src/storage/disk.ts";
import { RECOVERY_POINT_FILE } from "../../src/storage/recovery-point.ts";
import { loggedDefaults } from "../legacy/defaults.ts";
import { settingChanges } from "./broker-config.ts";
import { METADATA_LOG, readLogDirectory } from "./broker-directories.ts";
import { dropKeys } from "./broker-file.ts";
import { pontoonRefusals, refusal } from "./broker-guards.ts";
import { listenerProblems, quorumDialOf } from "./broker-logins.ts";
import { isCombined, newSuperUsersOf, toKafkaController, toPontoonController } from "./controller-file.ts";
import {
  canSpareAVoter,
  joiningRefusals,
  leavingRefusals,
  majorityRefusals,
  outdatedRefusals,
} from "./controller-guards.ts";
import { surveyQuorum } from "./quorum-survey.ts";
import { explainingFileErrors, type Plan, type Step, writeConfig } from "./swap-plan.ts";

const MIN_ISR_KEY = "min.insync.replicas";

export type ControllerTarget = "kafka" | "pontoon";

export interface ControllerSwapRequest {
  readonly config: string;
  readonly to: ControllerTarget;
  readonly out: string;
  /** The absolute path of the JAAS file that Apache's controller is given by a JVM flag. */
  readonly jaas?: string;
  readonly timeoutMs: number;
}

export interface ControllerSwapPlan extends Plan {
  readonly controllerId: number;
  readonly clusterId: string;
}

/** What differs between the two directions. */
interface Move extends Pick<Plan, "steps" | "warnings" | "refusals"> {
  readonly text: string;
}

/** Only reads. */
export async function planControllerSwap(request: ControllerSwapRequest): Promise<ControllerSwapPlan> {
  const { config: path, to, out, jaas, timeoutMs } = request;
  const given = readPropertiesText(path);
  const pontoonText = withJaasFile(toPontoonController(given, path), jaas);
  const config = controllerConfigOf(new Settings(parseProperties(pontoonText), path));
  const { nodeId, voters, directory } = config;
  const clusterId = clusterIdOf(config);
  const isRunning = explainingFileErrors(() => readLogDirectory(resolve(directory)).inUse);
  const image = explainingFileErrors(() => readStoredImage(directory));
  const move =
    to === "kafka"
      ? moveToKafka(pontoonText, config, image)
      : await moveToPontoon(pontoonText, config, new Settings(parseProperties(given), path));
  const others =
    voters.length > 1
      ? await surveyQuorum({
          clusterId,
          nodeId,
          voters,
          timeoutMs,
          clock: systemClock,
          dial: await quorumDialOf(config.settings),
        })
      : [];
  return {
    controllerId: nodeId,
    clusterId,
    changes: settingChanges(parseProperties(given), parseProperties(move.text)),
    steps: [...move.steps, explainingFileErrors(() => writeConfig(resolve(out), move.text, path))],
    warnings: [
      ...move.warnings,
      ...(canSpareAVoter(config)
        ? []
        : ["With fewer than three voters, no metadata can change while this one is down."]),
    ],
    running: isRunning
      ? refusal(
          `Controller ${nodeId} is still running: it holds the lock in ${directory}.`,
          "Stop the controller first, or preview the change with --dry-run.",
        )
      : undefined,
    refusals: [
      ...move.refusals,
      ...(to === "kafka" ? outdatedRefusals(others) : []),
      ...majorityRefusals(config, others),
    ],
  };
}

function moveToKafka(pontoonText: string, config: NodeConfig, image: Image): Move {
  const { settings, nodeId, voters } = config;
  const directory = resolve(config.directory, METADATA_LOG);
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
    refusals: [...leavingRefusals(config, image, membership.standing === "member")],
  };
}

async function moveToPontoon(text: string, config: NodeConfig, given: Settings): Promise<Move> {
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

function withJaasFile(text: string, jaas: string | undefined): string {
  if (jaas === undefined || parseProperties(text).get(JAAS_FILE_KEY) === jaas) return text;
  return `${dropKeys(text, (key) => key === JAAS_FILE_KEY)}\n${formatProperties([[JAAS_FILE_KEY, jaas]])}`;
}

function controllerConfigOf(settings: Settings): NodeConfig {
  if (!splitList(settings.optional("process.roles") ?? "").includes("controller")) {
    throw new OperatorError(
      `${settings.source} is not a controller's config: its process.roles does not say so.`,
      "Give --config the file that the controller runs with. For a broker, use `pontoon migrate broker`.",
    );
  }
  if (!settings.optional(VOTERS_KEY) && settings.optional("controller.quorum.bootstrap.servers")) {
    throw dynamicVotersError(`${settings.source} lists no voters, so its quorum is at kraft.version 1`);
  }
  return nodeConfigOf(settings, { isCombined: isCombined(settings) });
}

function clusterIdOf({ settings, directory, nodeId }: NodeConfig): string {
  const owner = readStoredOwner(directory);
  const file = join(directory, META_FILE);
  if (!owner) {
    throw refusal(
      `There is no ${file}, so no controller has run on that directory.`,
      "Run this on the controller's own machine, with the config that it runs with.",
    );
  }
  const clusterId = settings.optional("cluster.id") ?? owner.clusterId;
  if (owner.nodeId === nodeId && owner.clusterId === clusterId) return clusterId;
  throw refusal(
    `${file} is of node ${owner.nodeId} of cluster ${owner.clusterId}, but ${settings.source} is of node ${nodeId} of cluster ${clusterId}.`,
    "Give --config the file that this controller runs with.",
  );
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
