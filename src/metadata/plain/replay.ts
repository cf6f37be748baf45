// Replays plain records from their bytes.

import type { Uuid } from "../../base/uuid.ts";
import type { Values } from "../../raft/values.ts";
import type { TopicDelta } from "../delta.ts";
import { directoryNumberAt } from "../directories.ts";
import { isUuidAt, packedUuidAt, UUID_BYTES } from "../packed-uuid.ts";
import {
  COUNTS,
  cell,
  countsOf,
  FIXED_CELLS,
  isRecoveringIn,
  LEADER,
  LEADER_EPOCH,
  OpenPage,
  PAGE_ROWS,
  PARTITION_EPOCH,
  replicaCountIn,
  rowCountOf,
  rowStart,
} from "../partition-page.ts";
import type { PartitionTable } from "../partition-table.ts";
import { FRAME_VERSION, LEADER_UNCHANGED, type RecordOf } from "../records.ts";
import {
  AT,
  CHANGE,
  ISR_TAG,
  LAST_ASCII_CODE,
  LEADER_TAG,
  MAX_NAME_LENGTH,
  MAX_WIDTH,
  PARTITION,
  partitionBytes,
  TOPIC,
} from "./layout.ts";

/** The page that a run is being applied to. */
const open = new OpenPage(MAX_WIDTH, PAGE_ROWS);
const scratch = open.cells;

/** Undefined unless the value is a plain topic: its name, its id, and a count of no tagged fields. */
export function plainTopicIn(values: Values, index: number): RecordOf<"Topic"> | undefined {
  const { bytes } = values;
  const at = values.startOf(index);
  if (bytes[at] !== FRAME_VERSION || bytes[at + AT.type] !== TOPIC || bytes[at + AT.version] !== 0) return undefined;
  const nameAt = at + AT.version + 2;
  const nameLength = lengthAt(bytes, nameAt - 1);
  const idAt = nameAt + nameLength;
  const tagsAt = idAt + UUID_BYTES;
  if (nameLength < 0 || nameLength > MAX_NAME_LENGTH || values.endOf(index) !== tagsAt + 1 || bytes[tagsAt] !== 0) {
    return undefined;
  }
  for (let place = nameAt; place < idAt; place++) if ((bytes[place] as number) > LAST_ASCII_CODE) return undefined;
  return {
    type: "Topic",
    name: bytes.toString("latin1", nameAt, idAt),
    topicId: bytes.toString("base64url", idAt, tagsAt),
  };
}

/** Undefined unless the value is a partition or a change to one. */
export function topicIdIn(values: Values, index: number): Uuid | undefined {
  const at = values.startOf(index);
  return isAboutPartition(values, index)
    ? values.bytes.toString("base64url", at + AT.topicId, at + AT.body)
    : undefined;
}

/** The value is about a partition, of the topic whose plain record comes just before it. */
export function followsItsTopic(values: Values, index: number): boolean {
  if (index >= values.length || !isAboutPartition(values, index)) return false;
  const { view } = values;
  const topicId = packedUuidAt(view, values.endOf(index - 1) - 1 - UUID_BYTES);
  return isUuidAt(view, values.startOf(index) + AT.topicId, topicId);
}

/**
 * Applies the plain records from `first` on, for as long as they fall in one page of the target's table.
 * Returns the place of the first value that it did not take. The value at `first` must name the target's topic.
 */
export function replayPlainRun(
  target: { partitions: PartitionTable },
  delta: TopicDelta,
  values: Values,
  first: number,
): number {
  const { bytes, view } = values;
  const headAt = values.startOf(first);
  const headIndex = view.getInt32(headAt + AT.index);
  if (headIndex < 0 || headIndex > target.partitions.size) return first;
  const stored = target.partitions.pageOf(headIndex);
  const width = stored ? cell(stored, 0) : lengthAt(bytes, headAt + AT.body);
  if (width < 1 || width > MAX_WIDTH) return first;
  if (stored) open.load(stored);
  else scratch[0] = width;

  const topicId = packedUuidAt(view, headAt + AT.topicId);
  const firstIndex = headIndex - (headIndex % PAGE_ROWS);
  let rows = stored ? rowCountOf(stored) : 0;
  let next = first;
  for (; next < values.length; next++) {
    const at = values.startOf(next);
    if (!isAboutPartition(values, next) || !isUuidAt(view, at + AT.topicId, topicId)) break;
    const row = view.getInt32(at + AT.index) - firstIndex;
    if (bytes[at + AT.type] === CHANGE) {
      if (row < 0 || row >= rows || !takeChange(values, next, width, rowStart(width, row))) break;
    } else {
      if (row !== rows || row === PAGE_ROWS || !takePartition(values, next, width, rowStart(width, row))) break;
      rows++;
      delta.replicasTouched = true;
    }
    delta.partitions.add(firstIndex + row);
  }
  if (next > first) target.partitions = target.partitions.withPage(headIndex, open.seal(rows));
  return next;
}

