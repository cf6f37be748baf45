// The reasons not to swap a broker.
import { OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import { brokerConfigOf } from "../../src/node/broker-config.ts";
import { PONTOON_TARGET } from "../legacy/targets.ts";
import type { Quorum } from "./broker-config.ts";
import { type LogDirectory, partitionsWithoutId } from "./broker-directories.ts";
import { refusal, someOf } from "./refusals.ts";

export type SwapTarget = "pontoon" | "kafka" | "zookeeper";

/** The part of the migration's status that a swap depends on. */
export interface ClusterFacts extends Quorum {
  readonly phase: string;
  readonly clusterId: string;
  readonly canUpgradeBrokers: boolean;
  readonly targets: readonly string[];
  readonly closedTargets: readonly string[];
  readonly brokers: readonly { readonly id: number; readonly kind: string }[];
  readonly next: string;
  /** Apache's controllers may be at feature levels that Pontoon lacks. */
  readonly pontoonRefusal?: OperatorError | undefined;
}

export function* phaseRefusals(to: SwapTarget, cluster: ClusterFacts): Generator<OperatorError> {
  if (to === "pontoon" && cluster.pontoonRefusal) yield cluster.pontoonRefusal;
  const isStockOpen = cluster.targets.some((target) => target !== PONTOON_TARGET);
  if (to === "kafka" && !isStockOpen && cluster.closedTargets.length > 0) {
    yield refusal(
      `This cluster cannot take stock Kafka brokers. ${cluster.closedTargets.join(" ")}`,
      `These targets are open: ${cluster.targets.join(", ")}.`,
    );
  } else if (to !== "zookeeper" && !cluster.canUpgradeBrokers) {
    yield refusal(
      `No broker may leave ZooKeeper mode now. The phase is ${cluster.phase}.`,
      cluster.next || "See `pontoon migrate status` for the next step.",
    );
  }
  if (to === "zookeeper" && cluster.phase === "finalized") {
    yield refusal(
      `Cluster ${cluster.clusterId} is finalized, so no broker can go back to ZooKeeper mode.`,
      "Start the broker with its KRaft-mode config.",
    );
  }
}

export function* identityRefusals(
  directory: LogDirectory,
  brokerId: number,
  clusterId: string,
): Generator<OperatorError> {
  const { meta } = directory;
  const itsCluster = meta?.optional("cluster.id");
  if (meta && itsCluster && itsCluster !== clusterId) {
    yield refusal(
      `${meta.source} is of cluster ${itsCluster}, but the controllers at --control run cluster ${clusterId}.`,
      "Give --control the controllers of this broker's own cluster.",
    );
  }
  if (meta && directory.brokerId !== brokerId) {
    yield refusal(
      `${meta.source} is of broker ${directory.brokerId}, not of broker ${brokerId}.`,
      "Check broker.id and log.dirs in the file given to --config.",
    );
  }
}

/** Why a Pontoon broker would not start with this file, or would not do as it says. */
export function* pontoonRefusals(next: Settings, { isCombined = false } = {}): Generator<OperatorError> {
  try {
    brokerConfigOf(next, { isCombined });
  } catch (error) {
    if (!(error instanceof OperatorError)) throw error;
    yield refusal(error.message, error.fix);
  }
}

/** What Kafka repairs by itself in ZooKeeper mode, but not in KRaft mode. */
export function* readinessRefusals(directory: LogDirectory): Generator<OperatorError> {
  if (!directory.meta?.optional("cluster.id")) {
    yield refusal(
      `${directory.path} has no meta.properties with a cluster.id, and Kafka in KRaft mode does not start without one.`,
      "Run this on the broker's own machine. If the directory is new, start the broker once more in ZooKeeper mode.",
    );
  }
  const withoutId = partitionsWithoutId(directory);
  if (withoutId.length > 0) {
    yield refusal(
      `There is no partition.metadata in ${someOf(withoutId)}. Kafka in KRaft mode would set that data aside.`,
      "Start the broker once more in ZooKeeper mode, with inter.broker.protocol.version 2.8 or later, so that it " +
        "writes the file. If the broker no longer holds that partition, move the folder out of the log directory.",
    );
  }
}
