import { readdirSync, statSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Disk, type DiskFile, systemDisk } from "../disk.ts";

/** What a broker's logs need beyond what the metadata log does. */
export interface LogDisk extends Disk {
  listDirectories(directory: string): string[];
  /** Opens no file. */
  stat(path: string): { readonly sizeBytes: number; readonly modifiedMs: number };
  setModified(path: string, modifiedMs: number): void;
  /** A file or a whole tree, off the event loop, since unlinking a large file is slow. */
  removeInBackground(path: string): Promise<void>;
}

export const systemLogDisk: LogDisk = {
  ...systemDisk,
  listDirectories: (directory) =>
    readdirSync(directory, { withFileTypes: true })
      .filter((entry) => (entry.isSymbolicLink() ? statSync(join(directory, entry.name)) : entry).isDirectory())
      .map(({ name }) => name),
  stat(path) {
    const { size, mtimeMs } = statSync(path);
    return { sizeBytes: size, modifiedMs: mtimeMs };
  },
  setModified: (path, modifiedMs) => utimesSync(path, modifiedMs / 1000, modifiedMs / 1000),
  removeInBackground: (path) => rm(path, { recursive: true, force: true }),
};

export function synced(file: DiskFile): Promise<void> {
  return new Promise((resolve, reject) => file.syncInBackground((error) => (error ? reject(error) : resolve())));
}
