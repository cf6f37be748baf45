import type { DiskFile } from "./disk.ts";

/** An index with a file keeps at most this many of its newest entries in memory. */
const MAX_TAIL_ENTRIES = 256;
const NO_BYTES = Buffer.alloc(0);

/** Sorted entries of one size. Given a file, they live there and are searched there; otherwise all are in memory. */
export class IndexEntries {
  readonly #entryBytes: number;
  readonly #file: (() => DiskFile) | undefined;
  #count: number;
  #writtenCount: number;
  /** The entries from `#tailStart` on, which include all that are not written yet. */
  #tail = NO_BYTES;
  #tailStart: number;

  constructor(entryBytes: number, file?: () => DiskFile, fileBytes = 0) {
    this.#entryBytes = entryBytes;
    this.#file = file;
    this.#count = Math.floor(fileBytes / entryBytes);
    this.#writtenCount = this.#count;
    this.#tailStart = this.#count;
  }

  get count(): number {
    return this.#count;
  }

  /** Valid until the next change. */
  at(index: number): Buffer | undefined {
    if (index < 0 || index >= this.#count) return undefined;
    if (index < this.#tailStart) return this.#file?.().read(index * this.#entryBytes, this.#entryBytes);
    return this.#tailBetween(index, index + 1);
  }

  /** How many entries pass the test, given that those come first. */
  countWhile(test: (entry: Buffer) => boolean): number {
    const passes = (index: number): boolean => {
      const entry = this.at(index);
      return entry !== undefined && test(entry);
    };
    let low = passes(this.#tailStart) ? this.#tailStart : 0;
    for (let high = this.#count; low < high; ) {
      const middle = (low + high) >>> 1;
      if (passes(middle)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Returns the new entry, for the caller to fill in. */
  add(): Buffer {
    if (this.#file && this.#count - this.#tailStart === MAX_TAIL_ENTRIES) {
      this.write();
      const keptStart = this.#count - MAX_TAIL_ENTRIES / 2;
      this.#tailBetween(keptStart, this.#count).copy(this.#tail);
      this.#tailStart = keptStart;
    }
    const usedBytes = (this.#count - this.#tailStart) * this.#entryBytes;
    if (usedBytes === this.#tail.length) {
      // Not from Node's shared pool, a whole slab of which a long-lived piece would pin.
      const grown = Buffer.alloc(Math.max(usedBytes * 2, this.#entryBytes * 4));
      this.#tail.copy(grown);
      this.#tail = grown;
    }
    this.#count++;
    return this.#tailBetween(this.#count - 1, this.#count);
  }

  truncate(count: number): void {
    this.#count = count;
    this.#tailStart = Math.min(this.#tailStart, count);
    this.#writtenCount = Math.min(this.#writtenCount, count);
    this.#file?.().truncate(this.#writtenCount * this.#entryBytes);
  }

  /** Brings the file up to date, without a sync. */
  write(): void {
    if (this.#writtenCount === this.#count) return;
    this.#file?.().write(this.#writtenCount * this.#entryBytes, this.#tailBetween(this.#writtenCount, this.#count));
    this.#writtenCount = this.#count;
  }

  /** Every entry of an index that has no file. */
  bytes(): Buffer {
    return this.#tailBetween(0, this.#count);
  }

  #tailBetween(start: number, end: number): Buffer {
    return this.#tail.subarray(
      (start - this.#tailStart) * this.#entryBytes,
      (end - this.#tailStart) * this.#entryBytes,
    );
  }
}
