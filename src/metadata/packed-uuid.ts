// A Uuid as four numbers, to be compared with bytes, or written as bytes, without a string in between.
import type { Uuid } from "../base/uuid.ts";

export const UUID_BYTES = 16;

export type PackedUuid = readonly [number, number, number, number];

export function packUuid(id: Uuid): PackedUuid {
  return packedUuidAt(Buffer.from(id, "base64url"), 0);
}

export function packedUuidAt(bytes: Buffer, at: number): PackedUuid {
  return [bytes.readInt32BE(at), bytes.readInt32BE(at + 4), bytes.readInt32BE(at + 8), bytes.readInt32BE(at + 12)];
}

export function isUuidAt(bytes: Buffer, at: number, id: PackedUuid): boolean {
  return (
    bytes.readInt32BE(at) === id[0] &&
    bytes.readInt32BE(at + 4) === id[1] &&
    bytes.readInt32BE(at + 8) === id[2] &&
    bytes.readInt32BE(at + 12) === id[3]
  );
}

/** Returns the position after it. */
export function writeUuidAt(bytes: Buffer, at: number, id: PackedUuid): number {
  bytes.writeInt32BE(id[0], at);
  bytes.writeInt32BE(id[1], at + 4);
  bytes.writeInt32BE(id[2], at + 8);
  return bytes.writeInt32BE(id[3], at + 12);
}
