// Opens a partition's directory. After a clean stop that reads only the ends of a few files.
import { larger, smaller } from "../../base/bigint.ts";
import { type EpochStart, readLeaderEpochs, writeLeaderEpochs } from "../leader-epochs.ts";
import { settleCleanerFiles } from "./cleaner-files.ts";
import { DataSegment } from "./data-segment.ts";
import { epochsAfter, epochsBetween, type LogState } from "./log-state.ts";
import { readSnapshot, removeSnapshots } from "./producer-snapshots.ts";
import type { Producers } from "./producers.ts";
import { type Recovery, recoverSegments } from "./recover-segments.ts";
import { damagedLog, type LogResources } from "./resources.ts";
import { offsetsNamed, problemIn } from "./segment-files.ts";

/** `crashed` distrusts what lies past the recovery point. `closed` is a log that this process has had open before. */
export type LeftAs = "crashed" | "stopped" | "closed";

export interface LoadedLog {
  /** Oldest first, and never empty. */
  readonly segments: DataSegment[];
  readonly producers: Producers;
}

/** Brings `state`, which comes from the checkpoints, into line with the files. */
export function loadLog(resources: LogResources, directory: string, state: LogState, leftAs: LeftAs): LoadedLog {
  const { disk, logger } = resources;
  const names = new Set(leftAs === "closed" ? disk.list(directory) : settleCleanerFiles(disk, directory));
  const segments = offsetsNamed(names, "log").map((offset) => new DataSegment(resources, directory, offset, names));
  const last = segments.at(-1) ?? DataSegment.create(resources, directory, state.startOffset);
  if (segments.length === 0) segments.push(last);
  if (leftAs === "closed") {
    last.resume();
    return { segments, producers: producersAt(resources, directory, segments, state.endOffset) };
  }

  let epochs: readonly EpochStart[] = readLeaderEpochs(disk, directory);
  let endOffset = last.baseOffset;
  const findEnd = (): void => {
    endOffset = last.resume()?.endOffset ?? endOffset;
  };
  let producers: Producers;
  const hasEpochFile = epochs.length > 0;
  let firstScanned = segments.length;
  if (leftAs === "stopped" && !problemIn(findEnd)) {
    if (endOffset < state.recoveryPoint) {
      throw damagedLog(
        directory,
        `it ends at offset ${endOffset}, but ended at ${state.recoveryPoint} when it was closed`,
      );
    }
    removeSnapshots(disk, directory, (offset) => offset > endOffset);
    producers = producersAt(resources, directory, segments, endOffset);
    state.recoveryPoint = endOffset;
  } else {
    firstScanned = segmentIndexOf(segments, state.recoveryPoint);
    const from = segments[firstScanned]?.baseOffset ?? 0n;
    producers = producersAt(resources, directory, segments, from);
    const recovery: Recovery = {
      resources,
      directory,
      recoveryPoint: state.recoveryPoint,
      segments: segments.splice(firstScanned),
      producers,
      epochs: epochs.filter(({ startOffset }) => startOffset < from),
    };
    endOffset = recoverSegments(recovery);
    segments.push(...recovery.segments);
    epochs = recovery.epochs;
    if (endOffset < state.recoveryPoint) {
      logger.error({ directory, endOffset, recoveryPoint: state.recoveryPoint }, "a log is shorter than it once was");
    }
    state.recoveryPoint = smaller(from, endOffset);
    state.isSealed = false;
  }
  if (!hasEpochFile && firstScanned > 0 && state.startOffset < endOffset) epochs = findEpochs(segments);

  state.startOffset = larger(state.startOffset, segments[0]?.baseOffset ?? 0n);
  state.endOffset = endOffset;
  state.dirtyOffset = smaller(state.dirtyOffset, segments.at(-1)?.baseOffset ?? 0n);
  state.sizeBytes = segments.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  state.firstOpenOffset = producers.firstOpenOffset;
  state.epochs = epochsBetween(epochs, segments[0]?.baseOffset ?? 0n, endOffset);
  state.setHighWatermark(state.highWatermark);
  if (!state.isSealed || (!hasEpochFile && state.epochs.length > 0)) writeLeaderEpochs(disk, directory, state.epochs);
  return { segments, producers };
}

/** Of the last segment that starts at or below the offset, or else of the first. */
export function segmentIndexOf(segments: readonly DataSegment[], offset: bigint): number {
  let low = 0;
  for (let high = segments.length - 1; low < high; ) {
    const middle = (low + high + 1) >>> 1;
    if ((segments[middle]?.baseOffset ?? 0n) <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The latest snapshot, and the batches since. `endOffset` is the end of the log or the start of a segment. */
export function producersAt(
  { disk }: LogResources,
  directory: string,
  segments: readonly DataSegment[],
  endOffset: bigint,
): Producers {
  const { producers, offset } = readSnapshot(disk, directory, endOffset);
  if (offset === endOffset) return producers;
  for (const segment of segments.slice(segmentIndexOf(segments, offset))) {
    if (segment.baseOffset >= endOffset) break;
    for (const batch of segment.checkedBatches(segment.locate(offset)?.position ?? segment.sizeBytes)) {
      producers.apply(batch);
    }
  }
  return producers;
}

/** Walks the whole log, unless its last batch shows that it predates epochs. */
function findEpochs(segments: readonly DataSegment[]): readonly EpochStart[] {
  const last = segments.findLast(({ sizeBytes }) => sizeBytes > 0)?.resume();
  let epochs: readonly EpochStart[] = [];
  if (!last || last.leaderEpoch < 0) return epochs;
  for (const segment of segments) for (const { header } of segment.headers(0)) epochs = epochsAfter(epochs, header);
  return epochs;
}
