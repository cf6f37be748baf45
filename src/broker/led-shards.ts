// A coordinator's share of an internal topic: one shard for each partition that this broker leads.
import type { Cancel } from "../base/clock.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import type { BrokerContext } from "./context.ts";
import type { InternalTopics, LedPartition } from "./internal-topic.ts";
import { partitionFor } from "./placement.ts";

/** Serves one partition for one leader epoch. */
export interface LedShard {
  /** The code with which requests are refused, unless it is serving. */
  readonly refusal: number | undefined;
  /** Stops serving at once, and resolves when it has no timer left. */
  close(): Promise<void>;
}

export class LedShards<Shard extends LedShard> {
  readonly #context: BrokerContext;
  readonly #topicName: string;
  readonly #shards = new Map<number, Shard>();
  readonly #stopListening: Cancel;

  constructor(
    context: BrokerContext,
    internalTopics: InternalTopics,
    topicName: string,
    open: (partition: LedPartition) => Shard,
  ) {
    this.#context = context;
    this.#topicName = topicName;
    this.#stopListening = internalTopics.onLeading(topicName, (partition) => {
      if (!partition.ended.aborted) this.#keep(partition, open(partition));
    });
  }

  get byIndex(): ReadonlyMap<number, Shard> {
    return this.#shards;
  }

  /** The shard that serves the key, or the code to refuse its request with. */
  serving(key: string): Shard | number {
    const topic = this.#context.image().topics.get(this.#topicName);
    const shard = topic && this.#shards.get(partitionFor(key, topic.partitions.size));
    return shard ? (shard.refusal ?? shard) : ErrorCode.NOT_COORDINATOR;
  }

  async close(): Promise<void> {
    this.#stopListening();
    await Promise.all(Array.from(this.#shards.values(), (shard) => shard.close()));
  }

  #keep({ index, ended }: LedPartition, shard: Shard): void {
    this.#shards.set(index, shard);
    ended.addEventListener("abort", () => {
      if (this.#shards.get(index) === shard) this.#shards.delete(index);
      void shard.close();
    });
  }
}
