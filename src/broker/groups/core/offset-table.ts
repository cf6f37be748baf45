import type { Uuid } from "../../../base/uuid.ts";
import type { TopicPartition } from "../../placement.ts";

export interface CommittedOffset {
  readonly offset: bigint;
  readonly leaderEpoch: number;
  readonly metadata: string;
  readonly commitWallMs: number;
  /** Set only by old clients that ask for a retention of their own. */
  readonly expireWallMs: number | undefined;
  /** Only Kafka 4.1 and later record it. */
  readonly topicId: Uuid | undefined;
  /** It is hidden from then on, even while its tombstone cannot be written: a new topic may take the name. */
  topicDeleted: boolean;
}

export interface OffsetEntry<T = CommittedOffset> extends TopicPartition {
  readonly value: T;
}

/** A value for each of some partitions, by topic. */
export class OffsetTable<T = CommittedOffset> {
  readonly #topics = new Map<string, Map<number, T>>();

  get isEmpty(): boolean {
    return this.#topics.size === 0;
  }

  get({ topic, partition }: TopicPartition): T | undefined {
    return this.#topics.get(topic)?.get(partition);
  }

  set({ topic, partition }: TopicPartition, value: T): void {
    const partitions = this.#topics.get(topic);
    if (partitions) partitions.set(partition, value);
    else this.#topics.set(topic, new Map([[partition, value]]));
  }

  delete({ topic, partition }: TopicPartition): void {
    const partitions = this.#topics.get(topic);
    if (partitions?.delete(partition) && partitions.size === 0) this.#topics.delete(topic);
  }

  *entries(includesTopic: (topic: string) => boolean = () => true): Generator<OffsetEntry<T>> {
    for (const [topic, partitions] of this.#topics) {
      if (includesTopic(topic)) for (const [partition, value] of partitions) yield { topic, partition, value };
    }
  }
}
