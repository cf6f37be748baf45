// What a leader has for a fetcher. Nothing here changes the log.

import { larger } from "../../base/bigint.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import type { Context } from "./context.ts";
import type { Answer, FetchRequest, SnapshotId } from "./messages.ts";
import { MAX_FETCH_BYTES, type RaftLog } from "./ports.ts";

/** What the fetcher must do before it can take records. Undefined if its log is a prefix of the leader's. */
export function redirection(log: RaftLog, logEnd: EpochEnd): Answer | undefined {
  const { start, latestSnapshot } = log;
  const isBeforeStart = logEnd.endOffset < start.endOffset || logEnd.epoch < start.epoch;
  if (latestSnapshot && (isBeforeStart || logEnd.endOffset === 0n)) return offer(latestSnapshot, logEnd);
  if (logEnd.endOffset === 0n) return undefined;
  const ours = log.endOfEpoch(logEnd.epoch);
  return ours.epoch === logEnd.epoch && ours.endOffset >= logEnd.endOffset ? undefined : { diverging: ours };
}

/** Apache's replicas exit on a snapshot that is not ahead of their log, so a tail from a later epoch is cut first. */
function offer(snapshotId: SnapshotId, logEnd: EpochEnd): Answer {
  return logEnd.epoch > snapshotId.epoch ? { diverging: snapshotId } : { snapshotId };
}

export function readRecords(log: RaftLog, request: FetchRequest, endOffset: bigint): Batch[] {
  return log.read(request.logEnd.endOffset, endOffset, Math.min(request.maxBytes, MAX_FETCH_BYTES));
}

export function bytesOf(batches: readonly Batch[]): Buffer {
  return batches.length === 1 ? (batches[0] as Batch).bytes : Buffer.concat(batches.map(({ bytes }) => bytes));
}

/**
 * The release gate. An observer is told a high watermark only when that is where its log ends after the reply, so its
 * next fetch starts at or above every one that it has been told. No leader can then tell it a lower one.
 */
export function answerObserver(context: Context, request: FetchRequest): Answer {
  const { log, releasedOffset } = context;
  const { logEnd } = request;
  const access = context.host.observerAccess(request.from);
  if (!access.admitted) return {};

  const { floorOffset } = access;
  const redirected = redirection(log, logEnd);
  if (logEnd.endOffset < floorOffset || redirected?.snapshotId) {
    const snapshotId = log.latestSnapshot;
    if (snapshotId && snapshotId.endOffset >= floorOffset) return offer(snapshotId, logEnd);
    if (releasedOffset >= floorOffset) context.wantedSnapshotOffset = larger(context.wantedSnapshotOffset, floorOffset);
    return {};
  }
  if (redirected) return redirected;

  const batches = readRecords(log, request, releasedOffset);
  const reachesReleased = releasedOffset > 0n && (batches.at(-1) ?? logEnd).endOffset === releasedOffset;
  return { records: bytesOf(batches), highWatermark: reachesReleased ? releasedOffset : undefined, releasedOffset };
}

export function carriesData({ records, diverging, snapshotId }: Answer): boolean {
  return Boolean(records?.length || diverging || snapshotId);
}
