import type { Leadership } from "../../src/controller/leadership.ts";
import type { Refusals } from "../../src/controller/refusals.ts";
import { type Broker, type Image, kindOf } from "../../src/metadata/image.ts";
import { formatVoters } from "../../src/node/config.ts";
import type { PluginHost } from "../../src/node/plugin.ts";
import { releaseOf } from "../legacy/releases.ts";
import { readSeat } from "../mirror/claim.ts";
import { removalsOf } from "../mirror/removals.ts";
import { legacyBrokers, phaseOf, sortedBrokers, stateOf, upgradedBrokers } from "../mirror/state.ts";
import { readBrokers } from "../zookeeper/brokers.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { finalizeObstacle, idsOf, upgradeObstacle } from "./guards.ts";
import type { BrokerStatus, MigrationStatus } from "./migration.ts";
import { openTargets } from "./open-targets.ts";
import type { Term } from "./term.ts";

/** Also the whole status of a cluster that never had ZooKeeper. */
export function finalizedStatus(
  { config, feedProblem }: PluginHost,
  { ledger, context, refusals }: Leadership,
): MigrationStatus {
  return {
    phase: "finalized",
    clusterId: context.clusterId,
    activeController: config.nodeId,
    voters: formatVoters(config.voters),
    controllerListenerName: config.listener.name,
    brokers: brokersOf(ledger.released, refusals),
    mirrorLag: 0,
    directWrites: 0,
    takenOver: true,
    canRollBack: false,
    canUpgradeBrokers: false,
    targets: [],
    closedTargets: [],
    canFinalize: false,
    activity: "",
    notice: "",
    feedProblem: feedProblem(),
    next: "Nothing. The cluster does not use ZooKeeper.",
  };
}

export function migrationStatus(host: PluginHost, term: Term): MigrationStatus {
  const { ledger } = term.leadership;
  const { committed, released } = ledger;
  const status = { ...finalizedStatus(host, term.leadership), directWrites: term.directWrites };
  const { stage, notice } = stateOf(committed);
  if (stage === "finalized") return status;
  const takenOver = stage === "finalizing" || (stage === "bridged" && stateOf(released).stage === stage);
  const open = takenOver ? openTargets(term) : { targets: [], closedTargets: [] };
  return {
    ...status,
    ...open,
    phase: phaseOf(committed),
    brokers: stage === "zookeeper" ? [] : brokersOf(committed, term.leadership.refusals, term),
    mirrorLag: Number(committed.endOffset - released.endOffset),
    takenOver,
    canRollBack: stage !== "zookeeper" && stage !== "finalizing",
    canUpgradeBrokers: open.targets.length > 0 && !upgradeObstacle(term),
    canFinalize: !finalizeObstacle(term, false),
    activity: term.activity || backgroundWaits(term),
    notice: term.stoppedBy || notice,
    next: nextStep(term),
  };
}

/** Before the import, only ZooKeeper knows the brokers. */
export async function withZooKeeperView(
  status: MigrationStatus,
  term: Term,
  zookeeper: ZooKeeper,
): Promise<MigrationStatus> {
  const [znodes, { marker, controllerEpoch }] = await Promise.all([readBrokers(zookeeper), readSeat(zookeeper)]);
  const brokers = znodes.map(({ id }): BrokerStatus => ({ id, kind: "legacy", alive: true, problem: "", release: "" }));
  const isForeign =
    marker?.controllerEpoch === controllerEpoch && marker.logIdentity !== term.leadership.quorum.status().logIdentity;
  if (!isForeign) return { ...status, brokers };
  return {
    ...status,
    brokers,
    notice: `Another metadata log (${marker.logIdentity}) holds the claim on this cluster, so this quorum does nothing.`,
    next: "Start the controllers on the data directories that they had when the migration began.",
  };
}

function brokersOf(image: Image, refusals: Refusals, term?: Term): BrokerStatus[] {
  return sortedBrokers(image).map((broker) => ({
    id: broker.id,
    kind: kindOf(broker),
    alive: !broker.fenced,
    problem: broker.fenced
      ? whyDown(broker, refusals.reasonFor(image, broker.id))
      : (broker.vouched && term?.acting?.driver.problemOf(broker)) || "",
    release: releaseOf(image, broker),
  }));
}

function whyDown({ vouched }: Broker, refusal: string | undefined): string {
  if (refusal) return `It was started, and refused. ${refusal} Mend that, and start it again.`;
  const sign = vouched ? "It is not registered in ZooKeeper" : "It is not sending heartbeats, or is still starting";
  return `${sign}. Start it, or unregister it if it is gone for good.`;
}

function backgroundWaits({ acting, leadership }: Term): string {
  const [unadopted] = acting?.adoption.waiting ?? [];
  if (unadopted) return `The new topic ${unadopted[0]} waits. ${unadopted[1]}`;
  const [left] = acting?.adoption.left ?? [];
  if (left) return `A change to the topic ${left[0]} is not adopted. ${left[1]}`;
  const [held] = acting?.adoption.entities.waiting ?? [];
  if (held) return `${held[0]} is not adopted yet. ${held[1]}`;
  const { working } = leadership.ledger;
  const stalled = removalsOf(working).find(({ brokerIds }) => brokerIds.some((id) => working.brokers.get(id)?.fenced));
  return acting && stalled
    ? `The deletion of ${stalled.name} waits for broker(s) ${stalled.brokerIds.join(", ")}.`
    : "";
}

function nextStep(term: Term): string {
  const image = term.leadership.ledger.committed;
  const { stage } = stateOf(image);
  if (stage === "zookeeper") return "Run `pontoon migrate start`.";
  if (term.stoppedBy) return "Mend what the notice says, or run `pontoon migrate rollback`.";
  if (stage === "rolling-back" && upgradedBrokers(image).length > 0) {
    return `Restart broker(s) ${idsOf(upgradedBrokers(image))} in ZooKeeper mode, one at a time, with \`pontoon migrate broker --to zookeeper\`.`;
  }
  if (stage !== "bridged") return "Wait.";
  const legacy = legacyBrokers(image);
  const obstacle = legacy.length > 0 ? upgradeObstacle(term) : finalizeObstacle(term, false);
  if (obstacle) return `${obstacle.message} ${obstacle.fix}`;
  if (legacy.length === 0) return "Run `pontoon migrate finalize`. After it there is no way back.";
  return `Restart broker(s) ${idsOf(legacy)} upgraded, one at a time, with \`pontoon migrate broker\`.`;
}
