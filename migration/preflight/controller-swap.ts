// Plans a stopped controller's move from Pontoon to Apache Kafka, or the other way.
import { join, resolve } from "node:path";
import { systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { formatProperties, parseProperties, readPropertiesText } from "../../src/base/properties.ts";
import { Settings, splitList } from "../../src/base/settings.ts";
import { requireImplemented } from "../../src/metadata/feature-levels.ts";
import { EMPTY_IMAGE, type Image } from "../../src/metadata/image.ts";
import { type NodeConfig, nodeConfigOf, VOTERS_KEY } from "../../src/node/config.ts";
import { contentsOf, openSurvivor } from "../../src/node/recovery/survey.ts";
import { readStoredLevels } from "../../src/node/stored-levels.ts";
import { dynamicVotersError } from "../../src/raft/static-voters.ts";
import { JAAS_FILE_KEY } from "../../src/security/sasl/jaas.ts";
import { damaged } from "../../src/storage/damage.ts";
import { META_FILE, readStoredOwner } from "../../src/storage/data-directory.ts";
import { readLogDirectory } from "./broker-directories.ts";
import { quorumDialOf } from "./broker-logins.ts";
import { dropKeys } from "./config-edits.ts";
import { isCombined, toPontoonController } from "./controller-file.ts";
import { canSpareAVoter, majorityRefusals, migrationRefusals, outdatedRefusals } from "./controller-guards.ts";
import { moveToKafka, moveToPontoon } from "./controller-moves.ts";
import { surveyQuorum } from "./quorum-survey.ts";
import { refusal, stillRunning } from "./refusals.ts";
import { explainingFileErrors, type Plan, settingChanges, writeConfig } from "./swap-plan.ts";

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

/** Only reads. */
export async function planControllerSwap(request: ControllerSwapRequest): Promise<ControllerSwapPlan> {
  const { config: path, to, out, jaas, timeoutMs } = request;
  const givenText = readPropertiesText(path);
  const given = new Settings(parseProperties(givenText), path);
  const pontoonText = withJaasFile(toPontoonController(givenText, path), jaas);
  const config = controllerConfigOf(new Settings(parseProperties(pontoonText), path));
  const { nodeId, voters, directory } = config;
  const clusterId = clusterIdOf(config);
  const isRunning = explainingFileErrors(() => readLogDirectory(resolve(directory)).inUse);
  const image = explainingFileErrors(() => readStoredImage(directory));
  const move =
    to === "kafka" ? moveToKafka(pontoonText, config, image) : await moveToPontoon(pontoonText, config, given);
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
    changes: settingChanges(given.properties, parseProperties(move.text)),
    steps: [...move.steps, explainingFileErrors(() => writeConfig(resolve(out), move.text, path))],
    warnings: [
      ...move.warnings,
      ...(canSpareAVoter(config)
        ? []
        : ["With fewer than three voters, no metadata can change while this one is down."]),
    ],
    running: isRunning ? stillRunning("Controller", nodeId, directory) : undefined,
    refusals: [
      ...migrationRefusals(given, nodeId, image),
      ...move.refusals,
      ...(to === "kafka"
        ? outdatedRefusals(others)
        : others.flatMap(({ levelsRefusal }) => levelsRefusal ?? []).slice(0, 1)),
      ...majorityRefusals(config, others),
    ],
  };
}

/** Apache's controller would cut a damaged log short without a word, and then vote as if it had lost nothing. */
export function readStoredImage(directory: string): Image {
  requireImplemented(readStoredLevels(directory), `${directory} says that`);
  const survivor = openSurvivor(directory);
  const { history } = survivor;
  try {
    if (history.damage.length > 0) throw damaged(directory, history.damage.join("; "));
    return history.end.endOffset === 0n ? EMPTY_IMAGE : contentsOf(survivor).image;
  } finally {
    history.close();
  }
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
