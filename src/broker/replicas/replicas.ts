// The data path of a broker: it follows the images, and leads or copies each partition that is assigned here.

import { type Cancel, every } from "../../base/clock.ts";
import { EMPTY_IMAGE, type Image, type Topic } from "../../metadata/image.ts";
import type { Release } from "../../metadata/ledger.ts";
import type { Route } from "../../network/dispatch.ts";
import { parseStoreSettings } from "../../storage/log-config.ts";
import type { Catalog, LogStore } from "../../storage/log-store.ts";
import type { BrokerContext, BrokerPart } from "../context.ts";
import type { InternalTopics, LedPartition } from "../internal-topic.ts";
import type { AddressedMarker, MarkerWriter } from "../transactions/ports.ts";
import { alterReplicaLogDirsRoute } from "./apis/alter-replica-log-dirs.ts";
import { deleteRecordsRoute } from "./apis/delete-records.ts";
import { describeLogDirsRoute } from "./apis/describe-log-dirs.ts";
import { describeProducersRoute } from "./apis/describe-producers.ts";
import { fetchRoute } from "./apis/fetch.ts";
import { listOffsetsRoute } from "./apis/list-offsets.ts";
import { notControllerRoutes } from "./apis/not-controller.ts";
import { offsetForLeaderEpochRoute } from "./apis/offset-for-leader-epoch.ts";
import { produceRoute } from "./apis/produce.ts";
import { writeTxnMarkersRoute } from "./apis/write-txn-markers.ts";
import { Followers } from "./followers.ts";
import { Holdings, partitionIdOf } from "./holdings.ts";
import { Leader } from "./leader.ts";
import { Leaders } from "./leaders.ts";
import { ledPartition } from "./led-partition.ts";
import { ReadAhead } from "./read-ahead.ts";
import { SessionCache } from "./session-cache.ts";
import { TransactionGate } from "./transaction-gate.ts";

/** How often lagging followers and unused sessions are looked for. */
const REVIEW_INTERVAL_MS = 500;
/** By this time after an election the followers have heard of it too, but may be held in a fetch that lacks the partition. */
const ELECTION_SPREAD_MS = 30;

interface Coordinator {
  readonly topicName: string;
  readonly listener: (partition: LedPartition) => void;
}

export function createReplicas(context: BrokerContext, logs: LogStore): BrokerPart & InternalTopics & MarkerWriter {
  return new Replicas(context, logs);
}

class Replicas implements BrokerPart, InternalTopics, MarkerWriter {
  readonly #closing = new AbortController();
  readonly #holdings: Holdings;
  readonly #leaders: Leaders;
  readonly #followers: Followers;
  readonly #gate: TransactionGate;
  readonly #sessions: SessionCache;
  readonly #readAhead: ReadAhead;
  readonly #coordinators = new Set<Coordinator>();
  readonly #cancels: readonly Cancel[];
  #cancelAnswer: Cancel | undefined;

  constructor(context: BrokerContext, logs: LogStore) {
    this.#holdings = new Holdings(context, logs);
    this.#leaders = new Leaders(this.#holdings, this.#closing.signal);
    this.#followers = new Followers(this.#holdings);
    this.#gate = new TransactionGate(this.#leaders);
    this.#sessions = new SessionCache(context.random);
    this.#readAhead = new ReadAhead(context.clock);
    this.#cancels = [
      logs.onDirectoryFailure(() => this.#dropOffline()),
      every(context.clock, REVIEW_INTERVAL_MS, () => {
        this.#leaders.review();
        this.#sessions.dropIdle(context.clock.nowMs());
        this.#readAhead.dropStale();
      }),
    ];
  }

