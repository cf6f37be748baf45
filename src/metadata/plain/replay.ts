// Replays plain records from their bytes.
import type { Uuid } from "../../base/uuid.ts";
import type { TopicDelta } from "../delta.ts";
import { directoryNumberAt } from "../directories.ts";
import { int32At, isUuidAt, packedUuidAt, UUID_BYTES } from "../packed-uuid.ts";
import {
  COUNTS,
  cell,
  countsOf,
  FIXED_CELLS,
  isRecoveringIn,
  LEADER,
  LEADER_EPOCH,
  PAGE_ROWS,
  PARTITION_EPOCH,
  replicaCountIn,
  rowCountOf,
  rowStart,
} from "../partition-page.ts";
import type { PartitionTable } from "../partition-table.ts";
import { FRAME_VERSION, LEADER_UNCHANGED } from "../records.ts";
import { AT, CHANGE, ISR_TAG, LEADER_TAG, MAX_WIDTH, PARTITION, partitionBytes } from "./layout.ts";

/** The page that a run is being applied to. */
const scratch = new Int32Array(rowStart(MAX_WIDTH, PAGE_ROWS));

/** Undefined unless the value is a partition or a change to one. */
export function topicIdIn(value: Buffer): Uuid | undefined {
  return isAboutPartition(value) ? value.toString("base64url", AT.topicId, AT.body) : undefined;
}

/**
 * Applies the plain records from `first` on, for as long as they fall in one page of the target's table.
 * Returns the place of the first value that it did not take. `values[first]` must name the target's topic.
 */
export function replayPlainRun(
  target: { partitions: PartitionTable },
  delta: TopicDelta,
  values: readonly Buffer[],
  first: number,
): number {
  const head = values[first] as Buffer;
  const headIndex = int32At(head, AT.index);
  if (headIndex < 0 || headIndex > target.partitions.size) return first;
  const stored = target.partitions.pageOf(headIndex);
  const width = stored ? cell(stored, 0) : lengthAt(head, AT.body);
  if (width < 1 || width > MAX_WIDTH) return first;
  if (stored) scratch.set(stored);
  else scratch[0] = width;

  const topicId = packedUuidAt(head, AT.topicId);
  const firstIndex = headIndex - (headIndex % PAGE_ROWS);
  let rows = stored ? rowCountOf(stored) : 0;
  let next = first;
  for (; next < values.length; next++) {
    const value = values[next] as Buffer;
    if (!isAboutPartition(value) || !isUuidAt(value, AT.topicId, topicId)) break;
    const row = int32At(value, AT.index) - firstIndex;
    if (value[AT.type] === CHANGE) {
      if (row < 0 || row >= rows || !takeChange(value, width, rowStart(width, row))) break;
    } else {
      if (row !== rows || row === PAGE_ROWS || !takePartition(value, width, rowStart(width, row))) break;
      rows++;
      delta.replicasTouched = true;
    }
    delta.partitions.add(firstIndex + row);
  }
  if (next > first) target.partitions = target.partitions.withPage(headIndex, scratch.slice(0, rowStart(width, rows)));
  return next;
}

function isAboutPartition(value: Buffer): boolean {
  if (value.length <= AT.body || value[0] !== FRAME_VERSION || (value[AT.version] as number) > 1) return false;
  return value[AT.type] === PARTITION || value[AT.type] === CHANGE;
}

/** Of a compact array. Negative if it is null or past the end, and above MAX_WIDTH if it takes a second byte. */
function lengthAt(value: Buffer, at: number): number {
  return (value[at] ?? 0) - 1;
}

function copyIds(value: Buffer, at: number, count: number, toCell: number): void {
  for (let slot = 0; slot < count; slot++) scratch[toCell + slot] = int32At(value, at + 4 * slot);
}

function takePartition(value: Buffer, width: number, start: number): boolean {
  const version = value[AT.version] as number;
  const replicaCount = lengthAt(value, AT.body);
  const isrAt = AT.body + 1 + 4 * replicaCount;
  const isrCount = lengthAt(value, isrAt);
  const movesAt = isrAt + 1 + 4 * isrCount;
  const directoriesAt = movesAt + 14;
  const isPlain =
    replicaCount >= 0 &&
    isrCount >= 0 &&
    Math.max(replicaCount, isrCount) <= width &&
    value.length === partitionBytes(replicaCount, isrCount, version) &&
    lengthAt(value, movesAt) === 0 &&
    lengthAt(value, movesAt + 1) === 0 &&
    (version === 0 || lengthAt(value, directoriesAt) === replicaCount) &&
    value[value.length - 1] === 0;
  if (!isPlain) return false;

  const lists = start + FIXED_CELLS;
  scratch[start + LEADER] = int32At(value, movesAt + 2);
  scratch[start + LEADER_EPOCH] = int32At(value, movesAt + 6);
  scratch[start + PARTITION_EPOCH] = int32At(value, movesAt + 10);
  scratch[start + COUNTS] = countsOf(replicaCount, isrCount, false);
  copyIds(value, AT.body + 1, replicaCount, lists);
  for (let slot = 0; slot < width; slot++) {
    const isNamed = version > 0 && slot < replicaCount;
    scratch[lists + width + slot] = isNamed ? directoryNumberAt(value, directoriesAt + 1 + UUID_BYTES * slot) : 0;
  }
  copyIds(value, isrAt + 1, isrCount, lists + 2 * width);
  return true;
}

/** The body is only tagged fields: their count, then each one's tag, size and value. */
function takeChange(value: Buffer, width: number, start: number): boolean {
  const isrAt = AT.body + 3;
  const hasIsr = value[AT.body + 1] === ISR_TAG;
  const isrCount = hasIsr ? lengthAt(value, isrAt) : 0;
  if (hasIsr && (isrCount < 0 || isrCount > width || value[isrAt - 1] !== 1 + 4 * isrCount)) return false;
  const leaderTagAt = hasIsr ? isrAt + 1 + 4 * isrCount : AT.body + 1;
  const hasLeader = value[leaderTagAt] === LEADER_TAG && value[leaderTagAt + 1] === 4;
  if (value[AT.body] !== Number(hasIsr) + Number(hasLeader)) return false;
  if (value.length !== leaderTagAt + (hasLeader ? 6 : 0)) return false;

  if (hasIsr) {
    const counts = cell(scratch, start + COUNTS);
    scratch[start + COUNTS] = countsOf(replicaCountIn(counts), isrCount, isRecoveringIn(counts));
    copyIds(value, isrAt + 1, isrCount, start + FIXED_CELLS + 2 * width);
  }
  const leader = hasLeader ? int32At(value, leaderTagAt + 2) : LEADER_UNCHANGED;
  if (leader !== LEADER_UNCHANGED) {
    scratch[start + LEADER] = leader;
    scratch[start + LEADER_EPOCH] = cell(scratch, start + LEADER_EPOCH) + 1;
  }
  scratch[start + PARTITION_EPOCH] = cell(scratch, start + PARTITION_EPOCH) + 1;
  return true;
}
