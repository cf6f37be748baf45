// The controller hears of a move only afterwards. If the broker stops in between and then starts with a disk offline,
// only the old directory can tell that the partition is elsewhere, and not one that was never written.
import { join } from "node:path";
import type { LogDirectory } from "../data/log-directory.ts";
import type { StoredLog } from "../data/stored-log.ts";
import { readText, replaceFile } from "../files.ts";

const DEPARTURES_FILE = "pontoon-moved-away";
/** Only those that the controller has not heard of matter, and they are the latest. */
const MAX_DEPARTURES = 1_000;

type Place = Pick<LogDirectory, "disk" | "path">;
type Partition = Pick<StoredLog, "topicId" | "index">;

/** Durable on return. */
export function noteDeparture(directory: Place, partition: Partition): void {
  const lines = [...linesIn(directory), lineOf(partition)].slice(-MAX_DEPARTURES);
  replaceFile(directory.disk, join(directory.path, DEPARTURES_FILE), `${lines.join("\n")}\n`);
}

/** Reads the file once, and gives a test of whether a partition was moved out of the directory. */
export function readDepartures(directory: Place): (partition: Partition) => boolean {
  const lines = new Set(linesIn(directory));
  return (partition) => lines.has(lineOf(partition));
}

function linesIn({ disk, path }: Place): string[] {
  return readText(disk, join(path, DEPARTURES_FILE))?.match(/.+/g) ?? [];
}

function lineOf({ topicId, index }: Partition): string {
  return `${topicId} ${index}`;
}
