import { DecodeError } from "./reader.ts";

/**
 * Steps through v2 records, checking the shape of each and allocating nothing. Every produced record passes through
 * here, so it checks its position once a field, and not once a byte: past the end, a byte reads as 0.
 */
export class RecordCursor {
  offsetDelta = 0;
  timestampDeltaMs = 0;
  /** -1 for null. */
  keyLength = -1;
  valueLength = -1;
  valueEnd = 0;
  readonly #bytes: Buffer;
  #position = 0;
  #start = 0;
  #timestampStart = 0;
  #timestampEnd = 0;
  #keyEnd = 0;

  constructor(recordBytes: Buffer) {
    this.#bytes = recordBytes;
  }

  next(): void {
    this.#start = this.#position;
    const end = this.#varint() + this.#position;
    if (end > this.#bytes.length) throw new DecodeError("a record runs past the end of its batch");
    // The attributes, which are unused.
    this.#timestampStart = ++this.#position;
    this.timestampDeltaMs = this.#varlong();
    this.#timestampEnd = this.#position;
    this.offsetDelta = this.#varint();
    this.keyLength = this.#skipField();
    this.#keyEnd = this.#position;
    this.valueLength = this.#skipField();
    this.valueEnd = this.#position;
    const headerCount = this.#varint();
    if (headerCount !== 0) this.#skipHeaders(headerCount, end);
    // The position only rises, so this also shows that every field lay within the record.
    if (this.#position !== end) throw new DecodeError("a record's fields do not add up to its length");
  }

  key(): Buffer | null {
    return this.#field(this.#keyEnd, this.keyLength);
  }

  value(): Buffer | null {
    return this.#field(this.valueEnd, this.valueLength);
  }

  /** The whole record, with its length. */
  bytes(): Buffer {
    return this.#bytes.subarray(this.#start, this.#position);
  }

  bytesAfterTimestamp(): Buffer {
    return this.#bytes.subarray(this.#timestampEnd, this.#position);
  }

  exactTimestampDeltaMs(): bigint {
    if (Math.abs(this.timestampDeltaMs) < 2 ** 51) return BigInt(this.timestampDeltaMs);
    const bytes = this.#bytes.subarray(this.#timestampStart, this.#timestampEnd);
    const zigzag = bytes.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  expectEnd(): void {
    if (this.#position < this.#bytes.length) throw new DecodeError("a batch holds more records than it counts");
  }

  #field(end: number, length: number): Buffer | null {
    return length < 0 ? null : this.#bytes.subarray(end - length, end);
  }

  #skipField(): number {
    const length = this.#varint();
    if (length > 0) this.#position += length;
    return length;
  }

  #skipHeaders(count: number, end: number): void {
    if (count < 0 || count > end - this.#position) throw new DecodeError(`a record claims ${count} headers`);
    for (let left = count; left > 0; left--) {
      if (this.#skipField() < 0) throw new DecodeError("a record's header has no key");
      this.#skipField();
    }
  }

  #varint(): number {
    let zigzag = this.#bytes[this.#position++] ?? 0;
    if (zigzag >= 0x80) {
      const second = this.#bytes[this.#position++] ?? 0;
      zigzag = (zigzag & 0x7f) | (second << 7);
      if (second >= 0x80) zigzag = this.#restOfVarint(zigzag & 0x3fff);
    }
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  #restOfVarint(lowBits: number): number {
    let zigzag = lowBits;
    for (let shift = 14; shift < 35; shift += 7) {
      const byte = this.#bytes[this.#position++] ?? 0;
      zigzag |= (byte & 0x7f) << shift;
      if (byte < 0x80) return zigzag;
    }
    throw new DecodeError("a varint is longer than 5 bytes");
  }

  #varlong(): number {
    const first = this.#bytes[this.#position] ?? 0;
    if (first >= 0x80) return this.#wideVarlong();
    this.#position++;
    return (first >>> 1) ^ -(first & 1);
  }

  /** Exact up to 2^52 ms, which is over 100,000 years. */
  #wideVarlong(): number {
    let zigzag = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.#bytes[this.#position++] ?? 0;
      zigzag += (byte & 0x7f) * scale;
      if (byte < 0x80) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
    throw new DecodeError("a varlong is longer than 10 bytes");
  }
}
