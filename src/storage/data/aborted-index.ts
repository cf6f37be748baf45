import type { AbortedTransaction } from "../data-log.ts";
import type { IndexEntries } from "../index-entries.ts";

/** An int16 version, then four int64s. */
export const ABORTED_ENTRY_BYTES = 34;
const AT = { producerId: 2, firstOffset: 10, markerOffset: 18, lastStableOffset: 26 } as const;

export interface Abort extends AbortedTransaction {
  readonly markerOffset: bigint;
  /** Just after the marker. Every transaction that began below it had ended by then. */
  readonly lastStableOffset: bigint;
}

export function readAbort(entry: Buffer): Abort {
  return {
    producerId: entry.readBigInt64BE(AT.producerId),
    firstOffset: entry.readBigInt64BE(AT.firstOffset),
    markerOffset: entry.readBigInt64BE(AT.markerOffset),
    lastStableOffset: entry.readBigInt64BE(AT.lastStableOffset),
  };
}

/** A `.txnindex`: the aborted transactions whose markers lie in one segment, in the order of those. */
export class AbortedIndex {
  readonly #entries: IndexEntries;

  constructor(entries: IndexEntries) {
    this.#entries = entries;
  }

  add(abort: Abort): void {
    const entry = this.#entries.add().fill(0);
    for (const [field, position] of Object.entries(AT)) entry.writeBigInt64BE(abort[field as keyof Abort], position);
    this.#entries.write();
  }

  /** Adds those that overlap the range to `found`. Says whether later segments can be skipped. */
  collect(startOffset: bigint, endOffset: bigint, found: AbortedTransaction[]): boolean {
    for (let index = this.#countBefore(startOffset); ; index++) {
      const entry = this.#entries.at(index);
      if (!entry) return false;
      const firstOffset = entry.readBigInt64BE(AT.firstOffset);
      if (firstOffset < endOffset) found.push({ producerId: entry.readBigInt64BE(AT.producerId), firstOffset });
      if (entry.readBigInt64BE(AT.lastStableOffset) >= endOffset) return true;
    }
  }

  truncateTo(offset: bigint): void {
    this.#entries.truncate(this.#countBefore(offset));
  }

  #countBefore(offset: bigint): number {
    return this.#entries.countWhile((entry) => entry.readBigInt64BE(AT.markerOffset) < offset);
  }
}
