// Why a node cannot do its work just now. Each function gives an empty string when it can.
import type { RunningBroker } from "./broker-node.ts";
import type { RunningNode } from "./node.ts";

/** A standby that is further behind than this would be slow to take over. */
const MAX_READY_LAG_RECORDS = 100_000n;

export function controllerUnreadiness(node: RunningNode | undefined): string {
  if (!node) return "The controller is starting.";
  const { leaderId, highWatermark } = node.quorum.status();
  if (leaderId === undefined) return "The quorum has no leader that this controller knows of.";
  const isBehind =
    highWatermark < 0n || highWatermark - node.controller.ledger.committed.endOffset > MAX_READY_LAG_RECORDS;
  return isBehind ? "The controller is catching up with the metadata log." : "";
}

export function brokerUnreadiness(broker: RunningBroker | undefined): string {
  if (!broker) return "The broker is starting.";
  const own = broker.context.image().brokers.get(broker.context.nodeId);
  if (own?.shuttingDown) return "The broker is shutting down.";
  return own?.fenced === false ? "" : "The controller has fenced this broker.";
}
