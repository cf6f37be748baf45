// Whether a log is worth compacting now, and how far.
import { larger, smaller } from "../../base/bigint.ts";
import type { DataSegment } from "../data/data-segment.ts";
import { segmentIndexOf } from "../data/load-log.ts";
import type { LogState } from "../data/log-state.ts";
import type { LogConfig } from "../log-config.ts";

export interface Assessment {
  readonly dirtyOffset: bigint;
  /** The base of the first segment that must be left alone. */
  readonly endOffset: bigint;
  readonly dirtyRatio: number;
  /** When to look again if nothing is written, by the wall clock. No later than now if it is worth a pass. */
  readonly dueMs: number;
  /** More could be compacted if it were synced and replicated, and its transactions had ended. */
  readonly isHeldBack: boolean;
}

export function assess(
  segments: readonly DataSegment[],
  state: LogState,
  config: LogConfig,
  wallMs: number,
): Assessment {
  const dirtyOffset = larger(state.dirtyOffset, state.startOffset);
  const firstDirty = segmentIndexOf(segments, dirtyOffset);
  // A record may replace another only once neither a power cut nor a new leader can take it back.
  const firstUnsettled = segmentIndexOf(segments, smaller(state.lastStableOffset, state.recoveryPoint));
  const settled = segments.slice(firstDirty, firstUnsettled);
  const lagMs = config.minCompactionLagMs;
  const young = lagMs > 0 ? settled.find(({ newestMs }) => newestMs + lagMs > wallMs) : undefined;
  const dirty = young ? settled.slice(0, settled.indexOf(young)) : settled;

  const dirtyBytes = sizeOf(dirty);
  const dirtyRatio = dirtyBytes && dirtyBytes / (dirtyBytes + sizeOf(segments.slice(0, firstDirty)));
  const isDirtyEnough = dirtyRatio > config.minDirtyRatio;
  const dueMs = isDirtyEnough ? wallMs : Math.min(state.tombstonesDueMs, overdueMs(dirty, config));
  return {
    dirtyOffset,
    endOffset: segments[Math.min(firstDirty + dirty.length, firstUnsettled)]?.baseOffset ?? 0n,
    dirtyRatio,
    dueMs: Math.min(dueMs, young ? young.newestMs + lagMs : Infinity),
    isHeldBack: firstUnsettled < segments.length - 1,
  };
}

/** When a record of these segments will have waited for `max.compaction.lag.ms`. */
export function overdueMs(segments: readonly DataSegment[], { maxCompactionLagMs }: LogConfig): number {
  if (maxCompactionLagMs === Infinity) return Infinity;
  const timesMs = segments.map(({ firstTimestampMs }) => Number(firstTimestampMs)).filter((timeMs) => timeMs >= 0);
  return timesMs.reduce((one, other) => Math.min(one, other), Infinity) + maxCompactionLagMs;
}

function sizeOf(segments: readonly DataSegment[]): number {
  return segments.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}
