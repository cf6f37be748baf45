import type { TopicPartition } from "../../placement.ts";
import { type CommittedOffset, type OffsetEntry, OffsetTable } from "./offset-table.ts";

interface Pending {
  readonly producerId: bigint;
  readonly committed: CommittedOffset;
  /** A later record is in force. The later record wins, not the later marker, because that is the one compaction keeps. */
  isOutdated: boolean;
}

/** The offsets that transactions have written, and whose markers have not come. Fed in the order of the log. */
export class PendingOffsets {
  /** For each partition, the earliest record first. */
  readonly #table = new OffsetTable<Pending[]>();

  get isEmpty(): boolean {
    return this.#table.isEmpty;
  }

  has(partition: TopicPartition): boolean {
    return this.#table.get(partition) !== undefined;
  }

  *entries(includesTopic?: (topic: string) => boolean): Generator<OffsetEntry> {
    for (const entry of this.#table.entries(includesTopic)) {
      for (const { committed } of entry.value) yield { ...entry, value: committed };
    }
  }

  /** Takes in one record of an offset, or its tombstone. `offsets` are those in force. */
  record(entry: OffsetEntry<CommittedOffset | null>, producerId: bigint | undefined, offsets: OffsetTable): void {
    const earlier = this.#table.get(entry) ?? [];
    if (!entry.value) {
      offsets.delete(entry);
      this.#table.delete(entry);
    } else if (producerId === undefined) {
      offsets.set(entry, entry.value);
      for (const pending of earlier) pending.isOutdated = true;
    } else {
      const others = earlier.filter((pending) => pending.producerId !== producerId);
      this.#table.set(entry, [...others, { producerId, committed: entry.value, isOutdated: false }]);
    }
  }

  /** Takes in a marker. */
  end(producerId: bigint, isCommit: boolean, offsets: OffsetTable): void {
    for (const entry of this.#table.entries()) {
      const position = entry.value.findIndex((pending) => pending.producerId === producerId);
      if (position < 0) continue;
      const [ended] = entry.value.splice(position, 1);
      if (entry.value.length === 0) this.#table.delete(entry);
      if (!ended || !isCommit || ended.isOutdated) continue;
      offsets.set(entry, ended.committed);
      for (const pending of entry.value.slice(0, position)) pending.isOutdated = true;
    }
  }
}
