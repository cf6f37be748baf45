// Kafka's cleaner writes `.cleaned` files, renames them to `.swap`, marks the segments that they replace `.deleted`, and
// drops the `.swap`. A crash can stop it at any step.
import { join } from "node:path";
import type { Disk } from "../disk.ts";
import { withFile } from "../files.ts";
import { damagedLog } from "./resources.ts";
import { COMPANIONS, headersIn, offsetsNamed, pathOf, problemIn } from "./segment-files.ts";

/** Finishes a replacement that was complete, and undoes any other. Safe to repeat after a crash. Returns the names left. */
export function settleCleanerFiles(disk: Disk, directory: string): string[] {
  const names = disk.list(directory);
  const ending = (suffix: string): string[] => names.filter((name) => /^\d{20}\./.test(name) && name.endsWith(suffix));
  const [cleaned, swaps, deleted] = [ending(".cleaned").sort(), ending(".swap"), ending(".deleted")];
  if (cleaned.length + swaps.length + deleted.length === 0) return names;

  const firstUnfinished = cleaned[0]?.slice(0, 20);
  const finished = swaps.filter((name) => firstUnfinished === undefined || name < firstUnfinished);
  // The `.cleaned` files go last, as they alone show that these are unfinished.
  for (const name of swaps) if (!finished.includes(name)) disk.remove(join(directory, name));
  disk.syncDirectory(directory);
  for (const name of [...cleaned, ...deleted]) disk.remove(join(directory, name));

  for (const baseOffset of offsetsNamed(finished, "log.swap")) {
    const endOffset = endOffsetOf(disk, pathOf(directory, baseOffset, "log.swap")) ?? baseOffset + 1n;
    for (const replaced of offsetsNamed(names, "log").filter((offset) => offset >= baseOffset && offset < endOffset)) {
      for (const suffix of [...COMPANIONS, "log"]) disk.remove(pathOf(directory, replaced, suffix));
    }
  }
  disk.syncDirectory(directory);
  for (const name of finished) disk.rename(join(directory, name), join(directory, name.slice(0, -".swap".length)));
  disk.syncDirectory(directory);
  return disk.list(directory);
}

function endOffsetOf(disk: Disk, path: string): bigint | undefined {
  let endOffset: bigint | undefined;
  const problem = withFile(disk, path, "read", (file) =>
    problemIn(() => {
      for (const { header } of headersIn(() => file, 0, file.size())) endOffset = header.endOffset;
    }),
  );
  if (problem) throw damagedLog(path, problem);
  return endOffset;
}
