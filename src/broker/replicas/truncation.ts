// How a follower's log is brought back to a prefix of its leader's. Synchronous, and free of I/O.
import { smaller } from "../../base/bigint.ts";
import type { DataLog } from "../../storage/data-log.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";

export type LogShape = Pick<DataLog, "startOffset" | "endOffset" | "highWatermark" | "lastEpoch" | "endOfEpoch">;

export interface FetchPosition {
  readonly fetchOffset: bigint;
  /** -1 if the fetcher does not say. */
  readonly lastFetchedEpoch: number;
}

/** The leader's verdict on a fetch. Only `agrees` proves that the fetcher holds what the leader holds below that offset. */
export function checkPosition(
  log: LogShape,
  leaderEpoch: number,
  { fetchOffset, lastFetchedEpoch }: FetchPosition,
): "agrees" | "out of range" | EpochEnd {
  if (fetchOffset < log.startOffset) return "out of range";
  if (lastFetchedEpoch >= 0) {
    const end = log.endOfEpoch(lastFetchedEpoch, leaderEpoch);
    if (!end) return "out of range";
    if (end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset) return end;
  }
  return fetchOffset > log.endOffset ? "out of range" : "agrees";
}

/**
 * Where a follower's log must end before its first fetch in a leader epoch. Its high watermark trails what was
 * acknowledged, above all after a restart, so it is used only for old messages that have no epoch to compare.
 */
export function endBeforeFollowing(log: LogShape): bigint {
  return log.lastEpoch === undefined ? log.highWatermark : log.endOffset;
}

/** Where it must end once the leader has named the last epoch that they may share. That can take several rounds. */
export function endAfterDivergence(log: LogShape, leader: EpochEnd): bigint {
  const ownEnd = log.endOfEpoch(leader.epoch)?.endOffset ?? log.endOffset;
  return smaller(ownEnd, leader.endOffset);
}

export interface LeaderRange {
  readonly startOffset: bigint;
  readonly endOffset: bigint;
  /** The leader can tell where the follower's last epoch ends. One that keeps an old message format cannot. */
  readonly knowsLastEpoch: boolean;
}

export type Recovery =
  | { readonly step: "retry" }
  | { readonly step: "restart" | "truncate" | "truncate and drop epochs"; readonly offset: bigint };

export function recoveryFromOutOfRange(log: LogShape, leader: LeaderRange): Recovery {
  if (log.endOffset < leader.startOffset) return { step: "restart", offset: leader.startOffset };
  if (leader.endOffset < log.endOffset) return { step: "truncate", offset: leader.endOffset };
  if (log.lastEpoch === undefined || leader.knowsLastEpoch) return { step: "retry" };
  return { step: "truncate and drop epochs", offset: log.highWatermark };
}
