// Record batches of magic 2, as they lie in a segment and travel in a fetch.

import { crc32c } from "@node-rs/crc32";
import { readInt64, writeInt64 } from "./int64.ts";
import { DecodeError, Reader } from "./reader.ts";
import { Writer } from "./writer.ts";

export const BATCH_HEADER_BYTES = 61;

/** Where each header field starts. The checksum covers everything from the attributes on. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;
export const ATTRIBUTE = {
  codec: 0x07,
  logAppendTime: 0x08,
  transactional: 0x10,
  control: 0x20,
  deleteHorizon: 0x40,
} as const;
const MAGIC = 2;

export interface BatchHeader {
  readonly baseOffset: bigint;
  /** Exclusive. */
  readonly endOffset: bigint;
  readonly leaderEpoch: number;
  readonly maxTimestampMs: bigint;
  readonly isControl: boolean;
  readonly sizeBytes: number;
}

export interface Batch extends BatchHeader {
  readonly bytes: Buffer;
}

export interface BatchRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
}

/** The buffer must hold `BATCH_HEADER_BYTES` from the position. The checksum is not checked. */
export function readBatchHeader(buffer: Buffer, position = 0): BatchHeader {
  const magic = buffer.readInt8(position + AT.magic);
  if (magic !== MAGIC) throw new DecodeError(`a batch has magic ${magic}, not ${MAGIC}`);
  const sizeBytes = AT.leaderEpoch + buffer.readInt32BE(position + AT.length);
  const lastOffsetDelta = buffer.readInt32BE(position + AT.lastOffsetDelta);
  if (sizeBytes < BATCH_HEADER_BYTES || lastOffsetDelta < 0) throw new DecodeError("a batch has an impossible size");
  const baseOffset = readInt64(buffer, position + AT.baseOffset);
  return {
    baseOffset,
    endOffset: baseOffset + BigInt(lastOffsetDelta + 1),
    leaderEpoch: buffer.readInt32BE(position + AT.leaderEpoch),
    maxTimestampMs: readInt64(buffer, position + AT.maxTimestamp),
    isControl: (buffer.readInt16BE(position + AT.attributes) & ATTRIBUTE.control) !== 0,
    sizeBytes,
  };
}

/** Field by field, since a spread would give every batch a hidden class of its own. */
export function batchOf(header: BatchHeader, bytes: Buffer): Batch {
  const { baseOffset, endOffset, leaderEpoch, maxTimestampMs, isControl, sizeBytes } = header;
  return { baseOffset, endOffset, leaderEpoch, maxTimestampMs, isControl, sizeBytes, bytes };
}

/** Each whole batch, with its checksum checked. A partial one at the end, which a fetch may carry, is left out. */
export function* batchesIn(buffer: Buffer): Generator<Batch> {
  for (let position = 0; buffer.length - position >= BATCH_HEADER_BYTES; ) {
    const header = readBatchHeader(buffer, position);
    if (header.sizeBytes > buffer.length - position) return;
    const bytes = buffer.subarray(position, position + header.sizeBytes);
    if (crc32c(bytes.subarray(AT.attributes)) !== bytes.readUInt32BE(AT.crc)) {
      throw new DecodeError("a batch fails its checksum");
    }
    yield batchOf(header, bytes);
    position += header.sizeBytes;
  }
}

/** Gives an encoded batch its place in a log. It changes the bytes, but not their checksum. */
export function placeBatch(bytes: Buffer, baseOffset: bigint, leaderEpoch: number): Batch {
  writeInt64(bytes, baseOffset, AT.baseOffset);
  bytes.writeInt32BE(leaderEpoch, AT.leaderEpoch);
  return batchOf(readBatchHeader(bytes), bytes);
}

/** Uncompressed, with one timestamp, no producer and no record headers: the only kind that Kafka's Raft reader takes. */
export function encodeBatch(records: readonly BatchRecord[], timestampMs: bigint, isControl = false): Buffer {
  const payloadBytes = records.reduce((sum, { key, value }) => sum + (key?.length ?? 0) + (value?.length ?? 0), 0);
  const writer = new Writer(BATCH_HEADER_BYTES + payloadBytes + records.length * 16);
  writer.int64(0n);
  writer.int32(0);
  writer.int32(-1);
  writer.int8(MAGIC);
  writer.int32(0);
  writer.int16(isControl ? ATTRIBUTE.control : 0);
  writer.int32(records.length - 1);
  writer.int64(timestampMs);
  writer.int64(timestampMs);
  // No producer id, producer epoch or base sequence.
  writer.int64(-1n);
  writer.int16(-1);
  writer.int32(-1);
  writer.int32(records.length);
  records.forEach(({ key, value }, offsetDelta) => {
    // The attributes, the timestamp delta and the header count take one zero byte each.
    writer.varint(3 + varintBytes(offsetDelta) + fieldBytes(key) + fieldBytes(value));
    writer.int16(0);
    writer.varint(offsetDelta);
    writeField(writer, key);
    writeField(writer, value);
    writer.int8(0);
  });
  return sealBatch(writer.finish());
}

/** Sets the length and the checksum to match the rest. */
export function sealBatch(bytes: Buffer): Buffer {
  bytes.writeInt32BE(bytes.length - AT.leaderEpoch, AT.length);
  bytes.writeUInt32BE(crc32c(bytes.subarray(AT.attributes)), AT.crc);
  return bytes;
}

/** The keys and values of an uncompressed batch. They share its memory. */
export function recordsOf({ bytes }: Batch): BatchRecord[] {
  if (bytes.readInt16BE(AT.attributes) & ATTRIBUTE.codec) throw new DecodeError("a batch is compressed");
  const reader = new Reader(bytes, BATCH_HEADER_BYTES);
  const records: BatchRecord[] = [];
  for (let count = reader.checkCount(bytes.readInt32BE(AT.recordCount)); count > 0; count--) {
    const record = new Reader(bytes, reader.skip(reader.varint()), reader.position);
    record.skip(1);
    // The timestamp delta may be too wide for a varint, and is not needed.
    while (record.int8() < 0);
    record.varint();
    records.push({ key: readField(record), value: readField(record) });
  }
  reader.expectPosition(bytes.length);
  return records;
}

function varintBytes(nonNegative: number): number {
  return Math.ceil((33 - Math.clz32(nonNegative)) / 7);
}

function fieldBytes(field: Buffer | null): number {
  return field ? varintBytes(field.length) + field.length : 1;
}

function writeField(writer: Writer, field: Buffer | null): void {
  writer.varint(field ? field.length : -1);
  if (field) writer.raw(field);
}

function readField(reader: Reader): Buffer | null {
  const length = reader.varint();
  return length < 0 ? null : reader.raw(length);
}
