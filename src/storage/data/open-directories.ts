// Takes a broker's log directories at start.
import { join, resolve, sep } from "node:path";
import { OperatorError } from "../../base/errors.ts";
import {
  type DataDirectory,
  type DataDirectoryOptions,
  openDataDirectory,
  UnusableDirectoryError,
} from "../data-directory.ts";
import { type PartitionName, UNFINISHED_FILE } from "./directory-files.ts";
import { LogDirectory, type Shared } from "./log-directory.ts";

export interface DirectoryOptions extends Pick<DataDirectoryOptions, "nodeId" | "clusterId" | "source"> {
  /** `log.dirs`. */
  readonly directories: readonly string[];
  /** Gives a new directory the version 0 `meta.properties` that a broker in ZooKeeper mode needs. */
  readonly mayReturnToZooKeeper: boolean;
  /** A directory whose lock this process holds already, as a combined node's controller does. */
  readonly lockedDirectory?: string | undefined;
  /** Only the system's disk has locks, so whoever passes another disk passes this too. */
  readonly takeDirectory?: typeof openDataDirectory;
}

export interface OpenDirectories {
  readonly directories: readonly LogDirectory[];
  unlock(): void;
  /** Gives them up without the mark of a clean stop. */
  abandon(): void;
}

/** One that the disk fails is left offline. One that is in use or another's refuses the start. */
export function openDirectories(options: DirectoryOptions, shared: Shared): OpenDirectories {
  const { takeDirectory = openDataDirectory } = options;
  const paths = options.directories.map((path) => resolve(path));
  checkPaths(paths, options.source);
  const directories = paths.map((path) => new LogDirectory(path, shared));
  const locks: DataDirectory[] = [];
  const unlock = (): void => {
    for (const lock of locks) lock.close();
  };
  const abandon = (): void => {
    for (const directory of directories) directory.abandon();
    unlock();
  };
  try {
    // Those in use come first, so that a refusal over one of them makes no new directory.
    const exists = (directory: LogDirectory): number =>
      Number(directory.attempt(() => shared.disk.exists(directory.path)));
    for (const directory of directories.toSorted((one, other) => exists(other) - exists(one))) {
      const isLocked = options.lockedDirectory !== undefined && resolve(options.lockedDirectory) === directory.path;
      try {
        if (directory.isOnline) locks.push(takeDirectory({ ...options, path: directory.path, isLocked }));
      } catch (error) {
        if (!(error instanceof UnusableDirectoryError)) throw error;
        directory.fail(error);
      }
    }
    const found = new Map(directories.map((one) => [one, one.attempt(() => one.listPartitions()) ?? []]));
    const current = checkDistinct(found);
    for (const [directory, partitions] of found) {
      directory.attempt(() => directory.load(settleMoves(directory, partitions, current, directories)));
    }
    return { directories, unlock, abandon };
  } catch (error) {
    abandon();
    throw error;
  }
}

function checkPaths(paths: readonly string[], source: string): void {
  if (paths.length === 0) throw new OperatorError(`${source} names no log directory.`, "Set log.dirs.");
  for (const [index, path] of paths.entries()) {
    const outer = paths.find((other, at) => at !== index && (path + sep).startsWith(other + sep));
    if (outer === undefined) continue;
    throw new OperatorError(
      `log.dirs in ${source} names ${path} ${outer === path ? "twice" : `and ${outer}, which holds it`}.`,
      "Name each directory once, and none inside another.",
    );
  }
}

/** Returns the names of the partitions' directories. */
function checkDistinct(found: ReadonlyMap<LogDirectory, readonly PartitionName[]>): Set<string> {
  const holders = new Map<string, string>();
  const hold = (what: string, { path }: LogDirectory, fix: string): void => {
    const other = holders.get(what);
    if (other) throw new OperatorError(`Both ${other} and ${path} hold ${what}.`, fix);
    holders.set(what, path);
  };
  for (const [directory, partitions] of found) {
    for (const { name, kind } of partitions) {
      if (kind === "current") hold(name, directory, "Move the older copy out of the log directories.");
    }
  }
  const names = new Set(holders.keys());
  for (const directory of found.keys()) {
    const id = directory.attempt(() => directory.identify());
    const fix = "In the copy, remove the file pontoon-directory-id and any directory.id in meta.properties.";
    if (id) hold(`directory id ${id}`, directory, fix);
  }
  return names;
}

/** A `-future` directory is a copy that was being made from another log directory. One whose original is there stays a copy. */
function settleMoves(
  directory: LogDirectory,
  partitions: readonly PartitionName[],
  current: Set<string>,
  directories: readonly LogDirectory[],
): PartitionName[] {
  return partitions.flatMap((partition) => {
    if (partition.kind !== "future") return partition;
    const name = `${partition.topicName}-${partition.index}`;
    if (current.has(name)) return partition;
    // The original is retired just before the copy is renamed, but the original may also be on a failed disk.
    if (!directories.every(({ isOnline }) => isOnline)) return [];
    if (directory.disk.exists(join(directory.path, partition.name, UNFINISHED_FILE))) {
      directory.setAside(partition, "it is an unfinished copy of a partition whose directory is gone");
      return [];
    }
    directory.disk.rename(join(directory.path, partition.name), join(directory.path, name));
    directory.disk.syncDirectory(directory.path);
    current.add(name);
    return { ...partition, name, kind: "current" };
  });
}
