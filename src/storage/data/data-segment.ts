import { isEmptied } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { Batch, BatchHeader } from "../../protocol/record-batch.ts";
import type { DiskFile } from "../disk.ts";
import { offsetName, withFile } from "../files.ts";
import { IndexEntries } from "../index-entries.ts";
import { MAX_INT32 } from "../partition-log.ts";
import { OFFSET_ENTRY_BYTES, SegmentIndex, TIME_ENTRY_BYTES } from "../segment-index.ts";
import { ABORTED_ENTRY_BYTES, type Abort, AbortedIndex } from "./aborted-index.ts";
import { RecentBatches } from "./recent-batches.ts";
import { damagedLog, type LogResources } from "./resources.ts";
import { COMPANIONS, checkedBatchesIn, headersIn, type Located, pathOf, problemIn } from "./segment-files.ts";

/** One `.log` file of a broker and its indexes, which stay on disk. Its offsets rise, but may have gaps. */
export class DataSegment {
  readonly baseOffset: bigint;
  readonly path: string;
  readonly recent = new RecentBatches();
  readonly #resources: LogResources;
  #sizeBytes: number;
  #hasAborts: boolean;
  #loadedIndex: SegmentIndex | undefined;
  #loadedAborts: AbortedIndex | undefined;
  #firstTimestampMs: bigint | undefined;
  #hasTriedRepair = false;

  /** Of files that exist. `names` lists the directory. */
  constructor(resources: LogResources, directory: string, baseOffset: bigint, names: ReadonlySet<string>) {
    this.#resources = resources;
    this.baseOffset = baseOffset;
    this.path = pathOf(directory, baseOffset, "log");
    this.#sizeBytes = resources.disk.stat(this.path).sizeBytes;
    this.#hasAborts = names.has(`${offsetName(baseOffset)}.txnindex`);
  }

