import { splitList } from "../base/settings.ts";
import type { BatchRules } from "../protocol/produced-batch.ts";

/** A topic's settings, as its logs and `checkProducedBatch` need them. "No limit" is Infinity. */
export interface LogConfig extends BatchRules {
  readonly segmentBytes: number;
  readonly segmentMs: number;
  /** Both are Infinity unless `cleanup.policy` has `delete`. */
  readonly retentionMs: number;
  readonly retentionBytes: number;
  readonly flushMessages: number;
  readonly flushMs: number;
  readonly deleteRetentionMs: number;
  readonly minCompactionLagMs: number;
  readonly maxCompactionLagMs: number;
  readonly minDirtyRatio: number;
}

const STORE_KEYS = {
  producerIdExpirationMs: "producer.id.expiration.ms",
  cleanerBackoffMs: "log.cleaner.backoff.ms",
  cleanerBytesPerSecond: "log.cleaner.io.max.bytes.per.second",
  keyMapBytes: "log.cleaner.dedupe.buffer.size",
  moveBytesPerSecond: "replica.alter.log.dirs.io.max.bytes.per.second",
} as const;

/** The broker's settings that the store acts on, and that can change while it runs. */
export type StoreSettings = Readonly<Record<keyof typeof STORE_KEYS, number>>;

export function parseStoreSettings(setting: (key: string) => string): StoreSettings {
  return Object.fromEntries(
    Object.entries(STORE_KEYS).map(([name, key]) => [name, Number(setting(key))]),
  ) as StoreSettings;
}

/** `setting` gives the value in force for a topic's key. Parse once per change of config, not once per append. */
export function parseLogConfig(setting: (key: string) => string): LogConfig {
  const limit = (key: string): number => {
    const value = Number.parseInt(setting(key), 10);
    return value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : Infinity;
  };
  const policies = splitList(setting("cleanup.policy"));
  const deletes = policies.includes("delete");
  const isCompacted = policies.includes("compact");
  const maxCompactionLagMs = limit("max.compaction.lag.ms");
  return {
    segmentBytes: limit("segment.bytes"),
    // The active segment is never compacted.
    segmentMs: Math.min(limit("segment.ms"), isCompacted ? maxCompactionLagMs : Infinity),
    retentionMs: deletes ? limit("retention.ms") : Infinity,
    retentionBytes: deletes ? limit("retention.bytes") : Infinity,
    flushMessages: limit("flush.messages"),
    flushMs: limit("flush.ms"),
    maxMessageBytes: limit("max.message.bytes"),
    isCompacted,
    deleteRetentionMs: limit("delete.retention.ms"),
    minCompactionLagMs: limit("min.compaction.lag.ms"),
    maxCompactionLagMs,
    minDirtyRatio: Number(setting("min.cleanable.dirty.ratio")),
    compressionType: setting("compression.type"),
    usesLogAppendTime: setting("message.timestamp.type") === "LogAppendTime",
    timestampBeforeMaxMs: limit("message.timestamp.before.max.ms"),
    timestampAfterMaxMs: limit("message.timestamp.after.max.ms"),
  };
}
