// Encodes plain records: those of a decision, and those of a snapshot straight from a page.

import type { Uuid } from "../../base/uuid.ts";
import { Values } from "../../raft/values.ts";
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
  OpenPage,
  PAGE_ROWS,
  PARTITION_EPOCH,
  type Page,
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

const MAX_VALUE_BYTES = partitionBytes(MAX_WIDTH, MAX_WIDTH, 1);
/** Enough for a usual slice of a decision. */
const SCRATCH_BYTES = 1024 * 1024;
const NOT_PLAIN = -1;

/** A page of one row, through which a record is encoded. */
const staged = new OpenPage(MAX_WIDTH, 1).cells;

const scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

/** Gives the bytes that `encodeRecords` does. They are good only until the next call. */
export function encodeValues(records: readonly MetadataRecord[], metadataLevel: number): Values {
  const partitionVersion = versionAt(RECORD_TYPES.Partition, metadataLevel);
  const changeVersion = versionAt(RECORD_TYPES.PartitionChange, metadataLevel);
  const bounds: number[] = [];
  let bytes = scratch;
  let view = new DataView(bytes.buffer);
  let start = 0;
  const reserve = (addedBytes: number): void => {
    if (start + addedBytes <= bytes.length) return;
    bytes = Buffer.concat([bytes], 2 * (start + addedBytes));
    view = new DataView(bytes.buffer, bytes.byteOffset);
  };
  let last: { readonly id: Uuid; readonly packed: PackedUuid } | undefined;
  for (const record of records) {
    let end = NOT_PLAIN;
    if (record.type === "Partition" || record.type === "PartitionChange" || record.type === "Topic") {
      if (last?.id !== record.topicId) last = { id: record.topicId, packed: packUuid(record.topicId) };
      reserve(MAX_VALUE_BYTES);
      if (record.type === "Partition") end = putPartition(view, start, record, last.packed, partitionVersion);
      else if (record.type === "Topic") end = putTopic(view, start, record.name, last.packed);
      else end = putChange(view, start, record, last.packed, changeVersion);
    }
    if (end === NOT_PLAIN) {
      const value = encodeRecords([record], metadataLevel)[0] as Buffer;
      reserve(value.length);
      end = start + value.copy(bytes, start);
    }
    bounds.push(start, end);
    start = end;
  }
  return new Values(bytes.subarray(0, start), bounds);
}

/** Encodes topics, and the rows of their pages as Partition records, each in the memory of the one before. */
export class RowEncoder {
  readonly #version: number;
  readonly #bytes = Buffer.allocUnsafeSlow(MAX_VALUE_BYTES);
  readonly #view = new DataView(this.#bytes.buffer);
  readonly #open = new OpenPage(MAX_WIDTH, PAGE_ROWS);
  #value = this.#bytes;

  constructor(metadataLevel: number) {
    this.#version = versionAt(RECORD_TYPES.Partition, metadataLevel);
  }

  /** Undefined unless the record is plain. */
  encodeTopic(name: string, topicId: PackedUuid): Buffer | undefined {
    const end = putTopic(this.#view, 0, name, topicId);
    return end === NOT_PLAIN ? undefined : this.#bytes.subarray(0, end);
  }

  /** Undefined unless the record is plain. A table's partitions must be asked for in order, from its first. */
  encode(table: PartitionTable, index: number, topicId: PackedUuid): Buffer | undefined {
    const page = table.pageOf(index) as Page;
    if (cell(page, 0) > MAX_WIDTH) return undefined;
    if (index % PAGE_ROWS === 0) this.#open.load(page);
    putHead(this.#view, 0, PARTITION, this.#version, index, topicId);
    const end = putRow(this.#view, AT.body, this.#open.cells, index % PAGE_ROWS, this.#version);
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
  view.setInt8(at++, TOPIC);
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

function putRow(view: DataView, bodyAt: number, cells: Int32Array, row: number, version: number): number {
  const width = cells[0] as number;
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  const counts = cells[start + COUNTS] as number;
  const replicaCount = replicaCountIn(counts);
  if (isRecoveringIn(counts)) return NOT_PLAIN;

  let at = putIds(view, bodyAt, cells, lists, replicaCount);
  at = putIds(view, at, cells, lists + 2 * width, isrCountIn(counts));
  view.setInt8(at++, 1);
  view.setInt8(at++, 1);
  view.setInt32(at, cells[start + LEADER] as number);
  view.setInt32(at + 4, cells[start + LEADER_EPOCH] as number);
  view.setInt32(at + 8, cells[start + PARTITION_EPOCH] as number);
  at += 12;
  if (version > 0) view.setInt8(at++, replicaCount + 1);
  for (let slot = 0; slot < replicaCount; slot++) {
    const place = cells[lists + width + slot] as number;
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

function putIds(view: DataView, at: number, cells: Int32Array, fromCell: number, count: number): number {
  view.setInt8(at, count + 1);
  for (let slot = 0; slot < count; slot++) view.setInt32(at + 1 + 4 * slot, cells[fromCell + slot] as number);
  return at + 1 + 4 * count;
}