  /** Its name is durable on return. */
  static create(resources: LogResources, directory: string, baseOffset: bigint): DataSegment {
    const { disk } = resources;
    disk.remove(pathOf(directory, baseOffset, "txnindex"));
    for (const suffix of ["index", "timeindex", "log"]) {
      withFile(disk, pathOf(directory, baseOffset, suffix), "write", (file) => file.truncate(0));
    }
    disk.syncDirectory(directory);
    return new DataSegment(resources, directory, baseOffset, new Set());
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  /** Loaded on first use, and rebuilt if it is missing or still has the zeros that Kafka pads an open one with. */
  get index(): SegmentIndex {
    if (this.#loadedIndex) return this.#loadedIndex;
    const isPresent = ["index", "timeindex"].every((suffix) => this.#resources.disk.exists(this.pathWith(suffix)));
    if (!isPresent) return this.#rebuildIndex();
    const offsets = this.#entries("index", OFFSET_ENTRY_BYTES);
    const times = this.#entries("timeindex", TIME_ENTRY_BYTES);
    const index = new SegmentIndex(this.baseOffset, offsets, times);
    const isSound =
      (offsets.count === 0 || (index.lastPosition > 0 && index.lastPosition < this.#sizeBytes)) &&
      (times.count === 0 ? this.#beginsWithoutTimes() : times.count === 1 || index.maxTimestampMs > 0n);
    if (!isSound) return this.#rebuildIndex();
    this.#loadedIndex = index;
    return index;
  }

  get aborts(): AbortedIndex | undefined {
    if (this.#hasAborts) this.#loadedAborts ??= new AbortedIndex(this.#entries("txnindex", ABORTED_ENTRY_BYTES));
    return this.#loadedAborts;
  }

  /** The largest of the first batch, or -1. */
  get firstTimestampMs(): bigint {
    this.#firstTimestampMs ??= this.headers(0).next().value?.header.maxTimestampMs;
    return this.#firstTimestampMs ?? -1n;
  }

  /** Its age for retention. Messages of format v0 have no timestamp, so the file's stands in. */
  get newestMs(): number {
    const { maxTimestampMs } = this.index;
    return maxTimestampMs >= 0n ? Number(maxTimestampMs) : this.#resources.disk.stat(this.path).modifiedMs;
  }

  readonly file = (): DiskFile => this.#open(this.path);

  pathWith(suffix: string): string {
    return this.path.slice(0, -"log".length) + suffix;
  }

  /** Whether the indexes can express the batch's offsets. */
  canHold(batch: BatchHeader): boolean {
    return batch.endOffset - this.baseOffset <= MAX_INT32;
  }

  /** `bytes` holds exactly the batches. */
  append(bytes: Buffer, batches: readonly BatchHeader[]): void {
    const { index } = this;
    this.file().write(this.#sizeBytes, bytes);
    for (const batch of batches) {
      index.add(batch, this.#sizeBytes);
      this.recent.add(batch, this.#sizeBytes);
      this.#sizeBytes += batch.sizeBytes;
    }
  }

  addAbort(abort: Abort): void {
    if (!this.#hasAborts) this.#makeEmpty("txnindex");
    this.#hasAborts = true;
    this.aborts?.add(abort);
  }

  headers(from: number): Generator<Located, void> {
    return headersIn(this.file, from, this.#sizeBytes);
  }

  checkedBatches(from: number): Generator<Batch> {
    return checkedBatchesIn(this.file, from, this.#sizeBytes);
  }

  /** The first batch that ends after the offset. Throws DecodeError. */
  locate(offset: bigint): Located | undefined {
    try {
      const { from } = this.index.bracket(offset);
      if (from < 0 || from > this.#sizeBytes) throw new DecodeError("the index points outside the segment");
      let endOffset = this.baseOffset;
      for (const found of this.headers(from)) {
        if (found.header.baseOffset < endOffset) throw new DecodeError("the offsets of two batches overlap");
        endOffset = found.header.endOffset;
        // An index has no checksum, and a wrong entry must not make a reader skip records.
        if (from > 0 && found.position === from && found.header.baseOffset > offset) {
          throw new DecodeError("the index points past the offset");
        }
        if (endOffset > offset) return found;
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof DecodeError) || !this.#repairIndex()) throw error;
      return this.locate(offset);
    }
  }

  /** Brings the index up to the end of the file, and returns the last batch. Throws DecodeError. */
  resume(): BatchHeader | undefined {
    const { index } = this;
    let last: BatchHeader | undefined;
    for (const { header, position } of this.headers(index.lastPosition)) {
      if (header.baseOffset < (last?.endOffset ?? this.baseOffset) || !this.canHold(header)) {
        throw new DecodeError(`a batch has the wrong offset, ${header.baseOffset}`);
      }
      index.add(header, position);
      last = header;
    }
    return last;
  }

  /** Empties the offset and time indexes, for the caller to fill. */
  clearIndex(): SegmentIndex {
    this.#makeEmpty("index");
    this.#makeEmpty("timeindex");
    const offsets = this.#entries("index", OFFSET_ENTRY_BYTES);
    this.#loadedIndex = new SegmentIndex(this.baseOffset, offsets, this.#entries("timeindex", TIME_ENTRY_BYTES));
    return this.#loadedIndex;
  }

  clearAborts(): void {
    if (this.#hasAborts) this.#makeEmpty("txnindex");
    this.#loadedAborts = undefined;
  }

  /** Durably drops the bytes from the position, where a batch starts, and the index entries from the offset. */
  cutAt(position: number, offset: bigint): void {
    this.recent.clear();
    this.index.truncateTo(offset);
    this.aborts?.truncateTo(offset);
    this.file().truncate(position);
    this.file().sync();
    this.#sizeBytes = position;
    this.#firstTimestampMs = undefined;
  }

  syncIndexes(): void {
    for (const file of this.indexFiles()) file.sync();
  }

  /** Each is good only until the next is taken. */
  *indexFiles(): Generator<DiskFile> {
    this.index.write();
    for (const suffix of ["index", "timeindex"]) yield this.#open(this.pathWith(suffix));
    if (this.#hasAborts) yield this.#open(this.pathWith("txnindex"));
  }

  closeFiles(): void {
    this.recent.clear();
    for (const suffix of ["log", ...COMPANIONS]) this.#resources.files.close(this.pathWith(suffix));
  }

  /** The name is free on return. The log goes first, since without its `.txnindex` it would show aborted records. */
  delete(): void {
    const { disk, inBackground } = this.#resources;
    this.closeFiles();
    disk.rename(this.path, `${this.path}.deleted`);
    for (const suffix of COMPANIONS) disk.remove(this.pathWith(suffix));
    inBackground(disk.removeInBackground(`${this.path}.deleted`));
  }

  #beginsWithoutTimes(): boolean {
    for (const { header } of this.headers(0)) if (!isEmptied(header)) return header.maxTimestampMs < 0n;
    return true;
  }

  /** Only if the segment itself can be walked: otherwise the index is the one way to what lies past the damage. */
  #repairIndex(): boolean {
    if (this.#hasTriedRepair) return false;
    this.#hasTriedRepair = true;
    const problem = problemIn(() => {
      for (const _ of this.headers(0));
    });
    if (!problem) this.#rebuildIndex();
    return !problem;
  }

  #rebuildIndex(): SegmentIndex {
    this.#resources.logger.warn({ file: this.path }, "rebuilding a segment's missing or unsound indexes");
    const index = this.clearIndex();
    const problem = problemIn(() => this.resume());
    if (problem) {
      // Half an index would pass for a whole one at the next start.
      this.closeFiles();
      this.#resources.disk.remove(this.pathWith("index"));
      this.#loadedIndex = undefined;
      throw new DecodeError(problem);
    }
    this.syncIndexes();
    return index;
  }

  #entries(suffix: string, entryBytes: number): IndexEntries {
    const path = this.pathWith(suffix);
    return new IndexEntries(entryBytes, () => this.#open(path), this.#resources.disk.stat(path).sizeBytes);
  }

  #makeEmpty(suffix: string): void {
    withFile(this.#resources.disk, this.pathWith(suffix), "write", (file) => file.truncate(0));
  }

  #open(path: string): DiskFile {
    const { disk, files } = this.#resources;
    return files.use(path, () => {
      if (!disk.exists(path)) throw damagedLog(path, "the file has vanished");
      return disk.open(path, "write");
    });
  }
}
