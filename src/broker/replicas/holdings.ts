import { splitList } from "../../base/settings.ts";
import { type Config, EMPTY_IMAGE, type Image, type Topic } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import type { DataLog, PartitionId } from "../../storage/data-log.ts";
import { type LogConfig, parseLogConfig } from "../../storage/log-config.ts";
import type { LogStore } from "../../storage/log-store.ts";
import type { BrokerContext } from "../context.ts";
import { parseThrottled, ReplicationThrottle, type ThrottledPartitions } from "./throttles.ts";
import { Watchers } from "./watchers.ts";

export interface TopicSettings extends LogConfig {
  readonly minInSync: number;
  readonly allowsDeletion: boolean;
  readonly throttledAsLeader: ThrottledPartitions;
  readonly throttledAsFollower: ThrottledPartitions;
}

const BROKER_KEYS = {
  maxLagMs: "replica.lag.time.max.ms",
  fetchMaxBytes: "fetch.max.bytes",
  sessionSlots: "max.incremental.fetch.session.cache.slots",
  followerMaxWaitMs: "replica.fetch.wait.max.ms",
  followerMinBytes: "replica.fetch.min.bytes",
  followerPartitionMaxBytes: "replica.fetch.max.bytes",
  followerMaxBytes: "replica.fetch.response.max.bytes",
  followerBackoffMs: "replica.fetch.backoff.ms",
  followerTimeoutMs: "replica.socket.timeout.ms",
  leaderBytesPerSecond: "leader.replication.throttled.rate",
  followerBytesPerSecond: "follower.replication.throttled.rate",
} as const;

export type ReplicaSettings = Readonly<Record<keyof typeof BROKER_KEYS, number>>;

interface ParsedSettings {
  readonly source: Image["brokerConfigs"];
  readonly broker: ReplicaSettings;
  readonly topics: WeakMap<Config, TopicSettings>;
}

/** What leading and following share: the image that they act on, the logs, the settings and who waits for a change. */
export class Holdings {
  readonly context: BrokerContext;
  readonly logs: LogStore;
  /** Consumers are apart from followers, since an append shows them nothing. */
  readonly consumers = new Watchers();
  readonly followers = new Watchers();
  readonly sending: ReplicationThrottle;
  readonly receiving: ReplicationThrottle;
  image: Image = EMPTY_IMAGE;
  #parsed: ParsedSettings | undefined;
  #lastTopic: Topic | undefined;
  #lastTopics: Image["topics"] | undefined;

  constructor(context: BrokerContext, logs: LogStore) {
    this.context = context;
    this.logs = logs;
    this.sending = new ReplicationThrottle(
      context.clock,
      () => this.settings.leaderBytesPerSecond,
      (topicName) => this.settingsNamed(topicName)?.throttledAsLeader,
    );
    this.receiving = new ReplicationThrottle(
      context.clock,
      () => this.settings.followerBytesPerSecond,
      (topicName) => this.settingsNamed(topicName)?.throttledAsFollower,
    );
  }

  get settings(): ReplicaSettings {
    return this.#current().broker;
  }

  settingsOf(topic: Topic): TopicSettings {
    const { topics } = this.#current();
    let settings = topics.get(topic.config);
    if (!settings) {
      const setting = (key: string): string => this.context.topicSetting(topic, key);
      settings = {
        minInSync: Number(setting("min.insync.replicas")),
        allowsDeletion: splitList(setting("cleanup.policy")).includes("delete"),
        throttledAsLeader: parseThrottled(setting("leader.replication.throttled.replicas"), this.context.nodeId),
        throttledAsFollower: parseThrottled(setting("follower.replication.throttled.replicas"), this.context.nodeId),
        // Last, so that the settings of all topics share a hidden class.
        ...parseLogConfig(setting),
      };
      topics.set(topic.config, settings);
    }
    return settings;
  }

  settingsNamed(topicName: string): TopicSettings | undefined {
    const topic = this.topicNamed(topicName);
    return topic && this.settingsOf(topic);
  }

  /** One request asks for the same topic many times, and the image hashes the name each time. */
  topicNamed(name: string): Topic | undefined {
    const { topics } = this.image;
    if (this.#lastTopic?.name !== name || this.#lastTopics !== topics) {
      this.#lastTopic = topics.get(name);
      this.#lastTopics = topics;
    }
    return this.#lastTopic;
  }

  holds(partition: Partition | undefined): partition is Partition {
    return partition?.replicas.includes(this.context.nodeId) ?? false;
  }

  logOf(topic: Topic, index: number, partition: Partition): DataLog {
    return this.logs.log(partitionIdOf(topic, index), this.context.directoryOf(topic, index, partition));
  }

  tellWatchers(topicName: string, index: number): void {
    this.consumers.tell(topicName, index);
    this.followers.tell(topicName, index);
  }

  #current(): ParsedSettings {
    const source = this.context.image().brokerConfigs;
    if (this.#parsed?.source !== source) {
      const values = Object.entries(BROKER_KEYS).map(([name, key]) => [name, Number(this.context.brokerSetting(key))]);
      this.#parsed = { source, broker: Object.fromEntries(values), topics: new WeakMap() };
    }
    return this.#parsed;
  }
}

export function partitionIdOf(topic: Topic, index: number): PartitionId {
  return { topicName: topic.name, topicId: topic.id, index };
}
