// `partition.metadata`, which says whose data a partition's directory holds.
import { join } from "node:path";
import { OperatorError } from "../base/errors.ts";
import { isUuid, type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { Disk } from "./disk.ts";
import { readText, replaceFile } from "./files.ts";

export const TOPIC_ID_FILE = "partition.metadata";

/** Returns the id that the directory names, having given it this one if it named none. */
export function adoptTopicId(disk: Disk, directory: string, topicId: Uuid): string {
  const path = join(directory, TOPIC_ID_FILE);
  const text = readText(disk, path);
  if (!text) {
    replaceFile(disk, path, `version: 0\ntopic_id: ${topicId}`);
    return topicId;
  }
  const stored = /^topic_id: *(\S+)/m.exec(text)?.[1] ?? "";
  if (isUuid(stored) && stored !== ZERO_UUID) return stored;
  // Taking it for another topic's would set the data aside, and start the partition empty.
  throw new OperatorError(
    `${path} is damaged: it names no topic id. Nothing was removed.`,
    "Check the disk. If the directory does hold this partition, delete that one file, and it is written again.",
  );
}
