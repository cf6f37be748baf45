import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import { UNASSIGNED_DIRECTORY } from "../protocol/messages/assign-replicas-to-dirs.ts";
import type { Values } from "../raft/values.ts";
import { isUuidAt, type PackedUuid, packUuid, UUID_BYTES } from "./packed-uuid.ts";

/** Kafka's reserved ids for the log directory of a replica. */
export const Directory = {
  /** The replica is older than directory ids. */
  MIGRATING: ZERO_UUID,
  /** The broker has several directories and has yet to say which it chose. */
  UNASSIGNED: UNASSIGNED_DIRECTORY,
  LOST: "AAAAAAAAAAAAAAAAAAAAAg",
} as const;

const NO_SLOTS: readonly number[] = [];

export function isReservedDirectory(id: Uuid): boolean {
  const bytes = Buffer.from(id, "base64url");
  return bytes.readBigUInt64BE(0) === 0n && bytes.readBigUInt64BE(8) < 100n;
}

/** Below MetadataLevel.DIRECTORIES this is all that the log says of a partition's directories. */
export function lostSlotsOf(directories: readonly Uuid[]): readonly number[] {
  if (!directories.includes(Directory.LOST)) return NO_SLOTS;
  return directories.flatMap((id, slot) => (id === Directory.LOST ? [slot] : []));
}

export function directoriesOf(replicas: readonly number[], lostSlots: readonly number[]): Uuid[] {
  return replicas.map((_id, slot) => (lostSlots.includes(slot) ? Directory.LOST : Directory.MIGRATING));
}

// Partition tables hold a small number in place of each id. The table has one entry for each directory ever seen.
const ids: Uuid[] = [Directory.MIGRATING];
const numbers = new Map<Uuid, number>([[Directory.MIGRATING, 0]]);
const packedIds: PackedUuid[] = [packUuid(Directory.MIGRATING)];
/** A hint, since two ids may end alike. */
const numbersByLastWord = new Map<number, number>();

export function directoryNumber(id: Uuid): number {
  let number = numbers.get(id);
  if (number === undefined) {
    number = ids.push(id) - 1;
    numbers.set(id, number);
    packedIds.push(packUuid(id));
  }
  return number;
}

export function directoryId(number: number): Uuid {
  return ids[number] ?? Directory.MIGRATING;
}

/** Of the id whose 16 bytes are at the position. */
export function directoryNumberAt({ bytes, view }: Values, position: number): number {
  const lastWord = view.getInt32(position + UUID_BYTES - 4);
  const likely = numbersByLastWord.get(lastWord) ?? 0;
  if (isUuidAt(view, position, packedDirectory(likely))) return likely;
  const number = directoryNumber(bytes.toString("base64url", position, position + UUID_BYTES));
  numbersByLastWord.set(lastWord, number);
  return number;
}

export function packedDirectory(number: number): PackedUuid {
  return packedIds[number] as PackedUuid;
}
