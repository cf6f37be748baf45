// What a data directory holds of the metadata: a controller's, a broker's, or a backup, which is laid out as they are.
import { resolve } from "node:path";
import { messageOf, OperatorError, systemCodeOf } from "../../base/errors.ts";
import { requireImplemented } from "../../metadata/feature-levels.ts";
import type { Image } from "../../metadata/image.ts";
import { Ledger } from "../../metadata/ledger.ts";
import { imageLoader } from "../../metadata/snapshot.ts";
import { logFolderIn } from "../../raft/metadata-log.ts";
import { StoredHistory } from "../../raft/recovery/stored-history.ts";
import { valuesOf } from "../../raft/values.ts";
import { META_FILE, readStoredOwner } from "../../storage/data-directory.ts";
import { systemDisk } from "../../storage/disk.ts";

export interface Survivor {
  readonly directory: string;
  readonly clusterId: string;
  readonly nodeId: number;
  /** The caller closes it. */
  readonly history: StoredHistory;
}

export interface Contents {
  readonly image: Image;
  /** Of the last record. */
  readonly writtenMs: number;
  /** The log ends inside a transaction of one of Apache's controllers, which the image leaves out. */
  readonly hasOpenTransaction: boolean;
}

export function openSurvivor(path: string): Survivor {
  const directory = resolve(path);
  const owner = readStoredOwner(directory);
  const folder = logFolderIn(directory);
  if (!owner || !systemDisk.exists(folder)) {
    throw new OperatorError(
      `${directory} holds no metadata log: it lacks ${owner ? folder : META_FILE}.`,
      "Name a backup, or the metadata.log.dir of a controller or an upgraded broker.",
    );
  }
  try {
    return { directory, ...owner, history: new StoredHistory(systemDisk, folder) };
  } catch (error) {
    if (!systemCodeOf(error)) throw error;
    throw new OperatorError(
      `Cannot read ${folder}: ${messageOf(error)}.`,
      "Run this as the node's own user. If the node was trimming its log just then, run it again.",
    );
  }
}

/** Replays it all, and so shows that a controller could. */
export function contentsOf({ directory, history }: Survivor): Contents {
  if (history.end.endOffset === 0n) {
    throw new OperatorError(
      `${directory} holds no record that can be read${history.damage.map((problem) => `; ${problem}`).join("")}.`,
      "Use another node's directory, or a backup.",
    );
  }
  const ledger = new Ledger();
  let writtenMs = 0n;
  const loader = imageLoader((image) => ledger.reset(image));
  for (const batch of history.snapshot()) {
    loader.add(valuesOf(batch));
    writtenMs = batch.maxTimestampMs;
  }
  loader.finish(history.snapshotId?.endOffset ?? 0n);
  for (const batch of history.tail()) {
    ledger.commit(valuesOf(batch), batch.endOffset);
    ledger.release(batch.endOffset);
    writtenMs = batch.maxTimestampMs;
  }
  requireImplemented(ledger.committed.features, `${directory} says that`);
  return { image: ledger.committed, writtenMs: Number(writtenMs), hasOpenTransaction: ledger.hasOpenTransaction };
}
