// The deleted topics whose offsets a partition of __consumer_offsets may still hold, because it was loading or had no
// leader. A stored offset names its topic only by name, so once another broker may have led the partition, and taken
// commits for a new topic of that name, the name must not be acted on.
import type { Release } from "../../metadata/ledger.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { OFFSETS_TOPIC } from "../../metadata/topic-names.ts";

/** For each partition. A topic past this still loses its offsets at the next load, unless it exists again by then. */
const MAX_NAMES = 10_000;

export class DeletedTopics {
  readonly #nodeId: number;
  readonly #byPartition = new Map<number, Set<string>>();

  constructor(nodeId: number) {
    this.#nodeId = nodeId;
  }

  /** Returns the names of the topics that this release deletes. */
  apply({ before, after, delta }: Release): ReadonlySet<string> {
    const deleted = [...delta.topics.keys()].filter((name) => {
      const id = before.topics.get(name)?.id;
      return id !== undefined && id !== after.topics.get(name)?.id;
    });
    if (deleted.length === 0 && !delta.topics.has(OFFSETS_TOPIC)) return new Set();
    const isOursOrNone = (leader: number): boolean => leader === this.#nodeId || leader === NO_LEADER;
    for (const [index, now] of after.topics.get(OFFSETS_TOPIC)?.partitions.entries() ?? []) {
      const old = before.topics.get(OFFSETS_TOPIC)?.partitions.get(index);
      const mayBeOurs = now.replicas.includes(this.#nodeId) && isOursOrNone(now.leader);
      const isUnbroken = mayBeOurs && old && isOursOrNone(old.leader) && now.leaderEpoch - old.leaderEpoch <= 1;
      if (!isUnbroken) this.#byPartition.delete(index);
      if (!mayBeOurs) continue;
      const names = this.#byPartition.get(index) ?? new Set();
      for (const name of deleted) {
        if (names.size < MAX_NAMES && (isUnbroken || !after.topics.has(name))) names.add(name);
      }
      this.#byPartition.set(index, names);
    }
    return new Set(deleted);
  }

  /** For a shard that serves, and now deletes their offsets. */
  take(index: number): ReadonlySet<string> {
    const names = this.#byPartition.get(index) ?? new Set();
    this.#byPartition.delete(index);
    return names;
  }
}
