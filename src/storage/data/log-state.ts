// The little that stays in memory for a partition whose log is closed: enough to answer an idle fetch.
import { larger, smaller } from "../../base/bigint.ts";
import type { BatchHeader } from "../../protocol/record-batch.ts";
import { type EpochStart, epochAt } from "../leader-epochs.ts";
import type { EpochEnd } from "../partition-log.ts";
import type { EndedTransaction } from "./producers.ts";

const NONE: readonly never[] = [];

/** What of a `LogState` can be copied between threads. */
export type StateFields = Omit<LogState, "lastStableOffset" | "setHighWatermark" | "endOfEpoch">;

export class LogState {
  startOffset = 0n;
  endOffset = 0n;
  highWatermark = 0n;
  /** Everything below it is synced. */
  recoveryPoint = 0n;
  sizeBytes = 0;
  /** Those that have a batch in a segment, even below the start offset, which a crash can take back. */
  epochs: readonly EpochStart[] = NONE;
  firstOpenOffset: bigint | undefined;
  /** Transactions whose markers are not yet below the high watermark, and so could still be cut away. */
  unreplicated: readonly EndedTransaction[] = NONE;
  /** Whether the files are as a clean stop must leave them. */
  isSealed = true;
  /** Rises when the end is cut or the log is dropped, which voids a sync that began before. */
  generation = 0;
  /** No later than the newest record of the oldest segment, so that retention can pass over a closed log. */
  oldestSegmentMs = -Infinity;
  /** Compaction has left each key below it only once. 0 if it has never run. */
  dirtyOffset = 0n;
  /** By the wall clock, when all the tombstones that the last compaction kept may go. */
  tombstonesDueMs = Infinity;
  /** It is being copied to another log directory, and so must not be compacted. */
  isMoving = false;

  get lastStableOffset(): bigint {
    let offset = smaller(this.highWatermark, this.firstOpenOffset ?? this.highWatermark);
    for (const { firstOffset } of this.unreplicated) offset = smaller(offset, firstOffset);
    return larger(offset, this.startOffset);
  }

  setHighWatermark(offset: bigint): void {
    this.highWatermark = larger(this.startOffset, smaller(offset, this.endOffset));
    if (this.unreplicated.length === 0) return;
    this.unreplicated = this.unreplicated.filter(
      ({ markerOffset }) => markerOffset >= this.highWatermark && markerOffset < this.endOffset,
    );
  }

  endOfEpoch(epoch: number, currentLeaderEpoch = -1): EpochEnd | undefined {
    const { epochs, endOffset } = this;
    const latest = Math.max(currentLeaderEpoch, epochs.at(-1)?.epoch ?? -1);
    if (epoch < 0 || epoch > latest) return undefined;
    if (epoch === latest) return { epoch, endOffset };
    const index = epochs.findLastIndex((entry) => entry.epoch <= epoch);
    const nextStart = epochs[index + 1]?.startOffset ?? endOffset;
    return { epoch: epochs[index]?.epoch ?? epoch, endOffset: larger(nextStart, this.startOffset) };
  }
}

/** The same array if the batch changes nothing. As in Kafka, a batch without an epoch voids those before it. */
export function epochsAfter(epochs: readonly EpochStart[], batch: BatchHeader): readonly EpochStart[] {
  const { leaderEpoch, baseOffset } = batch;
  if (leaderEpoch === (epochs.at(-1)?.epoch ?? -1)) return epochs;
  const earlier = epochs.filter(({ epoch, startOffset }) => epoch < leaderEpoch && startOffset < baseOffset);
  return leaderEpoch < 0 ? NONE : [...earlier, { epoch: leaderEpoch, startOffset: baseOffset }];
}

export function epochsBetween(epochs: readonly EpochStart[], startOffset: bigint, endOffset: bigint): EpochStart[] {
  if (startOffset >= endOffset) return [];
  const epoch = epochAt(epochs, startOffset);
  const later = epochs.filter((entry) => entry.startOffset > startOffset && entry.startOffset < endOffset);
  return epoch === undefined ? later : [{ epoch, startOffset }, ...later];
}
