import { invariant } from "../../base/errors.ts";
import { readEntryHeader } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { Writer } from "../../protocol/writer.ts";
import { ABORTED_ENTRY_BYTES, type Abort, AbortedIndex } from "../data/aborted-index.ts";
import type { LogDisk } from "../data/log-disk.ts";
import { pathOf, SCAN_BYTES } from "../data/segment-files.ts";
import type { DiskFile } from "../disk.ts";
import { IndexEntries } from "../index-entries.ts";
import { MAX_INT32 } from "../partition-log.ts";
import { OFFSET_ENTRY_BYTES, SegmentIndex, TIME_ENTRY_BYTES } from "../segment-index.ts";

/** A segment and its indexes, written under names that end in `.cleaned`. */
export class CleanedSegment {
  readonly #disk: LogDisk;
  readonly #directory: string;
  readonly #baseOffset: bigint;
  /** By suffix. Each is made when it is first needed. */
  readonly #files = new Map<string, DiskFile>();
  readonly #index: SegmentIndex;
  readonly #aborts: AbortedIndex;
  #unwritten = new Writer(SCAN_BYTES);
  #writtenBytes = 0;

  constructor(disk: LogDisk, directory: string, baseOffset: bigint) {
    this.#disk = disk;
    this.#directory = directory;
    this.#baseOffset = baseOffset;
    const entries = (suffix: string, entryBytes: number): IndexEntries =>
      new IndexEntries(entryBytes, () => this.#file(suffix));
    const [offsets, times] = [entries("index", OFFSET_ENTRY_BYTES), entries("timeindex", TIME_ENTRY_BYTES)];
    this.#index = new SegmentIndex(baseOffset, offsets, times);
    this.#aborts = new AbortedIndex(entries("txnindex", ABORTED_ENTRY_BYTES));
  }

  append(entry: Buffer): void {
    const header = readEntryHeader(entry);
    invariant(header, "compaction writes whole entries");
    const position = this.#writtenBytes + this.#unwritten.length;
    if (position + entry.length > MAX_INT32 || header.endOffset - this.#baseOffset > MAX_INT32) {
      throw new DecodeError("a segment has more bytes or offsets than an index can express");
    }
    this.#index.add(header, position);
    this.#unwritten.raw(entry);
    if (this.#unwritten.length >= SCAN_BYTES) this.#writeOut();
  }

  addAbort(abort: Abort): void {
    this.#aborts.add(abort);
  }

  /** Makes the files and their names durable. Retention goes by `modifiedMs` where messages have no timestamps. */
  finish(modifiedMs: number): void {
    this.#writeOut();
    this.#index.write();
    for (const suffix of ["index", "timeindex"]) this.#file(suffix);
    this.#disk.setModified(this.#pathWith("log"), modifiedMs);
    for (const file of this.#files.values()) file.sync();
    this.#disk.syncDirectory(this.#directory);
  }

  close(): void {
    for (const file of this.#files.values()) file.close();
  }

  #writeOut(): void {
    this.#file("log").write(this.#writtenBytes, this.#unwritten.finish());
    this.#writtenBytes += this.#unwritten.length;
    this.#unwritten = new Writer(SCAN_BYTES);
  }

  #file(suffix: string): DiskFile {
    const known = this.#files.get(suffix);
    if (known) return known;
    const file = this.#disk.open(this.#pathWith(suffix), "write");
    this.#files.set(suffix, file);
    file.truncate(0);
    return file;
  }

  #pathWith(suffix: string): string {
    return pathOf(this.#directory, this.#baseOffset, `${suffix}.cleaned`);
  }
}
