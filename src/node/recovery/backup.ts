import { mkdirSync, rmSync } from "node:fs";
import { messageOf, OperatorError, systemCodeOf } from "../../base/errors.ts";
import { copyHistory } from "../../raft/recovery/copy-history.ts";
import { openDataDirectory } from "../../storage/data-directory.ts";
import type { Survivor } from "./survey.ts";

/** Makes a new directory that only its owner can read, or leaves nothing behind. */
export function saveBackup({ clusterId, nodeId, history }: Survivor, path: string): void {
  try {
    mkdirSync(path, { mode: 0o700 });
  } catch (error) {
    if (systemCodeOf(error) !== "EEXIST") throw cannotWrite(path, error);
    throw new OperatorError(`${path} exists.`, "Give --out a directory that does not.", "refused");
  }
  try {
    openDataDirectory({ path, clusterId, nodeId, source: "--out" }).close();
    copyHistory(history, path);
  } catch (error) {
    rmSync(path, { recursive: true, force: true });
    throw systemCodeOf(error) ? cannotWrite(path, error) : error;
  }
}

function cannotWrite(path: string, error: unknown): OperatorError {
  return new OperatorError(
    `Cannot write the backup ${path}: ${messageOf(error)}.`,
    "Give --out a new directory, inside one that this user can write, on a disk with room.",
  );
}
