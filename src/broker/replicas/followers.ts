import { type Topic, topicById } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { Fetcher, type FetcherHost } from "./fetcher.ts";
import { Followed } from "./followed.ts";
import { type Holdings, partitionIdOf } from "./holdings.ts";
import { PartitionMap } from "./partition-map.ts";
import type { Invitations } from "./sparse-sessions.ts";

/**
 * The partitions that this broker follows, and one fetcher for each of their leaders. One whose log is empty has no
 * object, if its leader sends invitations.
 */
export class Followers implements FetcherHost {
  readonly #holdings: Holdings;
  readonly #followed = new PartitionMap<Followed>();
  readonly #fetchers = new Map<number, Fetcher>();

  constructor(holdings: Holdings) {
    this.#holdings = holdings;
  }

  /** Follows the image for one partition. */
  update(topic: Topic, index: number, partition: Partition | undefined, isInvited = false): void {
    const holdings = this.#holdings;
    const { nodeId, logger } = holdings.context;
    const current = this.#followed.get(topic.name, index);
    const follows =
      holdings.holds(partition) &&
      partition.leader !== nodeId &&
      partition.leader !== NO_LEADER &&
      !this.#hasLeft(partition);
    if (follows && current?.leaderEpoch === partition.leaderEpoch) {
      this.#fetchers.get(current.leaderId)?.setInSync(current, partition.isr.includes(nodeId));
      return;
    }
    if (current) this.#stop(current);
    if (!follows) return;

    const { leader, leaderEpoch } = partition;
    const fetcher = this.#fetchers.get(leader) ?? this.#startFetcher(leader);
    const mayOmit = fetcher.isSparse && !isInvited;
    if (mayOmit && !holdings.logs.has(topic.name, index)) return;
    const followed = new Followed(
      partitionIdOf(topic, index),
      leader,
      leaderEpoch,
      holdings.logOf(topic, index, partition),
    );
    try {
      followed.begin(logger);
    } catch (error) {
      // The store has reported the fault. This replica stays out of the ISR.
      if (error instanceof KafkaError) return;
      throw error;
    }
    if (mayOmit && followed.log.endOffset === 0n) return;
    this.#followed.set(topic.name, index, followed);
    fetcher.add(followed);
    fetcher.setInSync(followed, partition.isr.includes(nodeId));
  }

  followInvited(topics: Invitations["topics"]): void {
    for (const { topicId, partitions } of topics) {
      const topic = topicById(this.#holdings.image, topicId);
      if (topic) for (const index of partitions) this.update(topic, index, topic.partitions.get(index), true);
    }
  }

  followAllOf(leaderId: number): void {
    for (const topic of this.#holdings.image.topics.values()) {
      const { partitions } = topic;
      for (const index of partitions.indexesLedBy(leaderId)) this.update(topic, index, partitions.get(index));
    }
  }

  /** Call it once all of an image's partitions are updated. */
  reviewFetchers(changedBrokers: ReadonlySet<number>): void {
    for (const [leaderId, fetcher] of this.#fetchers) {
      if (fetcher.isNeedless) {
        fetcher.close();
        this.#fetchers.delete(leaderId);
      } else if (changedBrokers.has(leaderId)) fetcher.onLeaderRegistrationChange();
    }
  }

  dropOffline(): void {
    for (const followed of this.#followed.values()) if (!followed.log.isOnline) this.#stop(followed);
    this.reviewFetchers(new Set());
  }

  async close(): Promise<void> {
    const fetchers = [...this.#fetchers.values()];
    for (const fetcher of fetchers) fetcher.close();
    await Promise.all(fetchers.map((fetcher) => fetcher.stopped));
  }

  /**
   * A broker that is shutting down must not fetch once it is out of the ISR. A leader on Kafka 2.8 would see it caught
   * up, and hold every acks=all write for it until replica.lag.time.max.ms had passed.
   */
  #hasLeft({ isr }: Partition): boolean {
    const { image, context } = this.#holdings;
    const self = image.brokers.get(context.nodeId);
    return self?.shuttingDown === true && self.epoch === context.brokerEpoch() && !isr.includes(context.nodeId);
  }

  #startFetcher(leaderId: number): Fetcher {
    const fetcher = new Fetcher(this.#holdings, leaderId, this);
    this.#fetchers.set(leaderId, fetcher);
    return fetcher;
  }

  #stop(followed: Followed): void {
    this.#followed.delete(followed.topicName, followed.index);
    this.#fetchers.get(followed.leaderId)?.remove(followed);
  }
}
