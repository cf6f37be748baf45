// Recovery after a crash: ours, or that of the Kafka broker that ran here before.
import { entriesIn, readEntryHeader } from "../../protocol/log-entry.ts";
import { BATCH_HEADER_BYTES } from "../../protocol/record-batch.ts";
import { readFromBatch } from "../files.ts";
import type { EpochStart } from "../leader-epochs.ts";
import { keepTail, keepWhole } from "./cut-files.ts";
import type { DataSegment } from "./data-segment.ts";
import { epochsAfter } from "./log-state.ts";
import { removeSnapshots, writeSnapshot } from "./producer-snapshots.ts";
import type { Producers } from "./producers.ts";
import { damagedLog, type LogResources } from "./resources.ts";
import { problemIn, UNSYNCED } from "./segment-files.ts";

const ZEROED_SECTOR = Buffer.alloc(512);

export interface Recovery {
  readonly resources: LogResources;
  readonly directory: string;
  readonly recoveryPoint: bigint;
  /** From the one that holds the recovery point. Those after a cut are taken out. */
  readonly segments: DataSegment[];
  /** Both as of the start of the first segment, and brought up to the end. */
  readonly producers: Producers;
  epochs: readonly EpochStart[];
}

/** Checks every batch and rebuilds every index. Cuts a torn tail, and throws on other damage. Returns the end offset. */
export function recoverSegments(recovery: Recovery): bigint {
  const { resources, directory, segments, producers, recoveryPoint } = recovery;
  const { disk } = resources;
  let endOffset = segments[0]?.baseOffset ?? 0n;
  removeSnapshots(disk, directory, (offset) => offset > endOffset);
  for (const [index, segment] of segments.entries()) {
    if (segment.baseOffset < endOffset) throw damagedLog(segment.path, `the segment before it ends at ${endOffset}`);
    if (segment.baseOffset > 0n) writeSnapshot(disk, directory, segment.baseOffset, producers);
    const scanned = scan(recovery, segment);
    endOffset = scanned.endOffset;
    const nextOffset = segments[index + 1]?.baseOffset ?? endOffset;
    // Compaction leaves such gaps too, so only our mark can tell that a power cut took the segment's end.
    const isShort = endOffset < nextOffset && endOffset >= recoveryPoint && disk.exists(segment.pathWith(UNSYNCED));
    const problem = scanned.problem ?? (isShort ? "the segment's end was never synced" : undefined);
    if (!problem) {
      if (index < segments.length - 1) segment.syncIndexes();
      continue;
    }
    if (endOffset < recoveryPoint || isAlteredInPlace(segment, scanned.position)) {
      throw damagedLog(segment.path, `at byte ${scanned.position} (offset ${endOffset}), ${problem}`);
    }
    const later = segments.splice(index + 1);
    const cutBytes = later.reduce((sum, { sizeBytes }) => sum + sizeBytes, segment.sizeBytes - scanned.position);
    for (const one of later.reverse()) keepWhole(resources, one);
    // A damaged length looks just like a torn write.
    keepTail(resources, segment, scanned.position);
    disk.syncDirectory(directory);
    segment.cutAt(scanned.position, endOffset);
    segment.resume();
    const fields = { file: segment.path, endOffset, cutBytes, problem };
    resources.logger.warn(fields, "cut an unfinished write from the end of the log, and kept it in .cut files");
    break;
  }
  return endOffset;
}

function scan(
  recovery: Recovery,
  segment: DataSegment,
): { endOffset: bigint; position: number; problem: string | undefined } {
  const index = segment.clearIndex();
  segment.clearAborts();
  let endOffset = segment.baseOffset;
  let position = 0;
  const problem = problemIn(() => {
    for (const batch of segment.checkedBatches(0)) {
      // The checksum does not cover the offset, and no torn write leaves a whole batch in the wrong place.
      if (batch.baseOffset < endOffset || !segment.canHold(batch)) {
        throw damagedLog(segment.path, `at byte ${position}, offset ${batch.baseOffset} follows ${endOffset - 1n}`);
      }
      const ended = recovery.producers.apply(batch);
      if (ended && !ended.isCommit) segment.addAbort(ended);
      recovery.epochs = epochsAfter(recovery.epochs, batch);
      index.add(batch, position);
      position += batch.sizeBytes;
      endOffset = batch.endOffset;
    }
  });
  return { endOffset, position, problem };
}

/** A power cut can leave sectors of zeros before good batches, but not other wrong bytes. */
function isAlteredInPlace(segment: DataSegment, position: number): boolean {
  let isAltered = false;
  problemIn(() => {
    const sizeBytes = readEntryHeader(segment.file().read(position, BATCH_HEADER_BYTES))?.sizeBytes ?? Infinity;
    if (position + sizeBytes >= segment.sizeBytes) return;
    const [next] = entriesIn(readFromBatch(segment.file(), position + sizeBytes, segment.sizeBytes, 0));
    isAltered = next !== undefined && !segment.file().read(position, sizeBytes).includes(ZEROED_SECTOR);
  });
  return isAltered;
}
