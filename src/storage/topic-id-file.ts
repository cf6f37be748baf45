// `partition.metadata`, which says whose data a partition's directory holds.
import { join } from "node:path";
import type { Uuid } from "../base/uuid.ts";
import type { Disk } from "./disk.ts";
import { readText, replaceFile } from "./files.ts";

export const TOPIC_ID_FILE = "partition.metadata";

/** Returns the id that the directory names, having given it this one if it named none. */
export function adoptTopicId(disk: Disk, directory: string, topicId: Uuid): string {
  const path = join(directory, TOPIC_ID_FILE);
  const text = readText(disk, path);
  if (text) return /^topic_id: *(\S+)/m.exec(text)?.[1] ?? "(none)";
  replaceFile(disk, path, `version: 0\ntopic_id: ${topicId}`);
  return topicId;
}
