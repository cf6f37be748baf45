import type { Uuid } from "../base/uuid.ts";
import { readInt64 } from "./int64.ts";

/** Bytes that do not hold what they claim to. */
export class DecodeError extends Error {
  override readonly name = "DecodeError";
}

/** Reads Kafka's wire types. Every read is checked against the end, so outside bytes cause only DecodeError. */
export class Reader {
  readonly buffer: Buffer;
  readonly end: number;
  position: number;
  /** Of all the arrays read so far. */
  entryCount = 0;
  maxEntries = Infinity;
  /** As it would be written again, when each byte that is not UTF-8 has become three. */
  maxTextBytes = Infinity;

  constructor(buffer: Buffer, position = 0, end = buffer.length) {
    this.buffer = buffer;
    this.position = position;
    this.end = end;
  }

  get remaining(): number {
    return this.end - this.position;
  }

  /** Moves past `length` bytes, and returns where they start. */
  skip(length: number): number {
    const start = this.position;
    if (length < 0 || length > this.end - start) {
      throw new DecodeError(`wanted ${length} bytes at position ${start}, but ${this.end - start} remain`);
    }
    this.position = start + length;
    return start;
  }

  bool(): boolean {
    return this.int8() !== 0;
  }

  int8(): number {
    return this.buffer.readInt8(this.skip(1));
  }

  int16(): number {
    return this.buffer.readInt16BE(this.skip(2));
  }

  uint16(): number {
    return this.buffer.readUInt16BE(this.skip(2));
  }

  int32(): number {
    return this.buffer.readInt32BE(this.skip(4));
  }

  int64(): bigint {
    return readInt64(this.buffer, this.skip(8));
  }

  float64(): number {
    return this.buffer.readDoubleBE(this.skip(8));
  }

  uuid(): Uuid {
    return this.buffer.toString("base64url", this.skip(16), this.position);
  }

  unsignedVarint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.int8();
      value |= (byte & 0x7f) << shift;
      if (byte >= 0) return value >>> 0;
    }
    throw new DecodeError("a varint is longer than 5 bytes");
  }

  /** Zigzag-encoded, as inside record batches. */
  varint(): number {
    const value = this.unsignedVarint();
    return (value >>> 1) ^ -(value & 1);
  }

  text(length: number): string {
    const text = this.buffer.toString("utf8", this.skip(length), this.position);
    if (3 * length > this.maxTextBytes && Buffer.byteLength(text) > this.maxTextBytes) {
      throw new DecodeError(`a string has ${Buffer.byteLength(text)} bytes, and the limit is ${this.maxTextBytes}`);
    }
    return text;
  }

  raw(length: number): Buffer {
    return this.buffer.subarray(this.skip(length), this.position);
  }

  /** Every element takes at least a byte, so a count is checked before anything is allocated for it. */
  checkCount(count: number): number {
    if (count < 0 || count > this.remaining) {
      throw new DecodeError(`an array claims ${count} elements, but ${this.remaining} bytes remain`);
    }
    this.entryCount += count;
    if (this.entryCount > this.maxEntries) {
      throw new DecodeError(`its lists have ${this.entryCount} entries or more, and the limit is ${this.maxEntries}`);
    }
    return count;
  }

  skipTaggedFields(): void {
    for (let count = this.unsignedVarint(); count > 0; count--) {
      this.unsignedVarint();
      this.skip(this.unsignedVarint());
    }
  }

  expectPosition(position: number): void {
    if (this.position !== position) {
      throw new DecodeError(`a value ends at position ${this.position}, not at ${position}`);
    }
  }
}
