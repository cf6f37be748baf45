// Reads a metadata partition's directory as it lies, with no recovery and no write.
import { join } from "node:path";
import { DecodeError } from "../protocol/reader.ts";
import { type Batch, batchesIn } from "../protocol/record-batch.ts";
import { damaged } from "../storage/damage.ts";
import type { Disk } from "../storage/disk.ts";
import { readFromBatch } from "../storage/files.ts";
import { readRecoveryPoint } from "../storage/recovery-point.ts";
import { expectBaseOffset, INCOMPLETE_BATCH } from "../storage/segment.ts";
import { valuesOf } from "./applier.ts";
import type { StateMachine } from "./quorum.ts";
import { requireStaticVoters } from "./static-voters.ts";

const SLICE_BYTES = 1024 * 1024;
const SNAPSHOT_NAME = /^\d{20}-\d{10}\.checkpoint$/;
const SEGMENT_NAME = /^\d{20}\.log$/;

/** Gives the machine the latest snapshot and all of the log after it, committed or not. Returns where that ends. */
export function replayStoredLog(
  disk: Disk,
  directory: string,
  machine: Pick<StateMachine, "loadSnapshot" | "commit">,
): bigint {
  if (!disk.exists(directory)) return 0n;
  const durableOffset = readRecoveryPoint(disk, directory) ?? 0n;
  const names = disk.list(directory).sort();
  const snapshot = names.findLast((name) => SNAPSHOT_NAME.test(name));
  let endOffset = snapshot ? offsetIn(snapshot) : 0n;
  if (snapshot) {
    const path = join(directory, snapshot);
    const loader = machine.loadSnapshot();
    const problem = scan(disk, path, (batch) => loader.add(valuesOf(batch)));
    if (problem) throw damaged(path, problem);
    // The one at offset 0 only says how Apache's format tool wants the log to begin.
    if (endOffset > 0n) loader.finish(endOffset);
  }

  const segments = names.filter((name) => SEGMENT_NAME.test(name));
  const firstNeeded = segments.findLastIndex((name) => offsetIn(name) <= endOffset);
  for (const name of segments.slice(Math.max(firstNeeded, 0))) {
    const problem = scan(disk, join(directory, name), (batch) => {
      if (batch.endOffset <= endOffset) return;
      expectBaseOffset(batch, endOffset);
      machine.commit({ endOffset: batch.endOffset, values: valuesOf(batch) });
      endOffset = batch.endOffset;
    });
    // Only the last segment can end in a write that a crash tore.
    if (problem && name !== segments.at(-1)) throw damaged(join(directory, name), problem);
  }
  if (endOffset >= durableOffset) return endOffset;
  throw damaged(
    directory,
    `its log can be read up to offset ${endOffset}, but was once durable up to ${durableOffset}`,
  );
}

/** Returns what kept it from the end of the file. */
function scan(disk: Disk, path: string, take: (batch: Batch) => void): string | undefined {
  const file = disk.open(path, "read");
  try {
    const sizeBytes = file.size();
    for (let position = 0; position < sizeBytes; ) {
      const from = position;
      for (const batch of batchesIn(readFromBatch(file, from, sizeBytes, SLICE_BYTES))) {
        requireStaticVoters(batch);
        take(batch);
        position += batch.sizeBytes;
      }
      if (position === from) return INCOMPLETE_BATCH;
    }
    return undefined;
  } catch (error) {
    if (error instanceof DecodeError) return error.message;
    throw error;
  } finally {
    file.close();
  }
}

function offsetIn(name: string): bigint {
  return BigInt(name.slice(0, 20));
}
