// Which settings a topic or a broker may have. A value that a broker cannot parse must never reach the log.
import { BROKER_SETTINGS } from "../admin/broker-settings.ts";
import { brokerRuleOf, dynamicKeyProblem } from "../admin/dynamic-settings.ts";
import { TOPIC_SETTINGS } from "../admin/topic-settings.ts";
import { type ValueRule, ValueType } from "../admin/value-rules.ts";
import { didYouMean } from "../base/nearest.ts";
import type { Broker, Config } from "../metadata/image.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import { MAX_STRING_BYTES } from "../protocol/schema.ts";

export const MAX_KEYS = 1_000;
const UNKNOWN_TOPIC_KEY = "Unknown topic config name: ";

export function isListKey(key: string): boolean {
  return (TOPIC_SETTINGS.get(key)?.rule ?? brokerRuleOf(key))?.type === ValueType.LIST;
}

/** For Pontoon's own tools. Kafka's get the bare message, since scripts match it. */
export function withSuggestedKey(message: string): string {
  if (!message.startsWith(UNKNOWN_TOPIC_KEY)) return message;
  return `${message}.${didYouMean(message.slice(UNKNOWN_TOPIC_KEY.length), TOPIC_SETTINGS.keys())}`;
}

/** Only what changes is checked, so a retired key that came from an old cluster blocks no other edit. */
export function checkTopicConfig(before: Config, after: Config): void {
  checkConfigSize(after);
  for (const [key, value] of after) {
    if (before.get(key) === value) continue;
    const rule = TOPIC_SETTINGS.get(key)?.rule;
    if (!rule) throw new KafkaError("INVALID_CONFIG", UNKNOWN_TOPIC_KEY + key.slice(0, 200));
    if (!rule.accepts(value.trim())) throw new KafkaError("INVALID_CONFIG", badValueText(key, value, rule));
  }
  if (Number(after.get("min.compaction.lag.ms") ?? 0) > Number(after.get("max.compaction.lag.ms") ?? Infinity)) {
    throw new KafkaError("INVALID_CONFIG", "min.compaction.lag.ms must not be above max.compaction.lag.ms.");
  }
}

/** Without a broker, for the cluster's defaults. The error code is the one that Kafka's brokers give. */
export function checkBrokerConfig(before: Config, after: Config, broker: Broker | undefined): void {
  checkConfigSize(after);
  for (const [key, value] of after) {
    if (before.get(key) === value) continue;
    const isFixed = broker?.kind === "pontoon" && BROKER_SETTINGS.get(key)?.isDynamic === false;
    const problem = isFixed
      ? "cannot change while a Pontoon broker runs. Set it in the broker's file"
      : dynamicKeyProblem(key, broker ? "broker" : "cluster");
    if (problem) throw new KafkaError("INVALID_REQUEST", `${key.slice(0, 200)} ${problem}.`);
    // Any text will do for a secret, so none is ever quoted.
    const rule = brokerRuleOf(key);
    if (rule && !rule.accepts(value.trim())) throw new KafkaError("INVALID_REQUEST", badValueText(key, value, rule));
  }
}

function badValueText(key: string, value: string, { wanted }: ValueRule): string {
  return `Invalid value ${value.slice(0, 200)} for ${key.slice(0, 200)}: it must be ${wanted}.`;
}

export function checkConfigSize(config: Config): void {
  if (config.size > MAX_KEYS || [...config].flat().some((text) => Buffer.byteLength(text) > MAX_STRING_BYTES)) {
    const message = `A config has at most ${MAX_KEYS} keys, and a key or value at most ${MAX_STRING_BYTES} bytes.`;
    throw new KafkaError("INVALID_CONFIG", message);
  }
}
