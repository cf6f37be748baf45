// Encodes plain records: those of a decision, and those of a snapshot straight from a page.
import type { Uuid } from "../../base/uuid.ts";
import { directoryNumber, packedDirectory } from "../directories.ts";
import { type PackedUuid, packUuid, putUuid } from "../packed-uuid.ts";
import {
  COUNTS,
  cell,
  countsOf,
  DIRECTORY_MASK,
  FIXED_CELLS,
  isRecoveringIn,
  isrCountIn,
  LEADER,
  LEADER_EPOCH,
  PAGE_ROWS,
  PARTITION_EPOCH,
  replicaCountIn,
  rowStart,
} from "../partition-page.ts";
import type { PartitionTable } from "../partition-table.ts";
import {
  encodeRecords,
  FRAME_VERSION,
  LEADER_UNCHANGED,
  type MetadataRecord,
  RECORD_TYPES,
  type RecordOf,
  versionAt,
} from "../records.ts";
import { AT, CHANGE, ISR_TAG, LEADER_TAG, MAX_WIDTH, PARTITION, partitionBytes } from "./layout.ts";

const MAX_VALUE_BYTES = partitionBytes(MAX_WIDTH, MAX_WIDTH, 1);
const SLAB_BYTES = 64 * 1024;
const NOT_PLAIN = -1;
/** Up to this, the length of a topic's name is a varint of one byte. */
const MAX_NAME_LENGTH = 126;
const LAST_ASCII_CODE = 0x7f;

/** A page of one row, through which a record is encoded. */
const staged = new Int32Array(rowStart(MAX_WIDTH, 1)).fill(MAX_WIDTH, 0, 1);

/** Memory that values are cut from. */
class Slab {
  readonly bytes = Buffer.allocUnsafeSlow(SLAB_BYTES);
  readonly view = new DataView(this.bytes.buffer);
  usedBytes = 0;
}

let slab = new Slab();

/** Gives what `encodeRecords` does. */
export function encodeValues(records: readonly MetadataRecord[], metadataLevel: number): Buffer[] {
  const partitionVersion = versionAt(RECORD_TYPES.Partition, metadataLevel);
  const changeVersion = versionAt(RECORD_TYPES.PartitionChange, metadataLevel);
  let last: { readonly id: Uuid; readonly packed: PackedUuid } | undefined;
  return records.map((record) => {
    if (record.type === "Partition" || record.type === "PartitionChange" || record.type === "Topic") {
      if (last?.id !== record.topicId) last = { id: record.topicId, packed: packUuid(record.topicId) };
      if (slab.usedBytes + MAX_VALUE_BYTES > SLAB_BYTES) slab = new Slab();
      const { bytes, view, usedBytes } = slab;
      let end: number;
      if (record.type === "Partition") end = putPartition(view, usedBytes, record, last.packed, partitionVersion);
      else if (record.type === "Topic") end = putTopic(view, usedBytes, record.name, last.packed);
      else end = putChange(view, usedBytes, record, last.packed, changeVersion);
      if (end !== NOT_PLAIN) {
        slab.usedBytes = end;
        return bytes.subarray(usedBytes, end);
      }
    }
    return encodeRecords([record], metadataLevel)[0] as Buffer;
  });
}

/** Encodes topics, and the rows of their pages as Partition records, each in the memory of the one before. */
export class RowEncoder {
  readonly #version: number;
  readonly #bytes = Buffer.allocUnsafeSlow(MAX_VALUE_BYTES);
  readonly #view = new DataView(this.#bytes.buffer);
  #value = this.#bytes;

  constructor(metadataLevel: number) {
    this.#version = versionAt(RECORD_TYPES.Partition, metadataLevel);
  }

