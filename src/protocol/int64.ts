// Buffer's own 64-bit methods make several BigInts for each call, and every request has dozens of such fields.
const whole = new BigInt64Array(1);
const halves = new Int32Array(whole.buffer);
const LOW = new Int32Array(BigInt64Array.of(1n).buffer).indexOf(1);
const HIGH = 1 - LOW;

export function readInt64(buffer: Buffer, position: number): bigint {
  halves[HIGH] = buffer.readInt32BE(position);
  halves[LOW] = buffer.readInt32BE(position + 4);
  return whole[0] as bigint;
}

/** Exact up to 2^53. */
export function readInt64AsNumber(buffer: Buffer, position: number): number {
  return buffer.readInt32BE(position) * 2 ** 32 + buffer.readUInt32BE(position + 4);
}

export function writeInt64(buffer: Buffer, value: bigint, position: number): void {
  whole[0] = value;
  if (whole[0] !== value) throw new RangeError(`${value} is out of range for an int64`);
  buffer.writeInt32BE(halves[HIGH] as number, position);
  buffer.writeInt32BE(halves[LOW] as number, position + 4);
}
