import type { Leadership } from "../../src/controller/leadership.ts";
import { noteRecord, producerIdsRecord } from "../../src/metadata/build-records.ts";
import { endRemovalRecord, removalNames } from "../mirror/removals.ts";
import { moveRecord, type Stage, stateOf, upgradedBrokers } from "../mirror/state.ts";

/** Far more than can have been taken from a ZooKeeper that cannot be asked. */
const FORCED_PRODUCER_ID_GAP = 2n ** 32n;

/** A rollback that was asked for, and waits for an import to end. */
const ROLLBACK_NOTE = "rollback-after-import";

export function askForRollback(leadership: Leadership, isWanted: boolean): void {
  if (leadership.ledger.working.notes.has(ROLLBACK_NOTE) === isWanted) return;
  leadership.append([noteRecord(ROLLBACK_NOTE, isWanted ? "true" : null)]);
}

export function move(leadership: Leadership, stage: Stage, notice = ""): void {
  const from = stateOf(leadership.ledger.working).stage;
  // These two release the whole log without ZooKeeper holding it, so no reply may still be waiting on it.
  if (stage === "zookeeper" || stage === "importing") leadership.failHeldReplies();
  // Losing the claim does not call a rollback off.
  if (from === "rolling-back" && stage === "importing") askForRollback(leadership, true);
  leadership.append([moveRecord(leadership.ledger.working, stage, notice)]);
  if (stage === "zookeeper" || stage === "rolling-back") askForRollback(leadership, false);
  leadership.context.logger[notice ? "warn" : "info"](
    { from, to: stage, notice: notice || undefined },
    "the migration moved",
  );
}

/** A rollback waits only for the upgraded brokers to be legacy again. */
export function advanceRollback(leadership: Leadership): void {
  const { ledger } = leadership;
  const { stage, notice } = stateOf(ledger.working);
  if (stage === "handshake" && ledger.working.notes.has(ROLLBACK_NOTE)) move(leadership, "rolling-back", notice);
  const isWaiting = stateOf(ledger.working).stage === "rolling-back";
  if (isWaiting && upgradedBrokers(ledger.working).length === 0) move(leadership, "handing-back", notice);
}

/** Upgraded brokers tell topics apart by id, so from here on no deleted topic's name needs to be held. */
export function finalize(leadership: Leadership, { force = false } = {}): void {
  const { working } = leadership.ledger;
  if (force) leadership.append([producerIdsRecord(working.nextProducerId + FORCED_PRODUCER_ID_GAP)]);
  if (stateOf(working).stage !== "finalized") move(leadership, "finalized");
  leadership.append(removalNames(working.notes.keys()).map(endRemovalRecord));
}
