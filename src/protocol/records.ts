// The records inside a log entry of any format, compressed or not.

import { CODECS, type Codec, decompress } from "./compression.ts";
import { readInt64 } from "./int64.ts";
import { entriesIn, MESSAGE_AT, magicOf } from "./log-entry.ts";
import { DecodeError, Reader } from "./reader.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, type Batch, type BatchRecord } from "./record-batch.ts";
import { RecordCursor } from "./record-cursor.ts";

export interface LogRecord extends BatchRecord {
  readonly offset: bigint;
  /** -1 if it has none. */
  readonly timestampMs: bigint;
}

export interface BatchProducer {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly isTransactional: boolean;
}

/** Undefined unless an idempotent or transactional producer, or a coordinator on behalf of one, wrote the entry. */
export function producerOf(entry: Buffer): BatchProducer | undefined {
  if (magicOf(entry) < 2 || entry.readInt8(AT.producerId) < 0) return undefined;
  return {
    producerId: readInt64(entry, AT.producerId),
    producerEpoch: entry.readInt16BE(AT.producerEpoch),
    baseSequence: entry.readInt32BE(AT.baseSequence),
    isTransactional: (attributesOf(entry) & ATTRIBUTE.transactional) !== 0,
  };
}

/** What a control batch says of its producer's transaction. Undefined if it is no marker, or compaction emptied it. */
export function markerOf(batch: Batch): { readonly isCommit: boolean; readonly coordinatorEpoch: number } | undefined {
  if (!batch.isControl) return undefined;
  const [record] = recordsIn(batch);
  const type = record?.key?.length === 4 ? record.key.readInt16BE(2) : undefined;
  if (!record?.value || record.value.length < 6 || (type !== 0 && type !== 1)) return undefined;
  return { isCommit: type === 1, coordinatorEpoch: record.value.readInt32BE(2) };
}

export function codecOf(entry: Buffer): Codec {
  const codec = CODECS[attributesOf(entry) & ATTRIBUTE.codec];
  if (!codec) throw new DecodeError("a batch names an unknown codec");
  return codec;
}

export function isCompressed(entry: Buffer): boolean {
  return (attributesOf(entry) & ATTRIBUTE.codec) !== 0;
}

/** The records of a v2 batch, decompressed. */
export function recordBytesOf(batch: Buffer): Buffer {
  return decompress(codecOf(batch), batch.subarray(BATCH_HEADER_BYTES), 2);
}

/** The records of one of `entriesIn`, control records included. They may share its memory. Throws DecodeError. */
export function* recordsIn(entry: Batch): Generator<LogRecord> {
  const { bytes, baseOffset, maxTimestampMs } = entry;
  if (magicOf(bytes) < 2) return yield* messagesIn(entry);
  const count = bytes.readInt32BE(AT.recordCount);
  if (count === 0) return;
  const isLogAppendTime = (attributesOf(bytes) & ATTRIBUTE.logAppendTime) !== 0;
  const baseTimestampMs = readInt64(bytes, AT.baseTimestamp);
  const cursor = new RecordCursor(recordBytesOf(bytes));
  for (let index = 0; index < count; index++) {
    cursor.next();
    yield {
      offset: baseOffset + BigInt(cursor.offsetDelta),
      timestampMs: isLogAppendTime
        ? maxTimestampMs
        : BigInt.asIntN(64, baseTimestampMs + cursor.exactTimestampDeltaMs()),
      key: cursor.key(),
      value: cursor.value(),
    };
  }
  cursor.expectEnd();
}

function attributesOf(entry: Buffer): number {
  return magicOf(entry) < 2 ? entry.readUInt8(MESSAGE_AT.attributes) : entry.readInt16BE(AT.attributes);
}

/** A compressed message's value is a run of messages, whose offsets are absolute in v0 and relative in v1. */
function messagesIn(entry: Batch): LogRecord[] {
  const outer = readMessage(entry);
  const codec = codecOf(entry.bytes);
  if (codec === "none") return [outer];
  if (!outer.value) throw new DecodeError("a compressed message has no value");
  const magic = magicOf(entry.bytes);
  const inner = Array.from(entriesIn(decompress(codec, outer.value, magic)), readMessage);
  if (magic === 0) return inner;
  const shift = outer.offset - (inner.at(-1)?.offset ?? 0n);
  const isLogAppendTime = (attributesOf(entry.bytes) & ATTRIBUTE.logAppendTime) !== 0;
  return inner.map((message) => ({
    ...message,
    offset: message.offset + shift,
    timestampMs: isLogAppendTime ? outer.timestampMs : message.timestampMs,
  }));
}

/** An entry of v0 or v1 as one record. If it is compressed, its value wraps the real ones. */
export function readMessage({ bytes, baseOffset, maxTimestampMs }: Batch): LogRecord {
  const reader = new Reader(bytes, MESSAGE_AT.timestamp + (magicOf(bytes) === 0 ? 0 : 8));
  const field = (): Buffer | null => {
    const length = reader.int32();
    return length < 0 ? null : reader.raw(length);
  };
  return { offset: baseOffset, timestampMs: maxTimestampMs, key: field(), value: field() };
}
