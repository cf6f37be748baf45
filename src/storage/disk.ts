import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import type { Loan } from "../base/buffer-pool.ts";
import { systemCodeOf } from "../base/errors.ts";

/** A write is durable only after a sync of its file. */
export interface DiskFile {
  size(): number;
  /** Shorter than asked only at the end of the file. Its memory may come from the loan. */
  read(position: number, length: number, loan?: Loan): Buffer;
  write(position: number, bytes: Buffer): void;
  truncate(sizeBytes: number): void;
  sync(): void;
  /** Covers the writes made before the call. `done` comes later, even if the file is closed meanwhile. */
  syncInBackground(done: (error: Error | null) => void): void;
  close(): void;
}

/** All file I/O comes through here, so that a simulation can replace it. A name is durable only after `syncDirectory`. */
export interface Disk {
  /** `write` creates the file if need be, and keeps what it holds. */
  open(path: string, mode: "read" | "write"): DiskFile;
  exists(path: string): boolean;
  list(directory: string): string[];
  /** With its parents, durably. */
  makeDirectory(path: string): void;
  rename(from: string, to: string): void;
  /** A file that is not there is no error. */
  remove(path: string): void;
  syncDirectory(path: string): void;
}

export const systemDisk: Disk = {
  open: (path, mode) =>
    new SystemFile(fs.openSync(path, mode === "read" ? "r" : fs.constants.O_RDWR | fs.constants.O_CREAT)),
  exists(path) {
    try {
      fs.statSync(path);
      return true;
    } catch (error) {
      // A file that merely cannot be reached must not pass for one that was never written.
      if (systemCodeOf(error) === "ENOENT") return false;
      throw error;
    }
  },
  list: (directory) => fs.readdirSync(directory),
  makeDirectory(path) {
    if (this.exists(path)) return;
    const parent = dirname(resolve(path));
    this.makeDirectory(parent);
    fs.mkdirSync(path, { recursive: true });
    this.syncDirectory(parent);
  },
  rename: (from, to) => fs.renameSync(from, to),
  remove: (path) => fs.rmSync(path, { force: true }),
  syncDirectory(path) {
    const descriptor = fs.openSync(path, "r");
    try {
      fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  },
};

class SystemFile implements DiskFile {
  readonly #descriptor: number;
  /** The owner and each background sync. The descriptor must not be reused under a sync. */
  #users = 1;

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
  }

  size(): number {
    return fs.fstatSync(this.#descriptor).size;
  }

  read(position: number, length: number, loan?: Loan): Buffer {
    const buffer = loan?.take(length) ?? Buffer.allocUnsafe(length);
    let filled = 0;
    while (filled < length) {
      const count = fs.readSync(this.#descriptor, buffer, filled, length - filled, position + filled);
      if (count === 0) break;
      filled += count;
    }
    return filled === length ? buffer : buffer.subarray(0, filled);
  }

  write(position: number, bytes: Buffer): void {
    for (let written = 0; written < bytes.length; ) {
      written += fs.writeSync(this.#descriptor, bytes, written, bytes.length - written, position + written);
    }
  }

  truncate(sizeBytes: number): void {
    fs.ftruncateSync(this.#descriptor, sizeBytes);
  }

  sync(): void {
    fs.fdatasyncSync(this.#descriptor);
  }

  syncInBackground(done: (error: Error | null) => void): void {
    this.#users++;
    fs.fdatasync(this.#descriptor, (error) => {
      this.close();
      done(error);
    });
  }

  close(): void {
    if (--this.#users === 0) fs.closeSync(this.#descriptor);
  }
}
