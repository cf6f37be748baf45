import { join } from "node:path";
import { requireImplemented } from "../metadata/feature-levels.ts";
import type { Image } from "../metadata/image.ts";
import { Ledger } from "../metadata/ledger.ts";
import { imageLoader } from "../metadata/snapshot.ts";
import { METADATA_TOPIC } from "../raft/metadata-log.ts";
import { replayStoredLog } from "../raft/stored-log.ts";
import { systemDisk } from "../storage/disk.ts";

/** What a data directory's metadata log comes to, committed or not. Only reads, and refuses levels that Pontoon lacks. */
export function readStoredImage(dataDirectory: string): Image {
  const directory = join(dataDirectory, `${METADATA_TOPIC.name}-0`);
  const ledger = new Ledger();
  replayStoredLog(systemDisk, directory, {
    loadSnapshot: () => imageLoader((image) => ledger.reset(image)),
    commit({ values, endOffset }) {
      ledger.commit(values, endOffset);
      ledger.release(endOffset);
    },
  });
  requireImplemented(ledger.committed.features, `${directory} says that`);
  return ledger.committed;
}
