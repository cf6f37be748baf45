// A cleaner, Kafka's or ours, writes `.cleaned` files, renames them to `.swap`, marks the segments that they replace `.deleted`, and
// drops the `.swap`. A crash can stop it at any step.
import { join } from "node:path";
import type { Disk } from "../disk.ts";
import { withFile } from "../files.ts";
import type { DataSegment } from "./data-segment.ts";
import { damagedLog } from "./resources.ts";
import { COMPANIONS, headersIn, offsetsNamed, pathOf, problemIn } from "./segment-files.ts";

const SUFFIXES = ["log", "index", "timeindex", "txnindex"];

/** Puts the synced `.cleaned` files of the first segment's name in the place of all these segments, durably. */
export function swapInCleaned(disk: Disk, directory: string, replaced: readonly DataSegment[]): void {
  const paths = replaced
    .slice(0, 1)
    .flatMap((first) => SUFFIXES.map((suffix) => first.pathWith(suffix)))
    .filter((path) => disk.exists(`${path}.cleaned`));
  // The last of these renames decides it: until then a start undoes the swap, and from then on finishes it.
  for (const path of paths) disk.rename(`${path}.cleaned`, `${path}.swap`);
  disk.syncDirectory(directory);
  // Oldest first: any that a crash leaves must include the tombstones of their own values.
  for (const segment of replaced) segment.delete();
  disk.syncDirectory(directory);
  dropSwapSuffixes(
    disk,
    directory,
    paths.map((path) => `${path}.swap`),
  );
}

export function removeCleaned(disk: Disk, directory: string, baseOffset: bigint): void {
  for (const suffix of SUFFIXES) disk.remove(pathOf(directory, baseOffset, `${suffix}.cleaned`));
}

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
  dropSwapSuffixes(
    disk,
    directory,
    finished.map((name) => join(directory, name)),
  );
  return disk.list(directory);
}

/** The `.log` files go first: while one is a `.swap`, a start takes the indexes of its name for the old segment's. */
function dropSwapSuffixes(disk: Disk, directory: string, paths: readonly string[]): void {
  for (const isLog of [true, false]) {
    for (const path of paths)
      if (path.endsWith(".log.swap") === isLog) disk.rename(path, path.slice(0, -".swap".length));
    disk.syncDirectory(directory);
  }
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
