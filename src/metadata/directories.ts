import { type Uuid, ZERO_UUID } from "../base/uuid.ts";

/** Kafka's reserved ids for the log directory of a replica. */
export const Directory = {
  /** The replica is older than directory ids. */
  MIGRATING: ZERO_UUID,
  /** The broker has several directories and has yet to say which it chose. */
  UNASSIGNED: "AAAAAAAAAAAAAAAAAAAAAQ",
  LOST: "AAAAAAAAAAAAAAAAAAAAAg",
} as const;

export function isReservedDirectory(id: Uuid): boolean {
  const bytes = Buffer.from(id, "base64url");
  return bytes.readBigUInt64BE(0) === 0n && bytes.readBigUInt64BE(8) < 100n;
}

// Partition tables hold a small number in place of each id. The table has one entry for each directory ever seen.
const ids: Uuid[] = [Directory.MIGRATING];
const numbers = new Map<Uuid, number>([[Directory.MIGRATING, 0]]);

export function directoryNumber(id: Uuid): number {
  let number = numbers.get(id);
  if (number === undefined) {
    number = ids.push(id) - 1;
    numbers.set(id, number);
  }
  return number;
}

export function directoryId(number: number): Uuid {
  return ids[number] ?? Directory.MIGRATING;
}