  routes(listenerName: string): Route[] {
    const leaders = this.#leaders;
    return [
      produceRoute(leaders, this.#gate, listenerName),
      fetchRoute(leaders, this.#sessions, this.#readAhead, listenerName),
      listOffsetsRoute(leaders),
      offsetForLeaderEpochRoute(leaders),
      deleteRecordsRoute(leaders),
      describeLogDirsRoute(this.#holdings),
      writeTxnMarkersRoute(this.#gate),
      describeProducersRoute(this.#holdings),
      alterReplicaLogDirsRoute(this.#holdings),
      ...notControllerRoutes,
    ];
  }

  apply({ before, after, delta }: Release): void {
    if (this.#closing.signal.aborted) return;
    const holdings = this.#holdings;
    holdings.image = after;
    const { logs, context } = holdings;
    if (before.brokerConfigs !== after.brokerConfigs) logs.configure(parseStoreSettings(context.brokerSetting));
    if (before === EMPTY_IMAGE) logs.serve(catalogOf(holdings));
    for (const [name, { configKeys }] of delta.topics) if (configKeys.size > 0) logs.onTopicConfigChange(name);

    const hasNewStanding = this.#leaders.checkRegistration();
    for (const [name, { partitions }] of delta.topics) this.#updateTopic(name, before, partitions);
    for (const topic of hasNewStanding ? after.topics.values() : []) {
      for (const index of topic.partitions.indexesLedBy(context.nodeId)) this.#updatePartition(topic, index, undefined);
    }
    if (delta.brokers.size > 0) this.#leaders.onBrokerChange();
    this.#followers.reviewFetchers(delta.brokers);
  }

  onLeading(topicName: string, listener: (partition: LedPartition) => void): Cancel {
    const coordinator = { topicName, listener };
    this.#coordinators.add(coordinator);
    const topic = this.#holdings.image.topics.get(topicName);
    for (let index = 0; topic && index < topic.partitions.size; index++) {
      const leader = this.#leaders.find(topic, index);
      if (leader instanceof Leader) this.#hand(coordinator, leader);
    }
    return () => void this.#coordinators.delete(coordinator);
  }

  writeMarker(addressed: AddressedMarker): Promise<number> {
    return this.#gate.writeMarker(addressed);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const cancel of this.#cancels) cancel();
    this.#cancelAnswer?.();
    this.#leaders.close();
    this.#tellAllWatchers();
    await this.#followers.close();
  }

  #updateTopic(name: string, previous: Image, changed: Iterable<number>): void {
    const old = previous.topics.get(name);
    const topic = this.#holdings.image.topics.get(name);
    const isSame = old?.id === topic?.id;
    if (old && !isSame) this.#removeTopic(old);
    if (!topic) return;
    if (isSame) for (const index of changed) this.#updatePartition(topic, index, old);
    else for (let index = 0; index < topic.partitions.size; index++) this.#updatePartition(topic, index, undefined);
  }

  #removeTopic(topic: Topic): void {
    for (const [index, partition] of topic.partitions.entries()) {
      if (this.#holdings.holds(partition)) this.#removeReplica(topic, index);
    }
    this.#holdings.consumers.tellTopic(topic.name);
    this.#holdings.followers.tellTopic(topic.name);
  }

  #removeReplica(topic: Topic, index: number): void {
    this.#followers.update(topic, index, undefined);
    this.#leaders.update(topic, index, undefined);
    this.#holdings.logs.delete(partitionIdOf(topic, index));
  }

  #updatePartition(topic: Topic, index: number, old: Topic | undefined): void {
    const holdings = this.#holdings;
    const partition = topic.partitions.get(index);
    if (holdings.holds(partition)) {
      // Both end the old role in this turn, so nothing can write to the log in two roles.
      const elected = this.#leaders.update(topic, index, partition);
      this.#followers.update(topic, index, partition);
      if (elected) this.#announce(elected);
      if (partition.leader === holdings.context.nodeId && !this.#cancelAnswer) {
        if (partition.leaderEpoch !== old?.partitions.get(index)?.leaderEpoch) this.#answerFollowersSoon();
      }
    } else if (holdings.holds(old?.partitions.get(index))) this.#removeReplica(topic, index);
    holdings.tellWatchers(topic.name, index);
  }

  #announce(leader: Leader): void {
    for (const coordinator of this.#coordinators) {
      if (coordinator.topicName === leader.topicName) this.#hand(coordinator, leader);
    }
  }

  #answerFollowersSoon(): void {
    this.#cancelAnswer = this.#holdings.context.clock.after(ELECTION_SPREAD_MS, () => {
      this.#cancelAnswer = undefined;
      this.#sessions.answerFollowers();
    });
  }

  /** The listener runs once every part of the broker has the image. */
  #hand(coordinator: Coordinator, leader: Leader): void {
    const partition = ledPartition(leader, this.#gate, this.#holdings.context);
    queueMicrotask(() => {
      if (!leader.isEnded && this.#coordinators.has(coordinator)) coordinator.listener(partition);
    });
  }

  #dropOffline(): void {
    this.#leaders.dropOffline();
    this.#followers.dropOffline();
    this.#tellAllWatchers();
  }

  #tellAllWatchers(): void {
    this.#holdings.consumers.tellAll();
    this.#holdings.followers.tellAll();
  }
}

function catalogOf(holdings: Holdings): Catalog {
  return {
    assignedTopicId(topicName, index) {
      const topic = holdings.image.topics.get(topicName);
      return holdings.holds(topic?.partitions.get(index)) ? topic?.id : undefined;
    },
    configOf: (topicName) => holdings.settingsNamed(topicName),
  };
}
