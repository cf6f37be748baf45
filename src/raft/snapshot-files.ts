// A snapshot is a header batch, data batches and a footer batch, in a file named after the place in the log it ends at.
import { join } from "node:path";
import { readControlRecord } from "../protocol/control-batch.ts";
import { SnapshotFooter, SnapshotHeader } from "../protocol/messages/control-records.ts";
import { DecodeError } from "../protocol/reader.ts";
import { type Batch, batchesIn } from "../protocol/record-batch.ts";
import type { Disk, DiskFile } from "../storage/disk.ts";
import { offsetName } from "../storage/files.ts";
import { expectBaseOffset } from "../storage/segment.ts";
import type { SnapshotId } from "./core/messages.ts";
import { requireStaticVoters } from "./static-voters.ts";

const SLICE_BYTES = 256 * 1024;

export function snapshotPath(directory: string, { endOffset, epoch }: SnapshotId): string {
  return join(directory, `${offsetName(endOffset)}-${String(epoch).padStart(10, "0")}.checkpoint`);
}

/** Undefined for any other file, and for the one that Apache's format step leaves at offset 0. */
export function snapshotIdOf(fileName: string): SnapshotId | undefined {
  const [, endOffset, epoch] = /^(\d{20})-(\d{10})\.checkpoint$/.exec(fileName) ?? [];
  return endOffset && BigInt(endOffset) > 0n ? { endOffset: BigInt(endOffset), epoch: Number(epoch) } : undefined;
}

/** Oldest first. Removes what a crash left half written. */
export function recoverSnapshots(disk: Disk, directory: string): SnapshotId[] {
  const snapshots: SnapshotId[] = [];
  for (const name of disk.list(directory).sort()) {
    if (/\.checkpoint\.(part|deleted)$/.test(name)) disk.remove(join(directory, name));
    const snapshotId = snapshotIdOf(name);
    if (snapshotId) snapshots.push(snapshotId);
  }
  return snapshots;
}

/** Takes a snapshot's bytes in pieces of any size, and throws DecodeError unless they are whole and in order. */
export class SnapshotParser {
  #rest: Buffer = Buffer.alloc(0);
  #nextOffset = 0n;
  #hasFooter = false;

  /** The batches that this piece completes. */
  push(bytes: Buffer): Batch[] {
    const buffer = this.#rest.length > 0 ? Buffer.concat([this.#rest, bytes]) : bytes;
    const batches = [...batchesIn(buffer)];
    for (const batch of batches) {
      expectBaseOffset(batch, this.#nextOffset);
      requireStaticVoters(batch);
      if (this.#nextOffset === 0n && !readControlRecord(SnapshotHeader, batch))
        throw new DecodeError("it has no header");
      this.#hasFooter = readControlRecord(SnapshotFooter, batch) !== undefined;
      this.#nextOffset = batch.endOffset;
    }
    this.#rest = buffer.subarray(batches.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0));
    return batches;
  }

  finish(): void {
    if (!this.#hasFooter || this.#rest.length > 0) throw new DecodeError("it does not end with its footer");
  }
}

/** A snapshot's batches, a slice of the file at a time. Throws DecodeError unless it is whole. */
export function* snapshotSlices(file: DiskFile): Generator<Batch[]> {
  const parser = new SnapshotParser();
  for (let position = 0; position < file.size(); position += SLICE_BYTES) {
    yield parser.push(file.read(position, Math.min(SLICE_BYTES, file.size() - position)));
  }
  parser.finish();
}

/** A snapshot being written, under a name that readers and Apache's nodes pass over. */
export class PartialSnapshot {
  readonly snapshotId: SnapshotId;
  readonly file: DiskFile;
  readonly #disk: Disk;
  readonly #directory: string;
  readonly #path: string;
  #sizeBytes = 0;

  constructor(disk: Disk, directory: string, snapshotId: SnapshotId) {
    this.snapshotId = snapshotId;
    this.#disk = disk;
    this.#directory = directory;
    this.#path = snapshotPath(directory, snapshotId);
    this.file = disk.open(`${this.#path}.part`, "write");
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  write(bytes: Buffer): void {
    this.file.write(this.#sizeBytes, bytes);
    this.#sizeBytes += bytes.length;
  }

  /** The file must have been synced. */
  publish(): void {
    this.#disk.rename(`${this.#path}.part`, this.#path);
    this.#disk.syncDirectory(this.#directory);
    this.file.close();
  }

  discard(): void {
    this.file.close();
    this.#disk.remove(`${this.#path}.part`);
  }
}
