// Which settings a topic may have. A value that a broker cannot parse must never reach the log.
import { splitList } from "../base/settings.ts";
import type { Config } from "../metadata/image.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import { MAX_STRING_BYTES } from "../protocol/schema.ts";

interface ValueRule {
  readonly wanted: string;
  readonly accepts: (value: string) => boolean;
  readonly isList?: true;
}

const INT_MAX = 2n ** 31n - 1n;
const LONG_MAX = 2n ** 63n - 1n;

function whole(min: bigint, max: bigint): ValueRule {
  return {
    wanted: `a whole number from ${min} to ${max}`,
    accepts: (value) => /^[+-]?\d{1,20}$/.test(value) && BigInt(value) >= min && BigInt(value) <= max,
  };
}

function oneOf(...choices: string[]): ValueRule {
  return { wanted: `one of ${choices.join(", ")}`, accepts: (value) => choices.includes(value) };
}

const FLAG: ValueRule = { wanted: "true or false", accepts: (value) => /^(true|false)$/i.test(value) };

const THROTTLED_REPLICAS: ValueRule = {
  wanted: "* or a list of PARTITION:BROKER",
  accepts: (value) => value === "*" || splitList(value).every((item) => /^\d+:\d+$/.test(item)),
  isList: true,
};

/** The keys that both Kafka 3.9 and Kafka 4 know, each with the narrower of their two ranges. */
const TOPIC_RULES = new Map<string, ValueRule>(
  Object.entries({
    "cleanup.policy": {
      wanted: "compact, delete or both",
      accepts: (value) => value.split(",").every((item) => ["compact", "delete"].includes(item.trim())),
      isList: true,
    },
    "compression.gzip.level": { wanted: "-1, or 1 to 9", accepts: (value) => /^(-1|[1-9])$/.test(value) },
    "compression.lz4.level": whole(1n, 17n),
    "compression.type": oneOf("uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"),
    "compression.zstd.level": whole(-131_072n, 22n),
    "delete.retention.ms": whole(0n, LONG_MAX),
    "file.delete.delay.ms": whole(0n, LONG_MAX),
    "flush.messages": whole(1n, LONG_MAX),
    "flush.ms": whole(0n, LONG_MAX),
    "follower.replication.throttled.replicas": THROTTLED_REPLICAS,
    "index.interval.bytes": whole(0n, INT_MAX),
    "leader.replication.throttled.replicas": THROTTLED_REPLICAS,
    "local.retention.bytes": whole(-2n, LONG_MAX),
    "local.retention.ms": whole(-2n, LONG_MAX),
    "max.compaction.lag.ms": whole(1n, LONG_MAX),
    "max.message.bytes": whole(0n, INT_MAX),
    "message.timestamp.after.max.ms": whole(0n, LONG_MAX),
    "message.timestamp.before.max.ms": whole(0n, LONG_MAX),
    "message.timestamp.type": oneOf("CreateTime", "LogAppendTime"),
    "min.cleanable.dirty.ratio": {
      wanted: "a number from 0 to 1",
      accepts: (value) => /^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(value) && Number(value) <= 1,
    },
    "min.compaction.lag.ms": whole(0n, LONG_MAX),
    "min.insync.replicas": whole(1n, INT_MAX),
    preallocate: FLAG,
    "remote.log.copy.disable": FLAG,
    "remote.log.delete.on.disable": FLAG,
    "remote.storage.enable": {
      wanted: "false: Pontoon has no tiered storage",
      accepts: (value) => /^false$/i.test(value),
    },
    "retention.bytes": whole(-LONG_MAX - 1n, LONG_MAX),
    "retention.ms": whole(-1n, LONG_MAX),
    "segment.bytes": whole(1024n * 1024n, INT_MAX),
    "segment.index.bytes": whole(4n, INT_MAX),
    "segment.jitter.ms": whole(0n, LONG_MAX),
    "segment.ms": whole(1n, LONG_MAX),
    "unclean.leader.election.enable": FLAG,
  } satisfies Record<string, ValueRule>),
);

const MAX_KEYS = 1_000;

export function isListKey(key: string): boolean {
  return TOPIC_RULES.get(key)?.isList ?? key === "log.cleanup.policy";
}

/** Only what changes is checked, so a retired key that came from an old cluster blocks no other edit. */
export function checkTopicConfig(before: Config, after: Config): void {
  checkConfigSize(after);
  for (const [key, value] of after) {
    if (before.get(key) === value) continue;
    const rule = TOPIC_RULES.get(key);
    if (!rule) throw new KafkaError("INVALID_CONFIG", `Unknown topic config name: ${key.slice(0, 200)}`);
    if (!rule.accepts(value.trim())) {
      throw new KafkaError(
        "INVALID_CONFIG",
        `Invalid value ${value.slice(0, 200)} for ${key}: it must be ${rule.wanted}.`,
      );
    }
  }
  if (Number(after.get("min.compaction.lag.ms") ?? 0) > Number(after.get("max.compaction.lag.ms") ?? Infinity)) {
    throw new KafkaError("INVALID_CONFIG", "min.compaction.lag.ms must not be above max.compaction.lag.ms.");
  }
}

/** All that is checked of a broker's settings here: the broker that forwards a change has validated it. */
export function checkConfigSize(config: Config): void {
  if (config.size > MAX_KEYS || [...config].flat().some((text) => Buffer.byteLength(text) > MAX_STRING_BYTES)) {
    const message = `A config has at most ${MAX_KEYS} keys, and a key or value at most ${MAX_STRING_BYTES} bytes.`;
    throw new KafkaError("INVALID_CONFIG", message);
  }
}
