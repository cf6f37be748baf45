import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { writeInt64 } from "./int64.ts";

/** Writes Kafka's wire types into a buffer that grows. */
export class Writer {
  #buffer: Buffer;
  #length = 0;

  constructor(capacityBytes = 256) {
    this.#buffer = Buffer.allocUnsafe(capacityBytes);
  }

  get length(): number {
    return this.#length;
  }

  /** What has been written. It shares memory with the writer. */
  finish(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  /** Makes room for `length` bytes that the caller fills in, and returns where they start. */
  reserve(length: number): number {
    const start = this.#length;
    this.#length += length;
    if (this.#length > this.#buffer.length) {
      const grown = Buffer.allocUnsafe(Math.max(this.#length, this.#buffer.length * 2));
      this.#buffer.copy(grown, 0, 0, start);
      this.#buffer = grown;
    }
    return start;
  }

  bool(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    const start = this.reserve(1);
    this.#buffer.writeInt8(value, start);
  }

  int16(value: number): void {
    const start = this.reserve(2);
    this.#buffer.writeInt16BE(value, start);
  }

  uint16(value: number): void {
    const start = this.reserve(2);
    this.#buffer.writeUInt16BE(value, start);
  }

  int32(value: number): void {
    const start = this.reserve(4);
    this.#buffer.writeInt32BE(value, start);
  }

  int64(value: bigint): void {
    const start = this.reserve(8);
    writeInt64(this.#buffer, value, start);
  }

  float64(value: number): void {
    const start = this.reserve(8);
    this.#buffer.writeDoubleBE(value, start);
  }

  uuid(value: Uuid): void {
    const start = this.reserve(16);
    invariant(this.#buffer.write(value, start, 16, "base64url") === 16, "a Uuid has 16 bytes");
  }

  unsignedVarint(value: number): void {
    let rest = value >>> 0;
    for (; rest > 0x7f; rest >>>= 7) this.#byte((rest & 0x7f) | 0x80);
    this.#byte(rest);
  }

  /** Zigzag-encoded, as inside record batches. */
  varint(value: number): void {
    this.unsignedVarint((value << 1) ^ (value >> 31));
  }

  string(value: string, compact: boolean): void {
    const length = Buffer.byteLength(value);
    if (compact) this.unsignedVarint(length + 1);
    else this.int16(length);
    const start = this.reserve(length);
    this.#buffer.write(value, start);
  }

  raw(value: Buffer): void {
    const start = this.reserve(value.length);
    this.#buffer.set(value, start);
  }

  /** Puts the size of everything written since `start` in front of it, as a tagged field needs. */
  prefixSize(start: number): void {
    const end = this.#length;
    const sizeBytes = end - start;
    const prefixBytes = Math.ceil((32 - Math.clz32(sizeBytes | 1)) / 7);
    this.reserve(prefixBytes);
    this.#buffer.copyWithin(start + prefixBytes, start, end);
    this.#length = start;
    this.unsignedVarint(sizeBytes);
    this.#length = end + prefixBytes;
  }

  #byte(value: number): void {
    const start = this.reserve(1);
    this.#buffer[start] = value;
  }
}
