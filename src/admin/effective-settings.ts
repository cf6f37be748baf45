// Kafka's precedence: a topic's own value, then the broker's dynamic one, the cluster's, the broker's file, the default.

import { invariant } from "../base/errors.ts";
import type { Properties } from "../base/properties.ts";
import { splitList } from "../base/settings.ts";
import { ALL_BROKERS, type Image, type Topic } from "../metadata/image.ts";
import { isListenerSeatKey } from "../network/seats.ts";
import { ConfigSource } from "../protocol/messages/describe-configs.ts";
import { isDynamicSecurityKey } from "../security/listener-settings.ts";
import { BROKER_SETTINGS, isActedOn } from "./broker-settings.ts";
import { TOPIC_SETTINGS } from "./topic-settings.ts";
import { ValueType } from "./value-rules.ts";

/** One place that gives a setting a value. */
export interface Candidate {
  readonly name: string;
  readonly value: string;
  readonly source: number;
  /** The value in the unit of the key that was asked for. It is written as Kafka would print it. */
  readonly effective: string;
}

/** The settings of one broker, given an image. */
export class EffectiveSettings {
  readonly nodeId: number;
  readonly #file: Properties;

  constructor(nodeId: number, file: Properties) {
    this.nodeId = nodeId;
    this.#file = file;
  }

  brokerValue(image: Image, key: string): string {
    return firstOf(this.brokerCandidates(image, key), key);
  }

  topicValue(image: Image, topic: Topic, key: string): string {
    return firstOf(this.topicCandidates(image, topic, key), key);
  }

  /** The keys that are set dynamically, for this broker or for all, and have no effect on it. */
  ignoredDynamicKeys({ brokerConfigs }: Image): string[] {
    const keysOf = (name: string): string[] => [...(brokerConfigs.get(name)?.keys() ?? [])];
    // The controllers act on this one, but only as the cluster's.
    const shared = keysOf(ALL_BROKERS).filter((key) => key !== "unclean.leader.election.enable");
    const keys = new Set([...shared, ...keysOf(String(this.nodeId)).filter((key) => !isDynamicSecurityKey(key))]);
    const hasEffect = (key: string): boolean =>
      isListenerSeatKey(key) || (isActedOn(key) && BROKER_SETTINGS.get(key)?.isDynamic === true);
    return [...keys].filter((key) => !hasEffect(key)).sort();
  }

  /** The one in force comes first. */
  brokerCandidates(image: Image, key: string): Candidate[] {
    const setting = BROKER_SETTINGS.get(key);
    invariant(setting, `brokers declare no ${key}`);
    const set: Candidate[] = [];
    const defaults: Candidate[] = [];
    for (const [name, scale] of [[key, 1] as const, ...Object.entries(setting.synonyms)]) {
      const { rule, isDynamic, fallback } = BROKER_SETTINGS.get(name) ?? setting;
      const add = (to: Candidate[], source: number, text: string | undefined): void => {
        const value = text?.trim();
        // A value from ZooKeeper may be one that no broker could use. Kafka passes over those too.
        if (value === undefined || !rule.accepts(value)) return;
        // An empty cleanup policy keeps everything, so it must not fall back on the default, which deletes.
        if (value === "" && rule.type !== ValueType.LIST) return;
        to.push({ name, value, source, effective: normalized(key, rule.type, value, scale) });
      };
      if (isDynamic) {
        add(set, ConfigSource.DYNAMIC_BROKER, image.brokerConfigs.get(String(this.nodeId))?.get(name));
        add(set, ConfigSource.DYNAMIC_DEFAULT_BROKER, image.brokerConfigs.get(ALL_BROKERS)?.get(name));
      }
      add(set, ConfigSource.STATIC_BROKER, this.#file.get(name));
      add(defaults, ConfigSource.DEFAULT, fallback);
    }
    return [...set, ...defaults];
  }

  topicCandidates(image: Image, topic: Pick<Topic, "config">, key: string): Candidate[] {
    const setting = TOPIC_SETTINGS.get(key);
    invariant(setting, `topics have no ${key}`);
    const inherited =
      "brokerKey" in setting
        ? this.brokerCandidates(image, setting.brokerKey)
        : [
            {
              name: setting.fallbackKey ?? key,
              value: setting.fallback,
              source: ConfigSource.DEFAULT,
              effective: setting.fallback,
            },
          ];
    // An old cluster's topic may have a value outside today's range, such as a small segment.bytes. It still counts.
    const name = topic.config.has(key) ? key : (setting.retiredKey ?? key);
    const value = topic.config.get(name)?.trim();
    if (value === undefined) return inherited;
    const effective = normalized(key, setting.rule.type, value, 1);
    return [{ name, value, source: ConfigSource.TOPIC, effective }, ...inherited];
  }
}

function firstOf([first]: Candidate[], key: string): string {
  invariant(first, `${key} has no default`);
  return first.effective;
}

function normalized(key: string, type: number, value: string, scale: number): string {
  if (type === ValueType.BOOLEAN) return value.toLowerCase();
  // In any unit, a negative retention means for ever.
  if (key === "log.retention.ms" && value.startsWith("-")) return "-1";
  if (type === ValueType.LIST) return splitList(value).join(",");
  if (type === ValueType.DOUBLE) return /^\d+$/.test(value) ? `${value}.0` : value;
  // A value from an old cluster may be no number at all.
  return type !== ValueType.STRING && /^[+-]?\d+$/.test(value) ? String(BigInt(value) * BigInt(scale)) : value;
}
