// Handing back without the quorum. ZooKeeper is never behind what a broker has acted on, so once no upgraded broker
// runs, giving up the claim is all that a rollback takes.
import { type Address, formatAddress } from "../../src/base/address.ts";
import type { OperatorError } from "../../src/base/errors.ts";
import type { Knock } from "../../src/network/knock.ts";
import { isLoopback } from "../../src/security/callers/config.ts";
import { gatewayRemovals } from "../legacy/gateway-znode.ts";
import { readSeat, type Seat } from "../mirror/claim.ts";
import { upgradedBrokersIn } from "../mirror/marker.ts";
import { readBrokers } from "../zookeeper/brokers.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeController } from "../zookeeper/znodes.ts";
import type { Operation, ZooKeeper } from "../zookeeper/zookeeper.ts";
import { idsOf, refusal } from "./guards.ts";

/** A marker that changes under every one of these tries has a live controller behind it. */
const MAX_TRIES = 3;

export interface ReleaseOptions {
  readonly zookeeper: ZooKeeper;
  readonly knock: Knock;
  /** Upgraded brokers that count as stopped although their hosts give no answer. */
  readonly allowDown: readonly number[];
}

export interface ReleasePlan {
  /** Empty if Pontoon has no claim on the cluster. */
  readonly operations: readonly Operation[];
  /** Stopped upgraded brokers, which must be started in ZooKeeper mode. */
  readonly swapBack: readonly number[];
}

/** Only reads. Throws a refusal if handing back is not safe. */
export async function planRelease({ zookeeper, knock, allowDown }: ReleaseOptions): Promise<ReleasePlan> {
  const seat = await readSeat(zookeeper);
  const legacyIds = (await readBrokers(zookeeper)).map(({ id }) => id);
  const { marker, controller, epoch } = seat.znodes;
  if (!marker) {
    // A broker's own claim is ephemeral.
    if (controller && !controller.ephemeral) throw unknownHolder(decodeController(Paths.controller, controller.data));
    return { operations: [], swapBack: [] };
  }
  if (seat.marker?.phase === "finalized") throw finalized(seat);

  // One that has a registration is back in ZooKeeper mode, on the same ports, and no controller was there to note it.
  const upgraded = upgradedBrokersIn(marker.data).filter(({ id }) => !legacyIds.includes(id));
  const knocked = await Promise.all(
    upgraded.map(async ({ id, endpoints: all }) => {
      const endpoints = tellingEndpoints(all);
      return { id, endpoints, answers: await Promise.all(endpoints.map(knock)) };
    }),
  );
  const running = knocked.filter(({ answers }) => answers.includes("accepted"));
  if (running.length > 0) {
    throw refusal(
      `The upgraded broker(s) ${idsOf(running)} still run. Kafka's controller would elect other leaders beside them.`,
      "Bring the controllers back, and use `pontoon migrate rollback`. If they are lost, stop those brokers first.",
    );
  }
  const silent = knocked.filter(({ id, answers }) => !answers.includes("refused") && !allowDown.includes(id));
  if (silent.length > 0) {
    const addresses = silent.flatMap(({ endpoints }) => endpoints.map(formatAddress)).join(", ");
    throw refusal(
      `The upgraded broker(s) ${idsOf(silent)} may still run: there is no answer from ${addresses}.`,
      "Run this on a host that reaches them. If you know that they are stopped, name them in --allow-down.",
    );
  }

  // Under a dead marker, /controller is a broker's.
  const isLive = seat.marker?.controllerEpoch === seat.controllerEpoch;
  const operations: Operation[] = [{ type: "delete", path: Paths.marker, version: marker.version }];
  if (isLive && controller && epoch) {
    operations.push(
      { type: "check", path: Paths.controllerEpoch, version: epoch.version },
      { type: "delete", path: Paths.controller, version: controller.version },
      // An earlier leader's entry lasts as long as its session.
      ...(await gatewayRemovals(zookeeper, ((await zookeeper.children(Paths.brokerIds)) ?? []).map(Number))),
    );
  }
  return { operations, swapBack: upgraded.map(({ id }) => id) };
}

/** From another host, a broker's loopback listener always refuses, so it is tried only where there is no other. */
function tellingEndpoints(endpoints: readonly Address[]): readonly Address[] {
  const remote = endpoints.filter(({ host }) => !isLoopback(host));
  return remote.length > 0 ? remote : endpoints;
}

/** An upgraded broker cannot join without the marker moving, so a plan that is out of date changes nothing. */
export async function release(options: ReleaseOptions): Promise<ReleasePlan> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const plan = await planRelease(options);
    if (plan.operations.length === 0 || (await options.zookeeper.multi(plan.operations)).ok) return plan;
  }
  throw refusal("A Pontoon controller is still at work on this cluster.", "Use `pontoon migrate rollback`.");
}

function finalized({ clusterId }: Seat): OperatorError {
  return refusal(
    `Cluster ${clusterId} is finalized, and ZooKeeper is out of date, so there is no way back.`,
    "Start the controllers again, on their data directories.",
  );
}

function unknownHolder(nodeId: number): OperatorError {
  return refusal(
    `Node ${nodeId} holds ${Paths.controller}, but there is no ${Paths.marker} to say which brokers are upgraded.`,
    `If that is a Pontoon controller, and no upgraded broker runs, delete ${Paths.controller} with zookeeper-shell.sh.`,
  );
}
