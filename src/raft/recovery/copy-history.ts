import { mkdirSync, rmSync } from "node:fs";
import { silentLogger } from "../../base/logger.ts";
import { systemDisk as disk } from "../../storage/disk.ts";
import { logFolderIn, MetadataLog } from "../metadata-log.ts";
import type { StoredHistory } from "./stored-history.ts";

const SEGMENT_BYTES = 16 * 1024 * 1024;

/** Makes a data directory's log folder, which appears whole or not at all. `amend` may add to it before then. */
export function copyHistory(history: StoredHistory, dataDirectory: string, amend?: (log: MetadataLog) => void): void {
  const directory = `${logFolderIn(dataDirectory)}.part`;
  rmSync(directory, { recursive: true, force: true });
  try {
    // The log holds credentials.
    mkdirSync(directory, { mode: 0o700 });
    const log = new MetadataLog({ disk, directory, segmentBytes: SEGMENT_BYTES, logger: silentLogger });
    try {
      if (history.snapshotId) {
        const snapshot = log.receiveSnapshot(history.snapshotId);
        for (const { bytes } of history.snapshot()) snapshot.write(bytes);
        snapshot.install();
      }
      for (const batch of history.tail()) log.appendAsFollower([batch]);
      amend?.(log);
    } catch (error) {
      log.partition.abandon();
      throw error;
    }
    log.partition.close();
    disk.rename(directory, logFolderIn(dataDirectory));
    disk.syncDirectory(dataDirectory);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
