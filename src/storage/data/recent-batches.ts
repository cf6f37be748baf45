import type { BatchHeader } from "../../protocol/record-batch.ts";
import type { Located } from "./segment-files.ts";

/** More than one producer has in flight. */
const MAX_BATCHES = 8;

/** Where a segment's newest batches are. Followers and most consumers ask for those, and so need no search. */
export class RecentBatches {
  readonly #batches: Located[] = [];

  add(batch: BatchHeader, position: number): void {
    // Copied, since the caller's may hold on to the records.
    const { baseOffset, endOffset, leaderEpoch, maxTimestampMs, isControl, sizeBytes } = batch;
    const header = { baseOffset, endOffset, leaderEpoch, maxTimestampMs, isControl, sizeBytes };
    if (this.#batches.push({ header, position }) > MAX_BATCHES) this.#batches.shift();
  }

  /** The one that starts exactly at the offset. */
  find(offset: bigint): Located | undefined {
    return this.#batches.findLast(({ header }) => header.baseOffset === offset);
  }

  clear(): void {
    this.#batches.length = 0;
  }
}
