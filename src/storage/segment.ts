import { join } from "node:path";
import { Loan } from "../base/buffer-pool.ts";
import { DecodeError } from "../protocol/reader.ts";
import { BATCH_HEADER_BYTES, type Batch, batchesIn, readBatchHeader } from "../protocol/record-batch.ts";
import { damaged } from "./damage.ts";
import type { Disk, DiskFile } from "./disk.ts";
import { offsetName, readFromBatch, withFile } from "./files.ts";
import { INDEX_INTERVAL_BYTES, SegmentIndex } from "./segment-index.ts";

const SCAN_BYTES = 1024 * 1024;
export const INCOMPLETE_BATCH = "a batch is incomplete";

/** One `.log` file and its indexes. Offsets in it have no gaps. */
export class Segment {
  readonly baseOffset: bigint;
  readonly path: string;
  readonly file: DiskFile;
  readonly #disk: Disk;
  readonly #stem: string;
  #index: SegmentIndex;
  #endOffset: bigint;
  #sizeBytes = 0;

  /** Creates the file if need be. It counts as empty until `scan`. */
  constructor(disk: Disk, directory: string, baseOffset: bigint) {
    this.#disk = disk;
    this.#stem = join(directory, offsetName(baseOffset));
    this.baseOffset = baseOffset;
    this.path = `${this.#stem}.log`;
    this.file = disk.open(this.path, "write");
    this.#index = new SegmentIndex(baseOffset);
    this.#endOffset = baseOffset;
  }

  get endOffset(): bigint {
    return this.#endOffset;
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  /**
   * Takes in the file's batches up to the first bad one, and says what is wrong with that. `check` throws DecodeError,
   * and must not keep a batch's bytes.
   */
  scan(check: (batch: Batch) => void = () => {}): string | undefined {
    this.#index = new SegmentIndex(this.baseOffset);
    this.#endOffset = this.baseOffset;
    this.#sizeBytes = 0;
    const fileBytes = this.file.size();
    const loan = new Loan();
    try {
      while (this.#sizeBytes < fileBytes) {
        const position = this.#sizeBytes;
        for (const batch of batchesIn(readFromBatch(this.file, position, fileBytes, SCAN_BYTES, loan))) {
          expectBaseOffset(batch, this.#endOffset);
          check(batch);
          this.#takeIn(batch);
        }
        loan.giveBack();
        if (this.#sizeBytes === position) return INCOMPLETE_BATCH;
      }
      return undefined;
    } catch (error) {
      if (error instanceof DecodeError) return error.message;
      throw error;
    }
  }

  append(batch: Batch): void {
    this.file.write(this.#sizeBytes, batch.bytes);
    this.#takeIn(batch);
  }

  /** Where the batch that holds the offset starts; the size, for an offset past the last batch. */
  positionOf(offset: bigint): number {
    if (offset >= this.#endOffset) return this.#sizeBytes;
    if (offset <= this.baseOffset) return 0;
    return this.#reportingDamage(offset, () => {
      const { from, to } = this.#index.bracket(offset);
      const bytes = this.file.read(from, INDEX_INTERVAL_BYTES + BATCH_HEADER_BYTES);
      for (let position = 0; position + BATCH_HEADER_BYTES <= bytes.length; ) {
        const header = readBatchHeader(bytes, position);
        if (header.endOffset > offset) return from + position;
        position += header.sizeBytes;
      }
      if (to === undefined) throw new DecodeError("no batch holds it");
      return to;
    });
  }

  /** Checked batches from the one that holds `offset`, none ending past `endOffset`. The first may exceed `maxBytes`. */
  read(offset: bigint, endOffset: bigint, maxBytes: number, check: (batch: Batch) => void): Batch[] {
    const position = this.positionOf(offset);
    const endPosition = this.positionOf(endOffset);
    if (position >= endPosition) return [];
    return this.#reportingDamage(offset, () => {
      const batches = [...batchesIn(readFromBatch(this.file, position, endPosition, maxBytes))];
      const first = batches[0];
      if (!first || first.baseOffset > offset || first.endOffset <= offset) throw new DecodeError("no batch holds it");
      let nextOffset = first.baseOffset;
      for (const batch of batches) {
        expectBaseOffset(batch, nextOffset);
        check(batch);
        nextOffset = batch.endOffset;
      }
      return batches;
    });
  }

  /** Durably drops everything from the position, where a batch starts. */
  cutAt(position: number): void {
    this.file.truncate(position);
    this.file.sync();
    const problem = position < this.#sizeBytes ? this.scan() : undefined;
    if (problem) throw damaged(this.path, `at byte ${this.#sizeBytes}, ${problem}`);
    this.writeIndexes();
  }

  /** For Apache's tools and nodes. Not synced, since they rebuild a metadata log's indexes at each start, as we do. */
  writeIndexes(): void {
    const contents = { index: this.#index.encodeOffsets(), timeindex: this.#index.encodeTimes() };
    for (const [suffix, bytes] of Object.entries(contents)) {
      withFile(this.#disk, `${this.#stem}.${suffix}`, "write", (file) => {
        file.truncate(0);
        file.write(0, bytes);
      });
    }
  }

  delete(): void {
    this.file.close();
    for (const suffix of ["index", "timeindex", "log"]) this.#disk.remove(`${this.#stem}.${suffix}`);
  }

  #takeIn(batch: Batch): void {
    this.#index.add(batch, this.#sizeBytes);
    this.#sizeBytes += batch.sizeBytes;
    this.#endOffset = batch.endOffset;
  }

  #reportingDamage<T>(offset: bigint, read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw error instanceof DecodeError
        ? damaged(this.path, `reading from offset ${offset}, ${error.message}`)
        : error;
    }
  }
}

/** The checksum does not cover the base offset, so only its place can vouch for it. */
export function expectBaseOffset(batch: Batch, offset: bigint): void {
  if (batch.baseOffset !== offset) throw new DecodeError(`a batch starts at offset ${batch.baseOffset}, not ${offset}`);
}
