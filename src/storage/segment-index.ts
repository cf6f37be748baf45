import { readInt64, writeInt64 } from "../protocol/int64.ts";
import { isEmptied } from "../protocol/log-entry.ts";
import type { BatchHeader } from "../protocol/record-batch.ts";
import { IndexEntries } from "./index-entries.ts";

/** Kafka's default for `index.interval.bytes`. Every batch that we index starts less than this far past an indexed one. */
export const INDEX_INTERVAL_BYTES = 4096;
/** The relative offset of a batch's last record, then the batch's position. */
export const OFFSET_ENTRY_BYTES = 8;
/** The largest timestamp so far, then the relative offset that has it. */
export const TIME_ENTRY_BYTES = 12;

/** A segment's sparse offset and time indexes. By default they are in memory, and start empty. */
export class SegmentIndex {
  readonly #baseOffset: bigint;
  readonly #offsets: IndexEntries;
  readonly #times: IndexEntries;
  #lastPosition = 0;
  #maxTimestampMs = -1n;
  /** The relative offset that has the largest timestamp, until the time index has an entry for it. */
  #unindexedNewest: number | undefined;

  constructor(
    baseOffset: bigint,
    offsets = new IndexEntries(OFFSET_ENTRY_BYTES),
    times = new IndexEntries(TIME_ENTRY_BYTES),
  ) {
    this.#baseOffset = baseOffset;
    this.#offsets = offsets;
    this.#times = times;
    this.#resume();
  }

  /** Of the last indexed batch. */
  get lastPosition(): number {
    return this.#lastPosition;
  }

  /** -1 if no batch has one. */
  get maxTimestampMs(): bigint {
    return this.#maxTimestampMs;
  }

  /** Adding again the batches from `lastPosition` on does no harm. */
  add(batch: BatchHeader, position: number): void {
    const relativeOffset = Number(batch.endOffset - 1n - this.#baseOffset);
    // kafka-dump-log wants a record behind each entry.
    if (batch.maxTimestampMs > this.#maxTimestampMs && !isEmptied(batch)) {
      this.#maxTimestampMs = batch.maxTimestampMs;
      this.#unindexedNewest = relativeOffset;
    }
    if (position - this.#lastPosition < INDEX_INTERVAL_BYTES) return;
    const entry = this.#offsets.add();
    entry.writeInt32BE(relativeOffset);
    entry.writeInt32BE(position, 4);
    this.#lastPosition = position;
    this.#indexNewest();
  }

  /** Where the last indexed batch that ends at or before the offset starts, and where the next indexed one does. */
  bracket(offset: bigint): { readonly from: number; readonly to: number | undefined } {
    const relativeOffset = Number(offset - this.#baseOffset);
    const count = this.#offsets.countWhile((entry) => entry.readInt32BE(0) <= relativeOffset);
    return { from: this.#offsets.at(count - 1)?.readInt32BE(4) ?? 0, to: this.#offsets.at(count)?.readInt32BE(4) };
  }

  /** Every record before the offset that this returns is older than the time. */
  offsetBefore(timestampMs: bigint): bigint {
    const count = this.#times.countWhile((entry) => readInt64(entry, 0) < timestampMs);
    return this.#baseOffset + BigInt(this.#times.at(count - 1)?.readInt32BE(8) ?? 0);
  }

  /** Forgets the offset and all after it. The caller then adds the batches that remain from `lastPosition` on. */
  truncateTo(offset: bigint): void {
    const relativeOffset = Number(offset - this.#baseOffset);
    const keep = (entries: IndexEntries, at: number): void =>
      entries.truncate(relativeOffset > 0 ? entries.countWhile((entry) => entry.readInt32BE(at) < relativeOffset) : 0);
    keep(this.#offsets, 0);
    keep(this.#times, 8);
    this.#resume();
  }

  /** Completes the files. Kafka takes a segment's largest timestamp from the last entry of its time index. */
  write(): void {
    this.#indexNewest();
    this.#offsets.write();
    this.#times.write();
  }

  /** The content of the `.index` file, for an index in memory. */
  encodeOffsets(): Buffer {
    return this.#offsets.bytes();
  }

  /** The content of the `.timeindex` file, for an index in memory. */
  encodeTimes(): Buffer {
    this.#indexNewest();
    return this.#times.bytes();
  }

  #indexNewest(): void {
    if (this.#unindexedNewest === undefined) return;
    const entry = this.#times.add();
    writeInt64(entry, this.#maxTimestampMs, 0);
    entry.writeInt32BE(this.#unindexedNewest, 8);
    this.#unindexedNewest = undefined;
  }

  #resume(): void {
    this.#lastPosition = this.#offsets.at(this.#offsets.count - 1)?.readInt32BE(4) ?? 0;
    this.#maxTimestampMs = this.#times.at(this.#times.count - 1)?.readBigInt64BE(0) ?? -1n;
    this.#unindexedNewest = undefined;
  }
}
