import { dirname } from "node:path";
import type { Loan } from "../base/buffer-pool.ts";
import { readEntryHeader } from "../protocol/log-entry.ts";
import { BATCH_HEADER_BYTES } from "../protocol/record-batch.ts";
import type { Disk, DiskFile } from "./disk.ts";

export function withFile<T>(disk: Disk, path: string, mode: "read" | "write", use: (file: DiskFile) => T): T {
  const file = disk.open(path, mode);
  try {
    return use(file);
  } finally {
    file.close();
  }
}

/** Undefined if there is no such file. */
export function readText(disk: Disk, path: string): string | undefined {
  if (!disk.exists(path)) return undefined;
  return withFile(disk, path, "read", (file) => file.read(0, file.size()).toString("latin1"));
}

/** Durable on return. A crash leaves either the old content or the new. */
export function replaceFile(disk: Disk, path: string, content: string | Buffer): void {
  const temporaryPath = `${path}.tmp`;
  withFile(disk, temporaryPath, "write", (file) => {
    file.truncate(0);
    file.write(0, typeof content === "string" ? Buffer.from(content, "latin1") : content);
    file.sync();
  });
  disk.rename(temporaryPath, path);
  disk.syncDirectory(dirname(path));
}

/** Up to `maxBytes` from where a batch starts, or more if that batch alone is larger. Never past `endPosition`. */
export function readFromBatch(
  file: DiskFile,
  position: number,
  endPosition: number,
  maxBytes: number,
  loan?: Loan,
): Buffer {
  const remainingBytes = endPosition - position;
  const bytes = file.read(position, Math.min(remainingBytes, Math.max(maxBytes, BATCH_HEADER_BYTES)), loan);
  const sizeBytes = readEntryHeader(bytes)?.sizeBytes ?? 0;
  return sizeBytes > bytes.length && sizeBytes <= remainingBytes ? file.read(position, sizeBytes, loan) : bytes;
}

/** Kafka names files by an offset of 20 digits. */
export function offsetName(offset: bigint): string {
  return offset.toString().padStart(20, "0");
}
