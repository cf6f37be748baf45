// Which groups this broker coordinates: those of the partitions of __consumer_offsets that it leads.
import type { Cancel } from "../../base/clock.ts";
import type { Release } from "../../metadata/ledger.ts";
import { OFFSETS_TOPIC } from "../../metadata/topic-names.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { BrokerContext } from "../context.ts";
import type { InternalTopics, LedPartition } from "../internal-topic.ts";
import { DeletedTopics } from "./deleted-topics.ts";
import { partitionFor } from "./placement.ts";
import { fitsRecord } from "./records.ts";
import { type GroupSettings, readGroupSettings } from "./settings.ts";
import { Shard } from "./shard.ts";

export class Coordinator {
  readonly context: BrokerContext;
  readonly settings: GroupSettings;
  readonly #shards = new Map<number, Shard>();
  readonly #stopListening: Cancel;
  readonly #deleted: DeletedTopics;

  constructor(context: BrokerContext, internalTopics: InternalTopics) {
    this.context = context;
    this.settings = readGroupSettings((key) => context.brokerSetting(key));
    this.#deleted = new DeletedTopics(context.nodeId);
    this.#stopListening = internalTopics.onLeading(OFFSETS_TOPIC, (partition) => this.#lead(partition));
  }

  get shards(): Shard[] {
    return [...this.#shards.values()];
  }

  /** The shard that serves the group, or the code to refuse its request with. */
  shardFor(groupId: string): Shard | number {
    if (!fitsRecord(groupId)) return ErrorCode.INVALID_GROUP_ID;
    const topic = this.context.image().topics.get(OFFSETS_TOPIC);
    const shard = topic && this.#shards.get(partitionFor(groupId, topic.partitions.size));
    return shard ? (shard.refusal ?? shard) : ErrorCode.NOT_COORDINATOR;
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
    for (const [index, shard] of this.#shards) {
      if (shard.refusal !== undefined) continue;
      this.#deleted.take(index);
      shard.forgetTopics(deleted);
    }
  }

  async close(): Promise<void> {
    this.#stopListening();
    await Promise.all(this.shards.map((shard) => shard.close()));
  }

  #lead(partition: LedPartition): void {
    if (partition.ended.aborted) return;
    const shard = new Shard(this.context, this.settings, partition, () => this.#deleted.take(partition.index));
    this.#shards.set(partition.index, shard);
    partition.ended.addEventListener("abort", () => {
      if (this.#shards.get(partition.index) === shard) this.#shards.delete(partition.index);
      void shard.close();
    });
  }
}
