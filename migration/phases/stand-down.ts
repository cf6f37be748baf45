// What a leader does when it finds that its claim is gone.
import type { Leadership } from "../../src/controller/leadership.ts";
import type { Broker } from "../../src/metadata/image.ts";
import type { LegacyConfig } from "../legacy/config.ts";
import type { Seat } from "../mirror/claim.ts";
import { BridgeStopped, ClaimLost } from "../mirror/errors.ts";
import { stateOf, upgradedBrokers } from "../mirror/state.ts";
import { pause } from "../mirror/tenure.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeController } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import type { SeatVerdict } from "./judge-seat.ts";
import { finalize, move } from "./moves.ts";

const POLL_MS = 50;

interface Loss {
  readonly leadership: Leadership;
  readonly config: LegacyConfig;
  readonly zookeeper: ZooKeeper;
  readonly seat: Seat;
  readonly verdict: SeatVerdict & { readonly action: "stand-down" };
  readonly signal: AbortSignal;
}

export async function standDown(loss: Loss): Promise<void> {
  const { leadership, verdict, signal } = loss;
  leadership.failHeldReplies();
  if (stateOf(leadership.ledger.working).stage === "finalizing") return finalize(leadership, { force: true });

  // An upgraded broker that still runs may still be leading, so the cluster cannot simply be left to Kafka.
  if (stateOf(leadership.ledger.working).stage !== "handing-back" && (await anUpgradedBrokerRuns(leadership, signal))) {
    if (verdict.mayReclaim) {
      return move(leadership, "importing", `${verdict.reason} Upgraded brokers still run, so Pontoon took over again.`);
    }
    // Importing from a backup would delete every topic that is newer than it.
    throw new BridgeStopped(
      `${verdict.reason} Upgraded brokers still run, and ZooKeeper may have been restored from a backup.`,
      "Bring back ZooKeeper's latest data; or stop those brokers; or, if no broker is legacy, finalize with --force.",
    );
  }
  await vacateSeat(loss);
  signal.throwIfAborted();
  const { stage, notice } = stateOf(leadership.ledger.working);
  move(leadership, "zookeeper", stage === "handing-back" ? notice : `${verdict.reason} Pontoon has stood down.`);
}

/** Those whose lease has not run out. */
export function upgradedThatMayRun({ ledger, leases, context }: Leadership): Broker[] {
  return upgradedBrokers(ledger.working).filter(
    (broker) => !broker.fenced && !leases.hasExpired(broker, context.clock.nowMs()),
  );
}

/** A new leader has heard from nobody, so this waits for a heartbeat, or for the leases to run out. */
async function anUpgradedBrokerRuns(leadership: Leadership, signal: AbortSignal): Promise<boolean> {
  const { leases, context } = leadership;
  for (;;) {
    const candidates = upgradedThatMayRun(leadership);
    if (candidates.length === 0) return false;
    if (candidates.some((broker) => leases.heardRecently(broker, context.clock.nowMs()))) return true;
    await pause(context.clock, POLL_MS, signal);
  }
}

/** No broker runs for election while `/controller` exists, even if it names a quorum that has stood down. */
async function vacateSeat({ leadership, config, zookeeper, seat }: Loss): Promise<void> {
  const { controller, epoch } = seat.znodes;
  const isAnothers =
    seat.marker?.controllerEpoch === seat.controllerEpoch || seat.clusterId !== leadership.context.clusterId;
  if (!controller || !epoch || isAnothers) return;
  if (!config.controllerIds.includes(decodeController(Paths.controller, controller.data))) return;
  const { ok } = await zookeeper.multi([
    { type: "check", path: Paths.controllerEpoch, version: epoch.version },
    { type: "delete", path: Paths.controller, version: controller.version },
  ]);
  if (!ok) throw new ClaimLost("/controller changed while it was being given up");
}