  /** Undefined unless the record is plain. */
  encodeTopic(name: string, topicId: PackedUuid): Buffer | undefined {
    const end = putTopic(this.#view, 0, name, topicId);
    return end === NOT_PLAIN ? undefined : this.#bytes.subarray(0, end);
  }

  /** Undefined unless the record is plain. */
  encode(table: PartitionTable, index: number, topicId: PackedUuid): Buffer | undefined {
    const page = table.pageOf(index) as Int32Array;
    putHead(this.#view, 0, PARTITION, this.#version, index, topicId);
    const end = putRow(this.#view, AT.body, page, index % PAGE_ROWS, this.#version);
    if (end === NOT_PLAIN) return undefined;
    if (end !== this.#value.length) this.#value = this.#bytes.subarray(0, end);
    return this.#value;
  }
}

// Each of these returns the position after what it put, or NOT_PLAIN.

function putTopic(view: DataView, start: number, name: string, topicId: PackedUuid): number {
  if (name.length > MAX_NAME_LENGTH) return NOT_PLAIN;
  let at = start;
  view.setInt8(at++, FRAME_VERSION);
  view.setInt8(at++, RECORD_TYPES.Topic.id);
  view.setInt8(at++, 0);
  view.setInt8(at++, name.length + 1);
  for (let index = 0; index < name.length; index++) {
    const code = name.charCodeAt(index);
    if (code > LAST_ASCII_CODE) return NOT_PLAIN;
    view.setInt8(at++, code);
  }
  at = putUuid(view, at, topicId);
  view.setInt8(at, 0);
  return at + 1;
}

function putRow(view: DataView, bodyAt: number, page: Int32Array, row: number, version: number): number {
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  const counts = cell(page, start + COUNTS);
  const replicaCount = replicaCountIn(counts);
  if (width > MAX_WIDTH || isRecoveringIn(counts)) return NOT_PLAIN;

  let at = putIds(view, bodyAt, page, lists, replicaCount);
  at = putIds(view, at, page, lists + 2 * width, isrCountIn(counts));
  view.setInt8(at++, 1);
  view.setInt8(at++, 1);
  view.setInt32(at, cell(page, start + LEADER));
  view.setInt32(at + 4, cell(page, start + LEADER_EPOCH));
  view.setInt32(at + 8, cell(page, start + PARTITION_EPOCH));
  at += 12;
  if (version > 0) view.setInt8(at++, replicaCount + 1);
  for (let slot = 0; slot < replicaCount; slot++) {
    const place = cell(page, lists + width + slot);
    if (place > (version > 0 ? DIRECTORY_MASK : 0)) return NOT_PLAIN;
    if (version > 0) at = putUuid(view, at, packedDirectory(place));
  }
  view.setInt8(at, 0);
  return at + 1;
}

function putPartition(
  view: DataView,
  at: number,
  record: RecordOf<"Partition">,
  topicId: PackedUuid,
  version: number,
): number {
  const { replicas, directories, isr } = record;
  const isPlain =
    Math.max(replicas.length, isr.length) <= MAX_WIDTH &&
    record.addingReplicas.length + record.removingReplicas.length === 0 &&
    record.leaderRecoveryState === 0 &&
    (version === 0 ? record.lostSlots.length === 0 : directories.length === replicas.length);
  if (!isPlain) return NOT_PLAIN;
  const start = rowStart(MAX_WIDTH, 0);
  const lists = start + FIXED_CELLS;
  staged[start + LEADER] = record.leader;
  staged[start + LEADER_EPOCH] = record.leaderEpoch;
  staged[start + PARTITION_EPOCH] = record.partitionEpoch;
  staged[start + COUNTS] = countsOf(replicas.length, isr.length, false);
  for (let slot = 0; slot < replicas.length; slot++) {
    staged[lists + slot] = replicas[slot] as number;
    staged[lists + MAX_WIDTH + slot] = version === 0 ? 0 : directoryNumber(directories[slot] as Uuid);
  }
  for (let slot = 0; slot < isr.length; slot++) staged[lists + 2 * MAX_WIDTH + slot] = isr[slot] as number;
  return putRow(view, putHead(view, at, PARTITION, version, record.partitionId, topicId), staged, 0, version);
}

function putChange(
  view: DataView,
  start: number,
  record: RecordOf<"PartitionChange">,
  topicId: PackedUuid,
  version: number,
): number {
  const { isr, leader, replicas, addingReplicas, removingReplicas, directories, lostSlots } = record;
  const saysMore = replicas ?? addingReplicas ?? removingReplicas ?? directories ?? lostSlots;
  if (saysMore || record.leaderRecoveryState !== -1 || (isr && isr.length > MAX_WIDTH)) return NOT_PLAIN;
  const namesLeader = leader !== LEADER_UNCHANGED;
  let at = putHead(view, start, CHANGE, version, record.partitionId, topicId);
  view.setInt8(at++, Number(isr !== null) + Number(namesLeader));
  if (isr) {
    view.setInt8(at++, ISR_TAG);
    view.setInt8(at++, 1 + 4 * isr.length);
    view.setInt8(at++, 1 + isr.length);
    for (let slot = 0; slot < isr.length; slot++, at += 4) view.setInt32(at, isr[slot] as number);
  }
  if (!namesLeader) return at;
  view.setInt8(at++, LEADER_TAG);
  view.setInt8(at++, 4);
  view.setInt32(at, leader);
  return at + 4;
}

function putHead(view: DataView, at: number, type: number, version: number, index: number, id: PackedUuid): number {
  view.setInt8(at, FRAME_VERSION);
  view.setInt8(at + AT.type, type);
  view.setInt8(at + AT.version, version);
  view.setInt32(at + AT.index, index);
  return putUuid(view, at + AT.topicId, id);
}

function putIds(view: DataView, at: number, page: Int32Array, fromCell: number, count: number): number {
  view.setInt8(at, count + 1);
  for (let slot = 0; slot < count; slot++) view.setInt32(at + 1 + 4 * slot, cell(page, fromCell + slot));
  return at + 1 + 4 * count;
}
