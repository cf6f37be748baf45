import { DecodeError } from "../protocol/reader.ts";
import { AT, BATCH_HEADER_BYTES, type Batch } from "../protocol/record-batch.ts";
import { RecordCursor } from "../protocol/record-cursor.ts";
import { codecOf } from "../protocol/records.ts";

/** The values of some records, as places in one buffer. A Buffer for each would cost more than replaying most does. */
export class Values implements Iterable<Buffer> {
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly length: number;
  readonly #bounds: readonly number[];

  /** Copies them. */
  static of(values: readonly Buffer[]): Values {
    let end = 0;
    const bounds = values.flatMap(({ length }) => {
      end += length;
      return [end - length, end];
    });
    return new Values(Buffer.concat(values), bounds);
  }

  /** `bounds` has each value's start and then its end. */
  constructor(bytes: Buffer, bounds: readonly number[]) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.length = bounds.length / 2;
    this.#bounds = bounds;
  }

  get sizeBytes(): number {
    let sizeBytes = 0;
    for (let index = 0; index < this.length; index++) sizeBytes += this.endOf(index) - this.startOf(index);
    return sizeBytes;
  }

  startOf(index: number): number {
    return this.#bounds[2 * index] as number;
  }

  endOf(index: number): number {
    return this.#bounds[2 * index + 1] as number;
  }

  at(index: number): Buffer {
    return this.bytes.subarray(this.startOf(index), this.endOf(index));
  }

  *[Symbol.iterator](): Generator<Buffer> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }
}

/** None for a control batch. They share the batch's memory. */
export function valuesOf({ bytes, baseOffset, isControl }: Batch): Values {
  if (isControl) return new Values(bytes, []);
  if (codecOf(bytes) !== "none") throw new DecodeError("a batch is compressed");
  const records = bytes.subarray(BATCH_HEADER_BYTES);
  const cursor = new RecordCursor(records);
  const bounds: number[] = [];
  for (let count = bytes.readInt32BE(AT.recordCount); count > 0; count--) {
    cursor.next();
    const { valueEnd, valueLength } = cursor;
    if (valueLength < 0) throw new DecodeError(`a record in the batch at offset ${baseOffset} has no value`);
    bounds.push(valueEnd - valueLength, valueEnd);
  }
  cursor.expectEnd();
  return new Values(records, bounds);
}
