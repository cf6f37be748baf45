// The files of a partition's directory, and the ways to walk a `.log` file.
import { join } from "node:path";
import { entriesIn, readEntryHeader } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { Batch, BatchHeader } from "../../protocol/record-batch.ts";
import type { DiskFile } from "../disk.ts";
import { offsetName, readFromBatch } from "../files.ts";
import { INCOMPLETE_BATCH } from "../segment.ts";
import { INDEX_INTERVAL_BYTES } from "../segment-index.ts";

export const SCAN_BYTES = 1024 * 1024;
/** An empty file beside a segment that was rolled but is not yet synced. The next segment starts exactly at its end. */
export const UNSYNCED = "unsynced";
/** What goes with a `.log` file, and before it when it is removed. */
export const COMPANIONS = ["index", "timeindex", "txnindex", UNSYNCED] as const;

export function pathOf(directory: string, offset: bigint, suffix: string): string {
  return join(directory, `${offsetName(offset)}.${suffix}`);
}

/** The offsets that name files with the suffix, lowest first. */
export function offsetsNamed(names: Iterable<string>, suffix: string): bigint[] {
  const matching = [...names].filter((name) => name.slice(20) === `.${suffix}` && /^\d{20}/.test(name));
  return matching.sort().map((name) => BigInt(name.slice(0, 20)));
}

export interface Located {
  readonly header: BatchHeader;
  readonly position: number;
}

/** Reads little but the headers, so it checks no checksum. Throws DecodeError where it can go no further. */
export function* headersIn(file: () => DiskFile, from: number, endPosition: number): Generator<Located> {
  let chunk: Buffer = Buffer.alloc(0);
  let chunkStart = from;
  for (let position = from; position < endPosition; ) {
    let header = readEntryHeader(chunk, position - chunkStart);
    if (!header) {
      chunk = file().read(position, Math.min(endPosition - position, 2 * INDEX_INTERVAL_BYTES));
      chunkStart = position;
      header = readEntryHeader(chunk);
    }
    if (!header || position + header.sizeBytes > endPosition) throw new DecodeError(INCOMPLETE_BATCH);
    yield { header, position };
    position += header.sizeBytes;
  }
}

/** With their checksums checked. Throws DecodeError at the first bad one. */
export function* checkedBatchesIn(file: () => DiskFile, from: number, endPosition: number): Generator<Batch> {
  for (let position = from; position < endPosition; ) {
    const chunkStart = position;
    for (const batch of entriesIn(readFromBatch(file(), position, endPosition, SCAN_BYTES))) {
      yield batch;
      position += batch.sizeBytes;
    }
    if (position === chunkStart) throw new DecodeError(INCOMPLETE_BATCH);
  }
}

/** What the walk found wrong with the bytes, if anything. */
export function problemIn(walk: () => void): string | undefined {
  try {
    walk();
    return undefined;
  } catch (error) {
    if (error instanceof DecodeError) return error.message;
    throw error;
  }
}
