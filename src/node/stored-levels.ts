// The feature levels in a controller's directory, which Apache's may have used last. Nothing here writes or repairs.
import { join } from "node:path";
import { systemCodeOf } from "../base/errors.ts";
import { type FeatureLevels, KRAFT_VERSION } from "../metadata/feature-levels.ts";
import { METADATA_VERSION } from "../metadata/metadata-version.ts";
import { decodeRecord, RECORD_TYPES } from "../metadata/records.ts";
import { DecodeError, Reader } from "../protocol/reader.ts";
import { type Batch, batchesIn, recordsOf } from "../protocol/record-batch.ts";
import { METADATA_TOPIC } from "../raft/metadata-log.ts";
import { systemDisk } from "../storage/disk.ts";
import { withFile } from "../storage/files.ts";

/** More than the largest batch. */
const SLICE_BYTES = 9 * 1024 * 1024;
const KRAFT_VERSION_CONTROL_TYPE = 5;
/** The frame's version, the record's type and its version. A batch without these bytes need not be parsed. */
const FEATURE_LEVEL_PREFIX = Buffer.of(1, RECORD_TYPES.FeatureLevel.id, 0);

/** What cannot be read is passed over. Opening the log finds it, and says so. */
export function readStoredLevels(dataDirectory: string): FeatureLevels {
  const directory = join(dataDirectory, `${METADATA_TOPIC.name}-0`);
  const names = unlessUnreadable(() => systemDisk.list(directory).sort()) ?? [];
  const offsetOf = (name: string): bigint => BigInt(name.slice(0, 20));
  const snapshot = names.findLast((name) => /^\d{20}-\d{10}\.checkpoint$/.test(name));
  const coveredOffset = snapshot ? offsetOf(snapshot) : 0n;
  const segments = names.filter((name) => /^\d{20}\.log$/.test(name));
  const firstNeeded = segments.findLastIndex((name) => offsetOf(name) <= coveredOffset);

  const levels = new Map<string, number>();
  const scan = (path: string, { fromOffset = 0n, onlyStart = false } = {}): void =>
    unlessUnreadable(() => {
      for (const batch of batchesOfFile(path)) {
        if (batch.endOffset > fromOffset) noteLevels(batch, levels);
        if (onlyStart && !batch.isControl) return;
      }
    });
  // A snapshot begins with its features.
  if (snapshot) scan(join(directory, snapshot), { onlyStart: true });
  for (const name of segments.slice(Math.max(firstNeeded, 0)))
    scan(join(directory, name), { fromOffset: coveredOffset });
  // What `kafka-storage format` chose counts until the log has levels of its own.
  if (!levels.has(METADATA_VERSION)) scan(join(dataDirectory, "bootstrap.checkpoint"));
  return levels;
}

function* batchesOfFile(path: string): Generator<Batch> {
  for (let position = 0, start = -1; position > start; ) {
    start = position;
    const bytes = withFile(systemDisk, path, "read", (file) =>
      file.read(start, Math.min(SLICE_BYTES, file.size() - start)),
    );
    for (const batch of batchesIn(bytes)) {
      position += batch.sizeBytes;
      yield batch;
    }
  }
}

function noteLevels(batch: Batch, levels: Map<string, number>): void {
  if (!batch.isControl && !batch.bytes.includes(FEATURE_LEVEL_PREFIX)) return;
  for (const { key, value } of recordsOf(batch)) {
    if (!value) continue;
    // A control record's key and value each begin with a version.
    if (batch.isControl && key && new Reader(key, 2).int16() === KRAFT_VERSION_CONTROL_TYPE) {
      levels.set(KRAFT_VERSION, new Reader(value, 2).int16());
    } else if (!batch.isControl && value.indexOf(FEATURE_LEVEL_PREFIX) === 0) {
      const record = decodeRecord(value);
      if (record.type === "FeatureLevel") levels.set(record.name, record.featureLevel);
    }
  }
}

function unlessUnreadable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof DecodeError || systemCodeOf(error)) return undefined;
    throw error;
  }
}
