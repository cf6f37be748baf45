// Ties a broker's data to the metadata history that describes it. Under another history every partition would look
// like a stray. The tie is kept with the data, since the metadata log may be on a disk that is lost.
import { join } from "node:path";
import { OperatorError, systemCodeOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Uuid } from "../base/uuid.ts";
import { systemDisk } from "../storage/disk.ts";
import { readText, replaceFile } from "../storage/files.ts";

export const LOG_IDENTITY_FILE = "pontoon-metadata-identity";

/** Throws, having written nothing, if a directory is tied to another history. */
export function tieToHistory(directories: readonly string[], identity: Uuid, logger: Logger): void {
  const files = directories.map((directory) => join(directory, LOG_IDENTITY_FILE));
  const untied = files.filter((file) => {
    const stored = readText(systemDisk, file)?.trim();
    if (stored === undefined || stored === identity) return stored === undefined;
    throw new OperatorError(
      `${file} says that this data belongs to the metadata history ${stored}, but the quorum has the history ` +
        `${identity}. The metadata log was lost or replaced. No partition was touched.`,
      "Give the controllers that history with `pontoon quorum restore`. To give this data up, delete that file: " +
        "the partitions that the quorum does not know are then set aside.",
    );
  });
  for (const file of untied) {
    try {
      replaceFile(systemDisk, file, `${identity}\n`);
    } catch (error) {
      // A full or failing disk must not take the broker's other directories with it.
      if (!systemCodeOf(error)) throw error;
      logger.warn({ file, err: error }, "could not note which metadata history this directory belongs to");
    }
  }
}
