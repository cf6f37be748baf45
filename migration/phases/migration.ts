// The migration as an operator sees it. The gRPC service and the commands are built on these types.
import type { Phase } from "../mirror/phase.ts";
import type { Difference as MirrorDifference, MirrorReport } from "../mirror/verify.ts";
import type { PreflightReport } from "../preflight/finding.ts";

export type BrokerKind = "legacy" | "stock" | "pontoon";

export interface BrokerStatus {
  readonly id: number;
  readonly kind: BrokerKind;
  readonly alive: boolean;
  /** Why the controller cannot work with it, and the fix. Empty when it can. */
  readonly problem: string;
  /** The release of Apache Kafka that it runs, as closely as its APIs tell. Empty if unknown, and for a Pontoon broker. */
  readonly release: string;
}

export interface MigrationStatus {
  readonly phase: Phase;
  readonly clusterId: string;
  readonly activeController: number;
  /** The quorum, as `controller.quorum.voters` is written. */
  readonly voters: string;
  readonly controllerListenerName: string;
  readonly brokers: readonly BrokerStatus[];
  /** Committed records that ZooKeeper does not hold yet. */
  readonly mirrorLag: number;
  /** Changes that others wrote to ZooKeeper, and that this active controller has adopted. */
  readonly directWrites: number;
  /** Pontoon is the controller, every broker has called it, and no rollback was asked for. */
  readonly takenOver: boolean;
  readonly canRollBack: boolean;
  /** Whether a legacy broker may be restarted as an upgraded one now. */
  readonly canUpgradeBrokers: boolean;
  /** What as: `pontoon`, and releases of Apache Kafka. Empty before the takeover, and after finalize. */
  readonly targets: readonly string[];
  /** Why any other is closed. */
  readonly closedTargets: readonly string[];
  readonly canFinalize: boolean;
  /** What the controller is doing or waiting for. Empty when it is at rest. */
  readonly activity: string;
  /** Why the last attempt ended, or the bridge stopped, if nobody asked for that. Otherwise empty. */
  readonly notice: string;
  /** Why the Redis feed is not being written, and the fix. Empty if it is, or if there is none. */
  readonly feedProblem: string;
  /** The step to take. */
  readonly next: string;
}

/** The most differences that a caller can ask to have listed. */
export const MAX_DIFFERENCES_LISTED = 100_000;

export interface Difference extends MirrorDifference {
  /** Set where it is a broker or a controller that differs from the log. `inZooKeeper` is then empty. */
  readonly node?: { readonly id: number; readonly says: string };
}

export interface VerifyReport extends MirrorReport {
  readonly passed: boolean;
  /** Those that are up. */
  readonly brokersCompared: number;
  readonly differences: readonly Difference[];
}

/** Where finalize saved ZooKeeper's tree. */
export interface Backup {
  readonly controllerId: number;
  /** On that controller's host. */
  readonly file: string;
}

/**
 * Served by the active controller; elsewhere each call fails with the KafkaError NOT_CONTROLLER. A guard refuses with
 * an OperatorError of kind `refused`. Each command is safe to repeat. It returns once its decision is in the log, and
 * the work goes on without the caller, across failovers too, so the caller follows the status:
 *
 * - `start` has succeeded when `takenOver` is true, and failed when the phase is `zookeeper` (see `notice`).
 * - `rollback` is done when the phase is `zookeeper`.
 * - `finalize` is done when the phase is `finalized`.
 */
export interface Migration {
  preflight(options: { readonly allowDown: readonly number[] }): Promise<PreflightReport>;
  /** Begins only if the report passed. */
  start(options: { readonly allowDown: readonly number[] }): Promise<PreflightReport>;
  status(): Promise<MigrationStatus>;
  verify(options: { readonly limit: number }): Promise<VerifyReport>;
  rollback(): Promise<void>;
  /** Null if there was no ZooKeeper to save. */
  finalize(options: { readonly force: boolean }): Promise<Backup | null>;
}
