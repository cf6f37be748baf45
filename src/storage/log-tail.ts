import type { Batch } from "../protocol/record-batch.ts";

const MAX_TAIL_BYTES = 2 * 1024 * 1024;
const MAX_TAIL_BATCHES = 64;

/**
 * A log's last batches, in memory. Each is wanted by every replica and by the state machine soon after it is written,
 * and each reading of the file would take a new buffer and a checksum.
 */
export class LogTail {
  /** With no gap, and ending where the log does. */
  readonly #batches: Batch[] = [];
  #sizeBytes = 0;

  /** Its bytes must never change. */
  add(batch: Batch): void {
    this.#batches.push(batch);
    this.#sizeBytes += batch.sizeBytes;
    while (this.#sizeBytes > MAX_TAIL_BYTES || this.#batches.length > MAX_TAIL_BATCHES) {
      this.#sizeBytes -= (this.#batches.shift() as Batch).sizeBytes;
    }
  }

  clear(): void {
    this.#batches.length = 0;
    this.#sizeBytes = 0;
  }

  /** As the log's own `read`. Undefined unless one of its batches starts at the offset. */
  read(offset: bigint, endOffset: bigint, maxBytes: number): Batch[] | undefined {
    const first = this.#batches.findLastIndex(({ baseOffset }) => baseOffset <= offset);
    if (this.#batches[first]?.baseOffset !== offset) return undefined;
    const batches: Batch[] = [];
    let sizeBytes = 0;
    for (const batch of this.#batches.slice(first)) {
      sizeBytes += batch.sizeBytes;
      if (batch.endOffset > endOffset || (batches.length > 0 && sizeBytes > maxBytes)) break;
      batches.push(batch);
    }
    return batches;
  }
}
