// An entity is a znode that holds keyed entries and belongs to no topic: a broker's config, a client's quotas and
// credentials, a resource's ACLs, or a token. Both stores are read as entries, so one comparison serves every kind.
import type { Random } from "../../../src/base/random.ts";
import type { Delta } from "../../../src/metadata/delta.ts";
import type { Image } from "../../../src/metadata/image.ts";
import type { MetadataRecord } from "../../../src/metadata/records.ts";
import type { Operation, Znode, ZooKeeper } from "../../zookeeper/zookeeper.ts";

/** Values are spelled one way only, so that equal text means an equal value. They may be secrets. */
export type Entries = ReadonlyMap<string, string>;
export const NO_ENTRIES: Entries = new Map();

/** New values by key. Undefined removes the entry. */
export type Changes = ReadonlyMap<string, string | undefined>;

export interface EntityKind {
  /** Its znodes are below these. */
  readonly roots: readonly string[];
  pathsInZooKeeper(zookeeper: ZooKeeper): Promise<string[]>;
  pathsInLog(image: Image): Iterable<string>;
  /** The entries that a batch touched. */
  touchedBy(delta: Delta): Iterable<readonly [path: string, key: string]>;
  /** Throws MalformedZnode. */
  stored(path: string, znode: Pick<Znode, "data" | "childCount">): Entries;
  logged(path: string, image: Image): Entries;
  recordsFor(path: string, changes: Changes, image: Image, random: Random): MetadataRecord[];
  /** The znode's next data, with every other entry left as it is spelled. Undefined if the znode should go. */
  merge(path: string, data: Buffer | undefined, changes: Changes, random: Random): Buffer | undefined;
  /** What makes running brokers read the znode again. */
  noticeOf(path: string): Operation;
  /** An entry, or the lack of it, as an operator may see it. */
  describe(key: string, value: string | undefined): string;
}

export async function childPaths(zookeeper: ZooKeeper, parents: readonly string[]): Promise<string[]> {
  const lists = await Promise.all(parents.map((parent) => zookeeper.children(parent)));
  return parents.flatMap((parent, at) => (lists[at] ?? []).sort().map((name) => `${parent}/${name}`));
}

export function withChanges(entries: Entries, changes: Changes): Map<string, string> {
  const merged = new Map(entries);
  for (const [key, value] of changes) {
    if (value === undefined) merged.delete(key);
    else merged.set(key, value);
  }
  return merged;
}

/** The values that these keys have in the entries. */
export function changesTo(entries: Entries, keys: Iterable<string>): Changes {
  return new Map(Array.from(keys, (key) => [key, entries.get(key)]));
}
