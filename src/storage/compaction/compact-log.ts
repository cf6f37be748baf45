// The broker's own half of a pass: it plans, and swaps in what the compactor wrote if the log is still the one that was read.
//
// Segments are replaced oldest first, and the pass ends if one cannot be. So a tombstone never goes, or starts its
// time, while a value that it deletes is still there.
import { larger } from "../../base/bigint.ts";
import type { Random } from "../../base/random.ts";
import { removeCleaned } from "../data/cleaner-files.ts";
import type { DataSegment } from "../data/data-segment.ts";
import { segmentIndexOf } from "../data/load-log.ts";
import type { StoredLog } from "../data/stored-log.ts";
import type { LogConfig, StoreSettings } from "../log-config.ts";
import { MAX_INT32 } from "../partition-log.ts";
import type { Assessment } from "./assess.ts";
import type { Compactor, PassPlan } from "./compactor.ts";

/** A swap renames and removes the files of this many segments in one turn. */
const MAX_SEGMENTS_MERGED = 64;
/** A rewritten batch can be larger than it was, and a segment must stay below 2 GiB. */
const MAX_MERGED_BYTES = 2 ** 30;

export interface PassTerms {
  readonly assessment: Assessment;
  readonly config: LogConfig;
  readonly settings: StoreSettings;
  readonly random: Random;
}

/** Says whether the pass came to its end. Rejects with the compactor's error, unless the log changed under it. */
export async function compactLog(log: StoredLog, compactor: Compactor, terms: PassTerms): Promise<boolean> {
  const { state, home } = log;
  const { generation } = state;
  const plan = planPass(log, terms);
  const isCurrent = (): boolean =>
    log.isOnline && state.generation === generation && !state.isMoving && !!home.configOf(log.topicName)?.isCompacted;
  const has = (baseOffset: bigint | undefined): boolean =>
    log.use(({ segments }) => segments.some((segment) => segment.baseOffset === baseOffset));

  // Retention takes segments from the front, so while the first that a step needs is there, all are.
  let firstNeeded = plan.baseOffsets[0];
  try {
    const mappedOffset = await compactor.mapKeys(plan);
    let horizonMs = -Infinity;
    for (let from = 0n; isCurrent(); ) {
      const { baseOffsets, endOffset } = log.use(({ segments }) => nextRun(segments, from, mappedOffset, terms.config));
      const [firstOffset] = baseOffsets;
      if (firstOffset === undefined) {
        state.dirtyOffset = larger(plan.dirtyOffset, mappedOffset);
        state.tombstonesDueMs = horizonMs >= plan.wallMs ? horizonMs : Infinity;
        return true;
      }
      firstNeeded = firstOffset;
      try {
        const rewritten = await compactor.rewrite(baseOffsets);
        if (!isCurrent() || !has(firstOffset)) continue;
        if (rewritten.hasChanged) log.use((open) => open.swapInCleaned(firstOffset, baseOffsets.length));
        ({ horizonMs } = rewritten);
        from = endOffset;
      } finally {
        home.attempt(() => removeCleaned(home.disk, plan.directory, firstOffset));
      }
    }
    return false;
  } catch (error) {
    if (isCurrent() && has(firstNeeded)) throw error;
    return false;
  }
}

function planPass(log: StoredLog, { assessment, config, settings, random }: PassTerms): PassPlan {
  const { dirtyOffset, endOffset } = assessment;
  const { disk, clock } = log.home;
  const { deleteRetentionMs } = config;
  return log.use(({ segments, producers }) => {
    const lastClean = segments[segmentIndexOf(segments, dirtyOffset) - 1];
    const lastBatches = [...producers.known].map(
      ([id, { epoch, batches }]) => [id, { epoch, lastOffset: batches.at(-1)?.lastOffset }] as const,
    );
    return {
      directory: log.path,
      baseOffsets: segments.map(({ baseOffset }) => baseOffset),
      dirtyOffset,
      endOffset,
      wallMs: clock.wallMs(),
      deleteRetentionMs,
      oldFormatHorizonMs: lastClean ? disk.stat(lastClean.path).modifiedMs - deleteRetentionMs : -Infinity,
      producers: new Map(lastBatches),
      keyMapBytes: settings.keyMapBytes,
      maxBytesPerSecond: settings.cleanerBytesPerSecond,
      seed: random.bytes(4).readInt32BE(),
    };
  });
}

/** The segments from `from` on, and starting below `limitOffset`, that become one. Never the active one. */
function nextRun(
  segments: readonly DataSegment[],
  from: bigint,
  limitOffset: bigint,
  { segmentBytes }: LogConfig,
): { readonly baseOffsets: readonly bigint[]; readonly endOffset: bigint } {
  const baseOffsets: bigint[] = [];
  let endOffset = from;
  let roomBytes = Math.min(segmentBytes, MAX_MERGED_BYTES);
  for (let index = segmentIndexOf(segments, from); baseOffsets.length < MAX_SEGMENTS_MERGED; index++) {
    const [segment, next] = [segments[index], segments[index + 1]];
    if (!segment || !next || segment.baseOffset >= limitOffset) break;
    const [firstOffset] = baseOffsets;
    roomBytes -= segment.sizeBytes;
    if (firstOffset !== undefined && (roomBytes < 0 || next.baseOffset - firstOffset > MAX_INT32)) break;
    baseOffsets.push(segment.baseOffset);
    endOffset = next.baseOffset;
  }
  return { baseOffsets, endOffset };
}
