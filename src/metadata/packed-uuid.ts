// A Uuid as four numbers, to be compared with bytes, or written as bytes, without a string in between.
import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";

export const UUID_BYTES = 16;

export type PackedUuid = readonly [number, number, number, number];

const unpacked = Buffer.alloc(UUID_BYTES);
const unpackedView = new DataView(unpacked.buffer);

export function packUuid(id: Uuid): PackedUuid {
  invariant(unpacked.write(id, "base64url") === UUID_BYTES, "a Uuid has 16 bytes");
  return packedUuidAt(unpackedView, 0);
}

export function packedUuidAt(view: DataView, at: number): PackedUuid {
  return [view.getInt32(at), view.getInt32(at + 4), view.getInt32(at + 8), view.getInt32(at + 12)];
}

export function isUuidAt(view: DataView, at: number, id: PackedUuid): boolean {
  return (
    view.getInt32(at) === id[0] &&
    view.getInt32(at + 4) === id[1] &&
    view.getInt32(at + 8) === id[2] &&
    view.getInt32(at + 12) === id[3]
  );
}

/** Returns the position after it. */
export function putUuid(view: DataView, at: number, id: PackedUuid): number {
  view.setInt32(at, id[0]);
  view.setInt32(at + 4, id[1]);
  view.setInt32(at + 8, id[2]);
  view.setInt32(at + 12, id[3]);
  return at + UUID_BYTES;
}
