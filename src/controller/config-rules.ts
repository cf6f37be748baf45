// Which settings a topic may have. A value that a broker cannot parse must never reach the log.
import { BROKER_SETTINGS } from "../admin/broker-settings.ts";
import { TOPIC_SETTINGS } from "../admin/topic-settings.ts";
import { ValueType } from "../admin/value-rules.ts";
import type { Config } from "../metadata/image.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import { MAX_STRING_BYTES } from "../protocol/schema.ts";

const MAX_KEYS = 1_000;

export function isListKey(key: string): boolean {
  return (TOPIC_SETTINGS.get(key) ?? BROKER_SETTINGS.get(key))?.rule.type === ValueType.LIST;
}

/** Only what changes is checked, so a retired key that came from an old cluster blocks no other edit. */
export function checkTopicConfig(before: Config, after: Config): void {
  checkConfigSize(after);
  for (const [key, value] of after) {
    if (before.get(key) === value) continue;
    const rule = TOPIC_SETTINGS.get(key)?.rule;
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
