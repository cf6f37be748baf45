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
}

/** `setting` gives the value in force for a topic's key. Parse once per change of config, not once per append. */
export function parseLogConfig(setting: (key: string) => string): LogConfig {
  const limit = (key: string): number => {
    const value = Number.parseInt(setting(key), 10);
    return value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : Infinity;
  };
  const policies = splitList(setting("cleanup.policy"));
  const deletes = policies.includes("delete");
  return {
    segmentBytes: limit("segment.bytes"),
    segmentMs: limit("segment.ms"),
    retentionMs: deletes ? limit("retention.ms") : Infinity,
    retentionBytes: deletes ? limit("retention.bytes") : Infinity,
    flushMessages: limit("flush.messages"),
    flushMs: limit("flush.ms"),
    maxMessageBytes: limit("max.message.bytes"),
    isCompacted: policies.includes("compact"),
    compressionType: setting("compression.type"),
    usesLogAppendTime: setting("message.timestamp.type") === "LogAppendTime",
    timestampBeforeMaxMs: limit("message.timestamp.before.max.ms"),
    timestampAfterMaxMs: limit("message.timestamp.after.max.ms"),
  };
}
