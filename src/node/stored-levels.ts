// The feature levels in a controller's directory, which Apache's may have used last. Nothing is replayed or changed.
import { join } from "node:path";
import { systemCodeOf } from "../base/errors.ts";
import type { FeatureLevels } from "../metadata/feature-levels.ts";
import { METADATA_VERSION } from "../metadata/metadata-version.ts";
import { decodeRecord, RECORD_TYPES } from "../metadata/records.ts";
import { DecodeError } from "../protocol/reader.ts";
import type { Batch } from "../protocol/record-batch.ts";
import { logFolderIn } from "../raft/metadata-log.ts";
import { StoredHistory } from "../raft/recovery/stored-history.ts";
import { snapshotPath, snapshotSlices } from "../raft/snapshot-files.ts";
import { requireStaticVoters } from "../raft/static-voters.ts";
import { valuesOf } from "../raft/values.ts";
import { systemDisk } from "../storage/disk.ts";
import { withFile } from "../storage/files.ts";

/** The frame's version, the record's type and its version. A batch without these bytes need not be parsed. */
const FEATURE_LEVEL_PREFIX = Buffer.of(1, RECORD_TYPES.FeatureLevel.id, 0);

/** Refuses kraft.version 1 by itself. What cannot be read is passed over: opening the log finds it, and says so. */
export function readStoredLevels(dataDirectory: string): FeatureLevels {
  const directory = logFolderIn(dataDirectory);
  const levels = new Map<string, number>();
  unlessUnreadable(() => {
    const later = new Map<string, number>();
    const history = new StoredHistory(systemDisk, directory, (batch) => noteLevels(batch, later));
    try {
      for (const batch of history.snapshot()) {
        noteLevels(batch, levels);
        // A snapshot begins with its features.
        if (!batch.isControl) break;
      }
      for (const [name, level] of later) levels.set(name, level);
    } finally {
      history.close();
    }
  });
  if (levels.has(METADATA_VERSION)) return levels;
  // What `kafka-storage format` chose counts until the log has levels of its own.
  for (const path of [
    snapshotPath(directory, { endOffset: 0n, epoch: 0 }),
    join(dataDirectory, "bootstrap.checkpoint"),
  ]) {
    unlessUnreadable(() =>
      withFile(systemDisk, path, "read", (file) => {
        for (const batches of snapshotSlices(file)) for (const batch of batches) noteLevels(batch, levels);
      }),
    );
  }
  return levels;
}

function noteLevels(batch: Batch, levels: Map<string, number>): void {
  requireStaticVoters(batch);
  if (!mayHoldLevels(batch)) return;
  for (const value of valuesOf(batch)) {
    const record = value.indexOf(FEATURE_LEVEL_PREFIX) === 0 ? decodeRecord(value) : undefined;
    if (record?.type === "FeatureLevel") levels.set(record.name, record.featureLevel);
  }
}

/** The search leaves out the first byte, at which it would stop several times in every record. */
function mayHoldLevels({ bytes }: Batch): boolean {
  const rest = FEATURE_LEVEL_PREFIX.subarray(1);
  let at = bytes.indexOf(rest);
  while (at >= 0 && bytes[at - 1] !== FEATURE_LEVEL_PREFIX[0]) at = bytes.indexOf(rest, at + 1);
  return at >= 0;
}

function unlessUnreadable(read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!(error instanceof DecodeError || systemCodeOf(error))) throw error;
  }
}
