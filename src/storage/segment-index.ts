import type { BatchHeader } from "../protocol/record-batch.ts";

/** Kafka's default for `index.interval.bytes`. Every batch starts less than this far past an indexed one. */
export const INDEX_INTERVAL_BYTES = 4096;

interface OffsetEntry {
  /** Of the batch's last record. */
  readonly relativeOffset: number;
  readonly position: number;
}

interface TimeEntry {
  readonly timestampMs: bigint;
  readonly relativeOffset: number;
}

/** A segment's sparse offset and time indexes. They are built from its batches, and never read back from disk. */
export class SegmentIndex {
  readonly #baseOffset: bigint;
  readonly #offsets: OffsetEntry[] = [];
  readonly #times: TimeEntry[] = [];
  #newest: TimeEntry | undefined;

  constructor(baseOffset: bigint) {
    this.#baseOffset = baseOffset;
  }

  add(batch: BatchHeader, position: number): void {
    const relativeOffset = Number(batch.endOffset - 1n - this.#baseOffset);
    if (batch.maxTimestampMs > (this.#newest?.timestampMs ?? -1n)) {
      this.#newest = { timestampMs: batch.maxTimestampMs, relativeOffset };
    }
    if (position - (this.#offsets.at(-1)?.position ?? 0) < INDEX_INTERVAL_BYTES) return;
    this.#offsets.push({ relativeOffset, position });
    if (this.#newest && this.#newest !== this.#times.at(-1)) this.#times.push(this.#newest);
  }

  /** Where the last indexed batch that ends at or before the offset starts, and where the next indexed one does. */
  bracket(offset: bigint): { readonly from: number; readonly to: number | undefined } {
    const relativeOffset = Number(offset - this.#baseOffset);
    let low = 0;
    for (let high = this.#offsets.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.#offsets[middle]?.relativeOffset ?? 0) <= relativeOffset) low = middle + 1;
      else high = middle;
    }
    return { from: this.#offsets[low - 1]?.position ?? 0, to: this.#offsets[low]?.position };
  }

  /** The content of the `.index` file. */
  encodeOffsets(): Buffer {
    const bytes = Buffer.alloc(this.#offsets.length * 8);
    this.#offsets.forEach(({ relativeOffset, position }, index) => {
      bytes.writeInt32BE(relativeOffset, index * 8);
      bytes.writeInt32BE(position, index * 8 + 4);
    });
    return bytes;
  }

  /** The content of the `.timeindex` file, which ends with the segment's largest timestamp. */
  encodeTimes(): Buffer {
    const entries = this.#newest && this.#newest !== this.#times.at(-1) ? [...this.#times, this.#newest] : this.#times;
    const bytes = Buffer.alloc(entries.length * 12);
    entries.forEach(({ timestampMs, relativeOffset }, index) => {
      bytes.writeBigInt64BE(timestampMs, index * 12);
      bytes.writeInt32BE(relativeOffset, index * 12 + 8);
    });
    return bytes;
  }
}
