// Takes records out of a log entry of any format. Those that stay keep their offsets, timestamps and headers.

import { larger } from "../base/bigint.ts";
import { compress, decompress } from "./compression.ts";
import { entriesIn, MESSAGE_AT, magicOf, sealMessage } from "./log-entry.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, type Batch, sealBatch } from "./record-batch.ts";
import { RecordCursor } from "./record-cursor.ts";
import { codecOf, type LogRecord, readMessage, recordBytesOf, recordsIn } from "./records.ts";
import { Writer } from "./writer.ts";

export type RecordTest = (record: Omit<LogRecord, "timestampMs">) => boolean;

/** The time from which the batch's tombstones, or its marker, may be dropped. The first compaction sets it. */
export function deleteHorizonOf(entry: Buffer): bigint | undefined {
  const hasHorizon = magicOf(entry) > 1 && entry.readInt16BE(AT.attributes) & ATTRIBUTE.deleteHorizon;
  return hasHorizon ? entry.readBigInt64BE(AT.baseTimestamp) : undefined;
}

/** The entry's own bytes if every record stays, and undefined if none does. Throws DecodeError. */
export function thinEntry(entry: Batch, keeps: RecordTest): Buffer | undefined {
  return magicOf(entry.bytes) > 1 ? thinBatch(entry, keeps) : thinMessage(entry, keeps);
}

/** A v2 batch without its records. It still shows its offsets, and its producer's epoch and sequence. */
export function emptied(batch: Buffer): Buffer {
  if (batch.length === BATCH_HEADER_BYTES) return batch;
  const header = headerOf(batch);
  const attributes = header.readInt16BE(AT.attributes) & ~(ATTRIBUTE.codec | ATTRIBUTE.deleteHorizon);
  header.writeInt16BE(attributes, AT.attributes);
  header.writeBigInt64BE(-1n, AT.baseTimestamp);
  header.writeInt32BE(0, AT.recordCount);
  return sealBatch(header);
}

/** The horizon takes the place of a v2 batch's base timestamp, so every record's delta changes. */
export function withDeleteHorizon(batch: Buffer, horizonMs: bigint): Buffer {
  const shiftMs = batch.readBigInt64BE(AT.baseTimestamp) - horizonMs;
  const recordBytes = recordBytesOf(batch);
  const cursor = new RecordCursor(recordBytes);
  const records = new Writer(recordBytes.length);
  for (let count = batch.readInt32BE(AT.recordCount); count > 0; count--) {
    cursor.next();
    const delta = varlongOf(BigInt.asIntN(64, cursor.exactTimestampDeltaMs() + shiftMs));
    const rest = cursor.bytesAfterTimestamp();
    records.varint(1 + delta.length + rest.length);
    records.int8(0);
    records.raw(delta);
    records.raw(rest);
  }
  const header = headerOf(batch);
  header.writeInt16BE(header.readInt16BE(AT.attributes) | ATTRIBUTE.deleteHorizon, AT.attributes);
  header.writeBigInt64BE(horizonMs, AT.baseTimestamp);
  return assemble(header, records.finish());
}

function thinBatch({ bytes, baseOffset }: Batch, keeps: RecordTest): Buffer | undefined {
  const count = bytes.readInt32BE(AT.recordCount);
  if (count === 0) return undefined;
  const baseTimestampMs = bytes.readBigInt64BE(AT.baseTimestamp);
  const cursor = new RecordCursor(recordBytesOf(bytes));
  const kept: Buffer[] = [];
  let maxTimestampMs = -1n;
  for (let index = 0; index < count; index++) {
    cursor.next();
    if (!keeps({ offset: baseOffset + BigInt(cursor.offsetDelta), key: cursor.key(), value: cursor.value() })) continue;
    kept.push(cursor.bytes());
    maxTimestampMs = larger(maxTimestampMs, BigInt.asIntN(64, baseTimestampMs + cursor.exactTimestampDeltaMs()));
  }
  cursor.expectEnd();
  if (kept.length === count) return bytes;
  if (kept.length === 0) return undefined;
  // The last offset stays, since the producer's last sequence is reckoned from it.
  const header = headerOf(bytes);
  header.writeInt32BE(kept.length, AT.recordCount);
  const isLogAppendTime = header.readInt16BE(AT.attributes) & ATTRIBUTE.logAppendTime;
  if (!isLogAppendTime) header.writeBigInt64BE(maxTimestampMs, AT.maxTimestamp);
  return assemble(header, Buffer.concat(kept));
}

/** Inner offsets are absolute in v0, and in v1 count back from the wrapper's, so the inner messages need no change. */
function thinMessage(entry: Batch, keeps: RecordTest): Buffer | undefined {
  const { bytes } = entry;
  const records = [...recordsIn(entry)];
  const stays = records.map(keeps);
  const kept = records.filter((_, index) => stays[index]);
  const last = kept.at(-1);
  if (!last) return undefined;
  const wrapped = readMessage(entry).value;
  if (kept.length === records.length || !wrapped) return bytes;

  const [codec, magic] = [codecOf(bytes), magicOf(bytes)];
  const inner = [...entriesIn(decompress(codec, wrapped, magic))].filter((_, index) => stays[index]);
  const value = compress(codec, Buffer.concat(inner.map((message) => message.bytes)));
  const wrapper = new Writer();
  wrapper.int64(last.offset);
  wrapper.raw(bytes.subarray(AT.length, MESSAGE_AT.timestamp));
  if (magic === 1) wrapper.int64(kept.reduce((newest, { timestampMs }) => larger(newest, timestampMs), -1n));
  wrapper.int32(-1);
  wrapper.int32(value.length);
  wrapper.raw(value);
  return sealMessage(wrapper.finish());
}

function headerOf(batch: Buffer): Buffer {
  return Buffer.from(batch.subarray(0, BATCH_HEADER_BYTES));
}

function assemble(header: Buffer, recordBytes: Buffer): Buffer {
  return sealBatch(Buffer.concat([header, compress(codecOf(header), recordBytes)]));
}

function varlongOf(value: bigint): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, (value << 1n) ^ (value >> 63n));
  for (; rest > 0x7fn; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Buffer.from([...bytes, Number(rest)]);
}
