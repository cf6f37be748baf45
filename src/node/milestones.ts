// Every controller logs what an operator would want in the story of a migration, so that the story outlives a failover.
import type { Logger } from "../base/logger.ts";
import { type Broker, kindOf } from "../metadata/image.ts";
import type { RunningNode } from "./node.ts";

export function logMilestones(node: RunningNode, logger: Logger): void {
  const { controller, quorum } = node;
  const look = (): { phase: string; brokers: ReadonlyMap<number, Broker> } => ({
    phase: node.phase(),
    brokers: controller.ledger.released.brokers,
  });
  let last: ReturnType<typeof look> | undefined;
  controller.events.on("released", () => {
    // What a restart replays is not news.
    if (!last) {
      const { highWatermark } = quorum.status();
      if (highWatermark >= 0n && controller.ledger.committed.endOffset >= highWatermark) last = look();
      return;
    }
    const now = look();
    if (now.phase !== last.phase) logger.info({ from: last.phase, to: now.phase }, "the phase has changed");
    for (const id of now.brokers === last.brokers ? [] : new Set([...last.brokers.keys(), ...now.brokers.keys()])) {
      const broker = now.brokers.get(id);
      const news = newsOf(last.brokers.get(id), broker);
      if (news) logger.info({ broker: id, kind: broker && kindOf(broker) }, news);
    }
    last = now;
  });
}

function newsOf(before: Broker | undefined, after: Broker | undefined): string | undefined {
  if (!after) return "a broker was unregistered";
  const wasUp = before?.fenced === false;
  if (after.fenced) return wasUp ? "a broker is down" : undefined;
  return wasUp && kindOf(before) === kindOf(after) ? undefined : "a broker is up";
}