function isAboutPartition(values: Values, index: number): boolean {
  const { bytes } = values;
  const at = values.startOf(index);
  if (values.endOf(index) <= at + AT.body || bytes[at] !== FRAME_VERSION) return false;
  return (
    (bytes[at + AT.version] as number) <= 1 && (bytes[at + AT.type] === PARTITION || bytes[at + AT.type] === CHANGE)
  );
}

/**
 * Of a compact array. Negative if it is null, and above MAX_WIDTH if it takes a second byte. It may have been read from
 * past the value's end, and then the value's own length does not add up.
 */
function lengthAt(bytes: Buffer, at: number): number {
  return (bytes[at] ?? 0) - 1;
}

function copyIds(view: DataView, at: number, count: number, toCell: number): void {
  for (let slot = 0; slot < count; slot++) scratch[toCell + slot] = view.getInt32(at + 4 * slot);
}

function takePartition(values: Values, index: number, width: number, start: number): boolean {
  const { bytes, view } = values;
  const at = values.startOf(index);
  const end = values.endOf(index);
  const version = bytes[at + AT.version] as number;
  const replicaCount = lengthAt(bytes, at + AT.body);
  const isrAt = at + AT.body + 1 + 4 * replicaCount;
  const isrCount = lengthAt(bytes, isrAt);
  const movesAt = isrAt + 1 + 4 * isrCount;
  const directoriesAt = movesAt + 14;
  const isPlain =
    replicaCount >= 0 &&
    isrCount >= 0 &&
    Math.max(replicaCount, isrCount) <= width &&
    end - at === partitionBytes(replicaCount, isrCount, version) &&
    lengthAt(bytes, movesAt) === 0 &&
    lengthAt(bytes, movesAt + 1) === 0 &&
    (version === 0 || lengthAt(bytes, directoriesAt) === replicaCount) &&
    bytes[end - 1] === 0;
  if (!isPlain) return false;

  const lists = start + FIXED_CELLS;
  scratch[start + LEADER] = view.getInt32(movesAt + 2);
  scratch[start + LEADER_EPOCH] = view.getInt32(movesAt + 6);
  scratch[start + PARTITION_EPOCH] = view.getInt32(movesAt + 10);
  scratch[start + COUNTS] = countsOf(replicaCount, isrCount, false);
  copyIds(view, at + AT.body + 1, replicaCount, lists);
  for (let slot = 0; slot < width; slot++) {
    const isNamed = version > 0 && slot < replicaCount;
    scratch[lists + width + slot] = isNamed ? directoryNumberAt(values, directoriesAt + 1 + UUID_BYTES * slot) : 0;
  }
  copyIds(view, isrAt + 1, isrCount, lists + 2 * width);
  return true;
}

/** The body is only tagged fields: their count, then each one's tag, size and value. */
function takeChange(values: Values, index: number, width: number, start: number): boolean {
  const { bytes, view } = values;
  const bodyAt = values.startOf(index) + AT.body;
  const end = values.endOf(index);
  const isrAt = bodyAt + 3;
  const hasIsr = bodyAt + 1 < end && bytes[bodyAt + 1] === ISR_TAG;
  const isrCount = hasIsr ? lengthAt(bytes, isrAt) : 0;
  if (hasIsr && (isrCount < 0 || isrCount > width || bytes[isrAt - 1] !== 1 + 4 * isrCount)) return false;
  const leaderTagAt = hasIsr ? isrAt + 1 + 4 * isrCount : bodyAt + 1;
  const hasLeader = leaderTagAt < end && bytes[leaderTagAt] === LEADER_TAG && bytes[leaderTagAt + 1] === 4;
  if (bytes[bodyAt] !== Number(hasIsr) + Number(hasLeader)) return false;
  if (end !== leaderTagAt + (hasLeader ? 6 : 0)) return false;

  if (hasIsr) {
    const counts = scratch[start + COUNTS] as number;
    scratch[start + COUNTS] = countsOf(replicaCountIn(counts), isrCount, isRecoveringIn(counts));
    copyIds(view, isrAt + 1, isrCount, start + FIXED_CELLS + 2 * width);
  }
  const leader = hasLeader ? view.getInt32(leaderTagAt + 2) : LEADER_UNCHANGED;
  if (leader !== LEADER_UNCHANGED) {
    scratch[start + LEADER] = leader;
    scratch[start + LEADER_EPOCH] = (scratch[start + LEADER_EPOCH] as number) + 1;
  }
  scratch[start + PARTITION_EPOCH] = (scratch[start + PARTITION_EPOCH] as number) + 1;
  return true;
}
