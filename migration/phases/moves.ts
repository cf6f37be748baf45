import type { Leadership } from "../../src/controller/leadership.ts";
import { producerIdsRecord } from "../../src/metadata/build-records.ts";
import { endRemovalRecord, removalNames } from "../mirror/removals.ts";
import { moveRecord, type Stage, stateOf, upgradedBrokers } from "../mirror/state.ts";

/** Far more than can have been taken from a ZooKeeper that cannot be asked. */
const FORCED_PRODUCER_ID_GAP = 2n ** 32n;

export function move(leadership: Leadership, stage: Stage, notice = ""): void {
  const { working } = leadership.ledger;
  const from = stateOf(working).stage;
  // These two release the whole log without ZooKeeper holding it, so no reply may still be waiting on it.
  if (stage === "zookeeper" || stage === "importing") leadership.failHeldReplies();
  leadership.append([moveRecord(working, stage, notice)]);
  leadership.context.logger[notice ? "warn" : "info"](
    { from, to: stage, notice: notice || undefined },
    "the migration moved",
  );
}

/** A rollback waits only for the upgraded brokers to be legacy again. */
export function advanceRollback(leadership: Leadership): void {
  const { working } = leadership.ledger;
  const { stage, notice } = stateOf(working);
  if (stage === "rolling-back" && upgradedBrokers(working).length === 0) move(leadership, "handing-back", notice);
}

/** Upgraded brokers tell topics apart by id, so from here on no deleted topic's name needs to be held. */
export function finalize(leadership: Leadership, { force = false } = {}): void {
  const { working } = leadership.ledger;
  if (force) leadership.append([producerIdsRecord(working.nextProducerId + FORCED_PRODUCER_ID_GAP)]);
  if (stateOf(working).stage !== "finalized") move(leadership, "finalized");
  leadership.append(removalNames(working.notes.keys()).map(endRemovalRecord));
}
