// Which groups this broker coordinates: those of the partitions of __consumer_offsets that it leads.
import type { Release } from "../../metadata/ledger.ts";
import { OFFSETS_TOPIC } from "../../metadata/topic-names.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { BrokerContext } from "../context.ts";
import { fitsRecord } from "../coordinator-records.ts";
import type { InternalTopics } from "../internal-topic.ts";
import { LedShards } from "../led-shards.ts";
import { DeletedTopics } from "./deleted-topics.ts";
import { type GroupSettings, readGroupSettings } from "./settings.ts";
import { Shard } from "./shard.ts";

export class Coordinator {
  readonly context: BrokerContext;
  readonly settings: GroupSettings;
  readonly #shards: LedShards<Shard>;
  readonly #deleted: DeletedTopics;

  constructor(context: BrokerContext, internalTopics: InternalTopics) {
    this.context = context;
    this.settings = readGroupSettings((key) => context.brokerSetting(key));
    this.#deleted = new DeletedTopics(context.nodeId);
    this.#shards = new LedShards(
      context,
      internalTopics,
      OFFSETS_TOPIC,
      (partition) => new Shard(context, this.settings, partition, () => this.#deleted.take(partition.index)),
    );
  }

  get shards(): Shard[] {
    return [...this.#shards.byIndex.values()];
  }

  /** The shard that serves the group, or the code to refuse its request with. */
  shardFor(groupId: string): Shard | number {
    return fitsRecord(groupId) ? this.#shards.serving(groupId) : ErrorCode.INVALID_GROUP_ID;
  }

  /** As `shardFor`, for requests about members. Old clients may store offsets under an empty id, but not join it. */
  shardForMembers(groupId: string): Shard | number {
    return groupId === "" ? ErrorCode.INVALID_GROUP_ID : this.shardFor(groupId);
  }

  hasPartition(topic: string, partition: number): boolean {
    return partition >= 0 && partition < (this.context.image().topics.get(topic)?.partitions.size ?? 0);
  }

  apply(release: Release): void {
    const deleted = this.#deleted.apply(release);
    if (deleted.size === 0) return;
    for (const [index, shard] of this.#shards.byIndex) {
      if (shard.refusal !== undefined) continue;
      this.#deleted.take(index);
      shard.forgetTopics(deleted);
    }
  }

  close(): Promise<void> {
    return this.#shards.close();
  }
}
