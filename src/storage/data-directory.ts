import { accessSync, closeSync, constants, openSync } from "node:fs";
import { join, resolve } from "node:path";
import { tryLock } from "fs-native-extensions";
import { messageOf, OperatorError, systemCodeOf } from "../base/errors.ts";
import { formatProperties, parseProperties } from "../base/properties.ts";
import { systemRandom } from "../base/random.ts";
import { randomUuid } from "../base/uuid.ts";
import { systemDisk } from "./disk.ts";
import { readText, replaceFile } from "./files.ts";

export const META_FILE = "meta.properties";

export interface DataDirectoryOptions {
  readonly path: string;
  readonly nodeId: number;
  readonly clusterId: string;
  /** The config file that gave these values, for messages. */
  readonly source: string;
  /** Gives a new directory the version 0 `meta.properties` that a broker in ZooKeeper mode needs. */
  readonly mayReturnToZooKeeper?: boolean;
  /** This process holds the lock already. */
  readonly isLocked?: boolean;
}

/** The system refused, as it does when a disk has failed. */
export class UnusableDirectoryError extends OperatorError {}

export interface DataDirectory {
  /** Absolute. */
  readonly path: string;
  /** Releases the lock. */
  close(): void;
}

interface Owner {
  readonly clusterId: string;
  readonly nodeId: number;
}

/** Takes the directory for this node, making it on first use. A refusal changes nothing. */
export function openDataDirectory(options: DataDirectoryOptions): DataDirectory {
  const path = resolve(options.path);
  let lock: number | undefined;
  const close = (): void => {
    if (lock !== undefined) closeSync(lock);
    lock = undefined;
  };
  try {
    // Checked before the lock file is made, so that a refusal leaves none behind, and again under the lock.
    checkOwner(path, options);
    systemDisk.makeDirectory(path);
    accessSync(path, constants.R_OK | constants.W_OK | constants.X_OK);
    lock = openSync(join(path, ".lock"), "a");
    if (!options.isLocked && !tryLock(lock)) {
      throw new OperatorError(
        `The data directory ${path} (from ${options.source}) is in use by another process.`,
        "Stop the Pontoon or Kafka node that is running on it, or give this node a directory of its own.",
      );
    }
    if (!checkOwner(path, options)) writeOwner(path, options);
    return { path, close };
  } catch (error) {
    close();
    if (!systemCodeOf(error)) throw error;
    throw new UnusableDirectoryError(
      `Cannot use the data directory ${path} (from ${options.source}): ${messageOf(error)}.`,
      "Make it a directory that this user can write, or name another.",
    );
  }
}

/** Undefined if the directory has never been used. */
export function readStoredClusterId(path: string): string | undefined {
  return readStoredOwner(path)?.clusterId;
}

export function readStoredOwner(path: string): Owner | undefined {
  try {
    return readOwner(resolve(path));
  } catch (error) {
    if (!systemCodeOf(error)) throw error;
    throw new OperatorError(
      `Cannot read the data directory ${path}: ${messageOf(error)}.`,
      "Make it a directory that this user can write, or name another.",
    );
  }
}

/** Says whether the directory has an owner, and throws if that is another node. */
function checkOwner(path: string, { nodeId, clusterId, source }: DataDirectoryOptions): boolean {
  const owner = readOwner(path);
  if (!owner) return false;
  const file = join(path, META_FILE);
  if (owner.clusterId !== clusterId) {
    throw new OperatorError(
      `The data directory belongs to another cluster: ${file} has cluster id ${owner.clusterId}, but ${source} has ${clusterId}.`,
      `Correct cluster.id in ${source}, or give this node an empty directory.`,
    );
  }
  if (owner.nodeId !== nodeId) {
    throw new OperatorError(
      `The data directory belongs to another node: ${file} has node id ${owner.nodeId}, but ${source} has ${nodeId}.`,
      `Correct node.id in ${source}, or give this node a directory of its own.`,
    );
  }
  return true;
}

function readOwner(path: string): Owner | undefined {
  const file = join(path, META_FILE);
  const text = readText(systemDisk, file);
  if (text === undefined) return undefined;
  const properties = parseProperties(text);
  const version = properties.get("version");
  const clusterId = properties.get("cluster.id");
  const nodeId = properties.get(version === "0" ? "broker.id" : "node.id") ?? "";
  if ((version !== "0" && version !== "1") || !clusterId || !/^\d+$/.test(nodeId)) {
    throw new OperatorError(
      `${file} does not say whose data this is: it needs a version of 0 or 1, a cluster id and a node id.`,
      "Restore the file from a backup, or give this node an empty directory.",
    );
  }
  return { clusterId, nodeId: Number(nodeId) };
}

function writeOwner(path: string, { nodeId, clusterId, mayReturnToZooKeeper }: DataDirectoryOptions): void {
  const properties = mayReturnToZooKeeper
    ? { version: "0", "cluster.id": clusterId, "broker.id": String(nodeId) }
    : { version: "1", "cluster.id": clusterId, "node.id": String(nodeId), "directory.id": randomUuid(systemRandom) };
  replaceFile(systemDisk, join(path, META_FILE), formatProperties(Object.entries(properties)));
}
