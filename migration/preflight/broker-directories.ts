// What a broker's log directories hold. Nothing here writes.
import { closeSync, existsSync, openSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { tryLock } from "fs-native-extensions";
import { Settings, splitList } from "../../src/base/settings.ts";
import { logFolderIn } from "../../src/raft/metadata-log.ts";

export const KAFKA_DEFAULT_LOG_DIR = "/tmp/kafka-logs";
/** A partition, or a copy of one that is moving between directories. Kafka does not load the other kinds. */
const PARTITION = /^.+-\d+(\.[0-9a-f]{32}-future)?$/;

export interface LogDirectory {
  readonly path: string;
  /** Its meta.properties, which a directory that no broker has used lacks. */
  readonly meta: Settings | undefined;
  readonly brokerId: number | undefined;
  /** A running broker holds its lock. */
  readonly inUse: boolean;
  readonly subdirectories: readonly string[];
}

export function readLogDirectories(config: Settings): LogDirectory[] {
  const paths = config.optional("log.dirs") ?? config.optional("log.dir") ?? KAFKA_DEFAULT_LOG_DIR;
  return splitList(paths).map((path) => readLogDirectory(resolve(path)));
}

export function readLogDirectory(path: string): LogDirectory {
  const entries = existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [];
  const has = (name: string): boolean => entries.some((entry) => entry.name === name);
  const meta = has("meta.properties") ? Settings.fromFile(join(path, "meta.properties")) : undefined;
  return {
    path,
    meta,
    brokerId: meta?.integer(meta.optional("version") === "1" ? "node.id" : "broker.id"),
    inUse: has(".lock") && isLocked(join(path, ".lock")),
    subdirectories: entries.filter((entry) => !entry.isFile()).map((entry) => entry.name),
  };
}

/** Closing the file releases the lock again. */
function isLocked(path: string): boolean {
  const file = openSync(path, "r+");
  try {
    return !tryLock(file);
  } finally {
    closeSync(file);
  }
}

/** The paths of partitions with no topic id on disk. In KRaft mode Kafka sets these aside and starts them empty. */
export function partitionsWithoutId({ path, subdirectories }: LogDirectory): string[] {
  return subdirectories
    .filter((name) => PARTITION.test(name))
    .map((name) => join(path, name))
    .filter((partition) => partition !== logFolderIn(path))
    .filter((partition) => !statSync(join(partition, "partition.metadata"), { throwIfNoEntry: false })?.size);
}
