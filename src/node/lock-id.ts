import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Uuid } from "../base/uuid.ts";

const BOOT_ID_FILE = "/proc/sys/kernel/random/boot_id";

/**
 * Names the lock files of these directories on this running kernel. Two processes cannot hold them at once, so a broker
 * that presents its predecessor's id has outlived it. A copy of the directories, or another machine, gives another id.
 */
export function lockIdOf(directories: readonly string[]): Uuid {
  const hash = createHash("sha256").update(existsSync(BOOT_ID_FILE) ? readFileSync(BOOT_ID_FILE) : hostname());
  for (const directory of directories) {
    const { dev, ino } = statSync(join(directory, ".lock"), { bigint: true });
    hash.update(`${dev}:${ino},`);
  }
  return hash.digest().toString("base64url", 0, 16);
}
