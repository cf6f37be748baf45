import type { Topic } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import type { PartitionId } from "../../storage/data-log.ts";
import { BlankIsrs } from "./blank-isrs.ts";
import type { FetchSession } from "./fetch-session.ts";
import { type Holdings, partitionIdOf } from "./holdings.ts";
import { IsrChanges } from "./isr-changes.ts";
import { Leader, type LeaderHost } from "./leader.ts";
import { PartitionMap } from "./partition-map.ts";
import { type Sender, SparseSessions } from "./sparse-sessions.ts";

const NO_EPOCH = -1;

/**
 * The partitions that this broker leads. One that was never written has no object: each request makes its own, which is
 * good only for that turn.
 */
export class Leaders implements LeaderHost {
  readonly holdings: Holdings;
  readonly #kept = new PartitionMap<Leader>();
  readonly #unsettled = new Set<Leader>();
  readonly #isrChanges: IsrChanges;
  readonly #sparseSessions = new SparseSessions();
  readonly #blankIsrs: BlankIsrs;
  /** Those for which `find` has made a log since the last review. */
  readonly #borrowed: PartitionId[] = [];
  #mayLead = false;

  constructor(holdings: Holdings, closed: AbortSignal) {
    this.holdings = holdings;
    this.#isrChanges = new IsrChanges(holdings.context, closed);
    this.#blankIsrs = new BlankIsrs(holdings, this.#sparseSessions, (topic, index) => this.find(topic, index), closed);
  }

  /** Gives the error code if this broker does not lead it in the epoch that the caller knows. */
  find(topic: Topic | undefined, index: number, knownEpoch = NO_EPOCH): Leader | number {
    if (!topic) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    const kept = this.#kept.get(topic.name, index);
    if (kept?.log.isOnline) return epochError(knownEpoch, kept.epoch) || kept;

    const { holdings } = this;
    const partition = topic.partitions.get(index);
    if (!partition) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    if (!holdings.holds(partition)) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
    const refusal = epochError(knownEpoch, partition.leaderEpoch);
    if (refusal || !this.#leads(partition)) return refusal || ErrorCode.NOT_LEADER_OR_FOLLOWER;
    if (!holdings.logs.has(topic.name, index)) this.#borrowed.push(partitionIdOf(topic, index));
    const log = holdings.logOf(topic, index, partition);
    try {
      return new Leader(this, topic, index, partition, log);
    } catch (error) {
      if (error instanceof KafkaError) return error.code;
      throw error;
    }
  }

  /**
   * An image may still name this broker as leader from its previous run. A crash may have cut the log since, and writing
   * other records at the same offsets in the same epoch would go unnoticed. Says whether the answer changed.
   */
  checkRegistration(): boolean {
    const { image, context } = this.holdings;
    const self = image.brokers.get(context.nodeId);
    const before = this.#mayLead;
    this.#mayLead = self !== undefined && !self.fenced && self.epoch === context.brokerEpoch();
    return this.#mayLead !== before;
  }

  /** Follows the image for one partition. Returns its leader if that is new, and needs an object. */
  update(topic: Topic, index: number, partition: Partition | undefined): Leader | undefined {
    const kept = this.#kept.get(topic.name, index);
    const leads = partition !== undefined && this.#leads(partition);
    if (leads) this.#blankIsrs.onChange(topic, partition);
    if (leads && kept?.epoch === partition.leaderEpoch && kept.log.isOnline) {
      kept.update(partition);
      if (!kept.isBlank) return undefined;
      this.#drop(kept);
      this.holdings.logs.release(kept);
      return undefined;
    }
    if (kept) this.#forget(kept);
    else if (!leads || !(this.holdings.logs.has(topic.name, index) || isInternalTopic(topic.name))) return undefined;
    const found = leads ? this.find(topic, index) : undefined;
    const leader = found instanceof Leader ? found : undefined;
    kept?.end(leader);
    leader?.review();
    return leader;
  }

  keep(leader: Leader, isSettled: boolean): void {
    if (this.#kept.get(leader.topicName, leader.index) !== leader)
      this.#kept.set(leader.topicName, leader.index, leader);
    if (isSettled) this.#unsettled.delete(leader);
    else this.#unsettled.add(leader);
  }

  sendProposal(leader: Leader): void {
    this.#isrChanges.send(leader);
  }

  invite(leader: Leader): void {
    this.#sparseSessions.invite(leader);
  }

  /** A follower that got no session cannot be invited. It sees that from the reply, and names all its partitions. */
  onSparseSession(session: FetchSession, sender: Sender): void {
    if (session.id === 0 || !session.isFollower) return;
    const written = [...this.#kept.values()].filter(({ log }) => log.isOnline && log.endOffset > 0n);
    this.#sparseSessions.open(session, sender, written);
    this.#blankIsrs.onFollowerChange();
  }

  onBrokerChange(): void {
    this.#blankIsrs.onFollowerChange();
  }

  /** Does what the passing of time calls for. */
  review(): void {
    for (const leader of this.#unsettled) leader.review();
    this.#sparseSessions.dropClosed();
    const { image, logs } = this.holdings;
    for (const id of this.#borrowed.splice(0)) {
      // Otherwise a fetcher may have the log by now.
      const isLed = image.topics.get(id.topicName)?.partitions.get(id.index)?.leader === this.holdings.context.nodeId;
      if (!this.#kept.get(id.topicName, id.index) && isLed) logs.release(id);
    }
  }

  dropOffline(): void {
    for (const leader of this.#kept.values()) if (!leader.log.isOnline) this.#drop(leader);
  }

  close(): void {
    this.#mayLead = false;
    for (const leader of this.#kept.values()) this.#drop(leader);
  }

  #leads(partition: Partition): boolean {
    return this.#mayLead && partition.leader === this.holdings.context.nodeId;
  }

  #drop(leader: Leader): void {
    this.#forget(leader);
    leader.end();
  }

  #forget(leader: Leader): void {
    this.#kept.delete(leader.topicName, leader.index);
    this.#unsettled.delete(leader);
  }
}

export function epochError(knownEpoch: number, leaderEpoch: number): number {
  if (knownEpoch === NO_EPOCH || knownEpoch === leaderEpoch) return ErrorCode.NONE;
  return knownEpoch < leaderEpoch ? ErrorCode.FENCED_LEADER_EPOCH : ErrorCode.UNKNOWN_LEADER_EPOCH;
}
