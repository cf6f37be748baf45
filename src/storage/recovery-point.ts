// The offset below which a log is known to be durable. It tells a torn tail, which may be cut, from damage, which may not.
import { join } from "node:path";
import { crc32c } from "@node-rs/crc32";
import type { Disk, DiskFile } from "./disk.ts";
import { replaceFile, withFile } from "./files.ts";

export const RECOVERY_POINT_FILE = "pontoon-recovery-point";
const FILE_BYTES = 12;

/** Undefined if the file is missing, as in a log that Apache Kafka wrote, or is itself damaged. */
export function readRecoveryPoint(disk: Disk, directory: string): bigint | undefined {
  const path = join(directory, RECOVERY_POINT_FILE);
  if (!disk.exists(path)) return undefined;
  const bytes = withFile(disk, path, "read", (file) => file.read(0, FILE_BYTES));
  return bytes.length === FILE_BYTES && bytes.equals(encode(bytes.readBigInt64BE()))
    ? bytes.readBigInt64BE()
    : undefined;
}

export class RecoveryPoint {
  readonly #file: DiskFile;
  #offset: bigint;

  constructor(disk: Disk, directory: string, offset: bigint) {
    const path = join(directory, RECOVERY_POINT_FILE);
    replaceFile(disk, path, encode(offset));
    this.#file = disk.open(path, "write");
    this.#offset = offset;
  }

  get offset(): bigint {
    return this.#offset;
  }

  /** Not synced, to spare each commit a second fsync: after a power cut the file may lag, but it is never ahead. */
  raise(offset: bigint): void {
    if (offset > this.#offset) this.#write(offset);
  }

  /** Must come before the log is cut. */
  lower(offset: bigint): void {
    if (offset >= this.#offset) return;
    this.#write(offset);
    this.#file.sync();
  }

  close(): void {
    this.#file.sync();
    this.#file.close();
  }

  #write(offset: bigint): void {
    this.#file.write(0, encode(offset));
    this.#offset = offset;
  }
}

function encode(offset: bigint): Buffer {
  const bytes = Buffer.alloc(FILE_BYTES);
  bytes.writeBigInt64BE(offset);
  bytes.writeUInt32BE(crc32c(bytes.subarray(0, 8)), 8);
  return bytes;
}
