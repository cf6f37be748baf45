// A Uuid as four numbers, to be compared with bytes, or written as bytes, without a string in between.
import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";

export const UUID_BYTES = 16;

export type PackedUuid = readonly [number, number, number, number];

const unpacked = Buffer.alloc(UUID_BYTES);

/** Unlike Buffer's own, it checks nothing, and is small enough to be inlined everywhere. */
export function int32At(bytes: Buffer, at: number): number {
  const high = ((bytes[at] as number) << 24) | ((bytes[at + 1] as number) << 16);
  return high | ((bytes[at + 2] as number) << 8) | (bytes[at + 3] as number);
}

export function packUuid(id: Uuid): PackedUuid {
  invariant(unpacked.write(id, "base64url") === UUID_BYTES, "a Uuid has 16 bytes");
  return packedUuidAt(unpacked, 0);
}

export function packedUuidAt(bytes: Buffer, at: number): PackedUuid {
  return [int32At(bytes, at), int32At(bytes, at + 4), int32At(bytes, at + 8), int32At(bytes, at + 12)];
}

export function isUuidAt(bytes: Buffer, at: number, id: PackedUuid): boolean {
  for (let word = 0; word < 4; word++) if (int32At(bytes, at + 4 * word) !== id[word]) return false;
  return true;
}

/** Returns the position after it. */
export function putUuid(view: DataView, at: number, id: PackedUuid): number {
  view.setInt32(at, id[0]);
  view.setInt32(at + 4, id[1]);
  view.setInt32(at + 8, id[2]);
  view.setInt32(at + 12, id[3]);
  return at + UUID_BYTES;
}
