// The names at the top of a log directory. Every subdirectory must be one that Kafka 2.8 can start on.
import { join } from "node:path";
import { parseProperties } from "../../base/properties.ts";
import type { Random } from "../../base/random.ts";
import { isUuid, randomUuid, type Uuid } from "../../base/uuid.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { META_FILE } from "../data-directory.ts";
import type { Disk } from "../disk.ts";
import { readText, replaceFile } from "../files.ts";

const CLEAN_STOP_FILE = ".kafka_cleanshutdown";
export const ID_FILE = "pontoon-directory-id";
/** In a `-future` directory until it holds all of its log. */
export const UNFINISHED_FILE = "pontoon-unfinished-copy";
export const SET_ASIDE_PREFIX = "__pontoon_set_aside_";
export const MAX_NAME_LENGTH = 255;

/** No topic may have such a name. */
export function isSetAsideName(topicName: string): boolean {
  return topicName.startsWith(SET_ASIDE_PREFIX) && /^[0-9a-f]{32}$/.test(topicName.slice(SET_ASIDE_PREFIX.length));
}

export interface PartitionName {
  readonly name: string;
  readonly topicName: string;
  readonly index: number;
  readonly kind: "current" | "delete" | "future" | "stray";
}

/** Undefined for a directory that holds no partition's data. */
export function parsePartitionName(name: string): PartitionName | undefined {
  const [, topicName, index, kind] = /^([\w.-]+)-(\d+)(?:\.\w+-(delete|future|stray))?$/.exec(name) ?? [];
  if (!topicName || topicName === "__cluster_metadata" || isSetAsideName(topicName)) return undefined;
  return { name, topicName, index: Number(index), kind: (kind ?? "current") as PartitionName["kind"] };
}

/** A unique name of the form that Kafka gives a directory on its way out. */
export function retiredName(topicName: string, index: number, kind: "delete" | "stray", random: Random): string {
  const suffix = `-${index}.${random.bytes(16).toString("hex")}-${kind}`;
  return topicName.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
}

/** A unique name of the form that Kafka gives a copy in another log directory. Throws INVALID_TOPIC_EXCEPTION. */
export function futureName(topicName: string, index: number, random: Random): string {
  const name = `${topicName}-${index}.${random.bytes(16).toString("hex")}-future`;
  if (name.length <= MAX_NAME_LENGTH) return name;
  throw new KafkaError("INVALID_TOPIC_EXCEPTION", "The topic's name is too long for its replicas to be moved.");
}

/**
 * Releases before 3.6.1 do not start beside a `-stray` directory, and under a partition's name retention would empty it.
 * So they go inside a directory that passes for an empty partition, named apart from that of every other log directory.
 */
export function setAsideFolder(directoryId: Uuid): string {
  return `${SET_ASIDE_PREFIX}${Buffer.from(directoryId, "base64url").toString("hex")}-0`;
}

/** Through 3.6, a broker needs the `meta.properties` of all its directories to be equal, so we add no id to those. */
export function establishDirectoryId(disk: Disk, directory: string, random: Random): Uuid {
  const stored = [
    parseProperties(readText(disk, join(directory, META_FILE)) ?? "").get("directory.id"),
    readText(disk, join(directory, ID_FILE))?.trim(),
  ].find((id) => id !== undefined && isUuid(id));
  if (stored) return stored;
  const id = randomUuid(random);
  replaceFile(disk, join(directory, ID_FILE), `${id}\n`);
  return id;
}

/** Removes the mark of a clean stop, and says whether there was one. */
export function takeCleanStop(disk: Disk, directory: string): boolean {
  if (!disk.exists(join(directory, CLEAN_STOP_FILE))) return false;
  disk.remove(join(directory, CLEAN_STOP_FILE));
  disk.syncDirectory(directory);
  return true;
}

export function markCleanStop(disk: Disk, directory: string, brokerEpoch: bigint): void {
  replaceFile(disk, join(directory, CLEAN_STOP_FILE), `{"version":0,"brokerEpoch":${brokerEpoch}}`);
}
