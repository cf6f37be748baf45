// The records inside a log entry of any format, compressed or not.
import { CODECS, type Codec, decompress } from "./compression.ts";
import { entriesIn, MESSAGE_AT, magicOf } from "./log-entry.ts";
import { DecodeError, Reader } from "./reader.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, type Batch, type BatchRecord } from "./record-batch.ts";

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
    producerId: entry.readBigInt64BE(AT.producerId),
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
  const baseTimestampMs = bytes.readBigInt64BE(AT.baseTimestamp);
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

/** Steps through v2 records, checking the shape of each and allocating nothing. */
export class RecordCursor {
  offsetDelta = 0;
  timestampDeltaMs = 0;
  /** -1 for null. */
  keyLength = -1;
  readonly #reader: Reader;
  #start = 0;
  #timestampStart = 0;
  #timestampEnd = 0;
  #keyEnd = 0;
  #valueLength = -1;
  #valueEnd = 0;

  constructor(recordBytes: Buffer) {
    this.#reader = new Reader(recordBytes);
  }

  next(): void {
    const reader = this.#reader;
    this.#start = reader.position;
    const end = reader.varint() + reader.position;
    reader.skip(1);
    this.#timestampStart = reader.position;
    this.timestampDeltaMs = this.#varlong();
    this.#timestampEnd = reader.position;
    this.offsetDelta = reader.varint();
    this.keyLength = this.#skipField();
    this.#keyEnd = reader.position;
    this.#valueLength = this.#skipField();
    this.#valueEnd = reader.position;
    for (let headers = reader.checkCount(reader.varint()); headers > 0; headers--) {
      reader.skip(reader.varint());
      this.#skipField();
    }
    reader.expectPosition(end);
  }

  key(): Buffer | null {
    return this.#field(this.#keyEnd, this.keyLength);
  }

  value(): Buffer | null {
    return this.#field(this.#valueEnd, this.#valueLength);
  }

  /** The whole record, with its length. */
  bytes(): Buffer {
    return this.#reader.buffer.subarray(this.#start, this.#reader.position);
  }

  bytesAfterTimestamp(): Buffer {
    return this.#reader.buffer.subarray(this.#timestampEnd, this.#reader.position);
  }

  exactTimestampDeltaMs(): bigint {
    if (Math.abs(this.timestampDeltaMs) < 2 ** 51) return BigInt(this.timestampDeltaMs);
    const bytes = this.#reader.buffer.subarray(this.#timestampStart, this.#timestampEnd);
    const zigzag = bytes.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  expectEnd(): void {
    if (this.#reader.remaining > 0) throw new DecodeError("a batch holds more records than it counts");
  }

  #field(end: number, length: number): Buffer | null {
    return length < 0 ? null : this.#reader.buffer.subarray(end - length, end);
  }

  #skipField(): number {
    const length = this.#reader.varint();
    if (length > 0) this.#reader.skip(length);
    return length;
  }

  /** Exact up to 2^52 ms, which is over 100,000 years. */
  #varlong(): number {
    let zigzag = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.#reader.int8();
      zigzag += (byte & 0x7f) * scale;
      if (byte >= 0) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
    throw new DecodeError("a varlong is longer than 10 bytes");
  }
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
