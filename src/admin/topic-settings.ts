// The settings that a topic may have: those that both Kafka 3.9 and Kafka 4 know, with the narrower of their ranges.
import { invariant } from "../base/errors.ts";
import { BROKER_SETTINGS } from "./broker-settings.ts";
import { FLAG, int, long, THROTTLED_REPLICAS, type ValueRule } from "./value-rules.ts";

/** A topic that does not set the key takes the value of a broker's setting, or else a constant, which Kafka may have a broker's key for. */
export type TopicSetting = {
  readonly rule: ValueRule;
  /** A topic of an old cluster may have the value under this key. */
  readonly retiredKey?: string;
} & ({ readonly brokerKey: string } | { readonly fallback: string; readonly fallbackKey?: string });

function from(brokerKey: string, rule = BROKER_SETTINGS.get(brokerKey)?.rule): TopicSetting {
  invariant(rule, `brokers declare no ${brokerKey}`);
  return { rule, brokerKey };
}

const TIMESTAMP_DIFFERENCE = "message.timestamp.difference.max.ms";

/** Kafka 4 removed these, but a topic of an old cluster may have them. */
export const RETIRED_TOPIC_KEYS = ["message.format.version", TIMESTAMP_DIFFERENCE, "message.downconversion.enable"];

const NO_TIERED_STORAGE: ValueRule = {
  ...FLAG,
  wanted: "false: Pontoon has no tiered storage",
  accepts: (value) => /^false$/i.test(value),
};

export const TOPIC_SETTINGS: ReadonlyMap<string, TopicSetting> = new Map(
  Object.entries({
    "cleanup.policy": from("log.cleanup.policy"),
    "compression.gzip.level": from("compression.gzip.level"),
    "compression.lz4.level": from("compression.lz4.level"),
    "compression.type": from("compression.type"),
    "compression.zstd.level": from("compression.zstd.level"),
    "delete.retention.ms": from("log.cleaner.delete.retention.ms"),
    "file.delete.delay.ms": from("log.segment.delete.delay.ms"),
    "flush.messages": from("log.flush.interval.messages"),
    "flush.ms": from("log.flush.interval.ms"),
    "follower.replication.throttled.replicas": { rule: THROTTLED_REPLICAS, fallback: "" },
    "index.interval.bytes": from("log.index.interval.bytes"),
    "leader.replication.throttled.replicas": { rule: THROTTLED_REPLICAS, fallback: "" },
    "local.retention.bytes": { rule: long(-2), fallback: "-2", fallbackKey: "log.local.retention.bytes" },
    "local.retention.ms": { rule: long(-2), fallback: "-2", fallbackKey: "log.local.retention.ms" },
    "max.compaction.lag.ms": from("log.cleaner.max.compaction.lag.ms"),
    "max.message.bytes": from("message.max.bytes"),
    "message.timestamp.after.max.ms": {
      ...from("log.message.timestamp.after.max.ms"),
      retiredKey: TIMESTAMP_DIFFERENCE,
    },
    "message.timestamp.before.max.ms": {
      ...from("log.message.timestamp.before.max.ms"),
      retiredKey: TIMESTAMP_DIFFERENCE,
    },
    "message.timestamp.type": from("log.message.timestamp.type"),
    "min.cleanable.dirty.ratio": from("log.cleaner.min.cleanable.ratio"),
    "min.compaction.lag.ms": from("log.cleaner.min.compaction.lag.ms"),
    "min.insync.replicas": from("min.insync.replicas"),
    preallocate: from("log.preallocate"),
    "remote.log.copy.disable": { rule: FLAG, fallback: "false" },
    "remote.log.delete.on.disable": { rule: FLAG, fallback: "false" },
    "remote.storage.enable": { rule: NO_TIERED_STORAGE, fallback: "false" },
    "retention.bytes": from("log.retention.bytes"),
    "retention.ms": from("log.retention.ms", long(-1)),
    "segment.bytes": from("log.segment.bytes", int(1024 * 1024)),
    "segment.index.bytes": from("log.index.size.max.bytes"),
    "segment.jitter.ms": from("log.roll.jitter.ms"),
    "segment.ms": from("log.roll.ms"),
    "unclean.leader.election.enable": from("unclean.leader.election.enable"),
  } satisfies Record<string, TopicSetting>),
);

/** An imported topic may have a plug-in's key. Kafka hides its value, which can be a secret. */
export function isSensitiveTopicKey(key: string): boolean {
  return !TOPIC_SETTINGS.has(key) && !RETIRED_TOPIC_KEYS.includes(key);
}
