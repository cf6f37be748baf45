import { AT, BATCH_HEADER_BYTES, encodeBatch, sealBatch } from "../protocol/record-batch.ts";
import type { Values } from "./values.ts";

/** A record's length, offset delta and value length, as the longest varints, and its four single bytes. */
const MAX_FRAMING_BYTES = 19;
const NULL_KEY = 1;

/** Builds the batch that `encodeBatch` would of records with no key, copying each value as it comes. */
export class ValueBatch {
  #bytes: Buffer;
  #sizeBytes = BATCH_HEADER_BYTES;
  #count = 0;

  constructor(valueBytes: number, count: number) {
    this.#bytes = Buffer.allocUnsafe(BATCH_HEADER_BYTES + valueBytes + count * MAX_FRAMING_BYTES);
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  get count(): number {
    return this.#count;
  }

  add(value: Buffer): void {
    const start = this.#frame(value.length);
    this.#bytes.set(value, start);
  }

  addAll(values: Values): void {
    const { bytes, view } = values;
    this.#reserve(values.sizeBytes + values.length * MAX_FRAMING_BYTES);
    const target = new DataView(this.#bytes.buffer, this.#bytes.byteOffset, this.#bytes.length);
    for (let index = 0; index < values.length; index++) {
      const end = values.endOf(index);
      let from = values.startOf(index);
      let to = this.#frame(end - from);
      // Most are too short for a call to the runtime to pay.
      for (; from + 4 <= end; from += 4, to += 4) target.setInt32(to, view.getInt32(from, true), true);
      while (from < end) target.setUint8(to++, bytes[from++] as number);
    }
  }

  /** The batch, which is good until the next `add` begins another in the same memory. */
  take(timestampMs: bigint): Buffer {
    const batch = this.#bytes.subarray(0, this.#sizeBytes);
    batch.set(encodeBatch([], timestampMs));
    batch.writeInt32BE(this.#count - 1, AT.lastOffsetDelta);
    batch.writeInt32BE(this.#count, AT.recordCount);
    this.#sizeBytes = BATCH_HEADER_BYTES;
    this.#count = 0;
    return sealBatch(batch);
  }

  #reserve(addedBytes: number): void {
    const mostBytes = this.#sizeBytes + addedBytes;
    if (mostBytes > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], 2 * mostBytes);
  }

  /** Adds a record, and returns where its value is to go. */
  #frame(valueBytes: number): number {
    this.#reserve(MAX_FRAMING_BYTES + valueBytes);
    const bytes = this.#bytes;
    let at = putVarint(bytes, this.#sizeBytes, 4 + varintBytes(this.#count) + varintBytes(valueBytes) + valueBytes);
    // The attributes and the timestamp delta.
    bytes[at++] = 0;
    bytes[at++] = 0;
    at = putVarint(bytes, at, this.#count++);
    bytes[at++] = NULL_KEY;
    at = putVarint(bytes, at, valueBytes);
    // The number of headers.
    bytes[at + valueBytes] = 0;
    this.#sizeBytes = at + valueBytes + 1;
    return at;
  }
}

function varintBytes(nonNegative: number): number {
  return ((39 - Math.clz32(nonNegative)) / 7) | 0;
}

function putVarint(bytes: Buffer, start: number, nonNegative: number): number {
  let at = start;
  let rest = nonNegative << 1;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}
