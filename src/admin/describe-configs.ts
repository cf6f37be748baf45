// The reply to DescribeConfigs. A broker answers for any topic, for the cluster's defaults, and for itself.
import { groupBy } from "../base/group-by.ts";
import type { Logger } from "../base/logger.ts";
import { ALL_BROKERS, type Config, configOf, type Image } from "../metadata/image.ts";
import { checkTopicName } from "../metadata/topic-names.ts";
import { ErrorCode, KafkaError } from "../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../protocol/message.ts";
import { ConfigSource, type DescribeConfigs, ResourceType } from "../protocol/messages/describe-configs.ts";
import { ROOT_LOGGER, rootLevelOf } from "./broker-loggers.ts";
import { BROKER_SETTINGS } from "./broker-settings.ts";
import { brokerRuleOf, isSensitiveBrokerKey } from "./dynamic-settings.ts";
import type { Candidate, EffectiveSettings } from "./effective-settings.ts";
import { isSensitiveTopicKey, TOPIC_SETTINGS } from "./topic-settings.ts";

type Request = RequestOf<typeof DescribeConfigs>;
type Response = ResponseDraft<typeof DescribeConfigs>;
type Entry = NonNullable<NonNullable<Response["results"]>[number]["configs"]>[number];

/** Each costs a few kilobytes of reply. Apache's tools ask for all the topics of a cluster in one request. */
export const MAX_DESCRIBED = 10_000;

/** A resource that is named again is answered once, with every key that was asked for. */
export function describeConfigs(
  request: Request,
  image: Image,
  settings: EffectiveSettings,
  logger?: Logger,
): Response {
  const groups = groupBy(request.resources, ({ resourceType, resourceName }) => `${resourceType}:${resourceName}`);
  const results = groups.flatMap(([, repeats], position) => {
    const [resource] = repeats;
    if (!resource) return [];
    const { resourceType, resourceName } = resource;
    if (position >= MAX_DESCRIBED) {
      const errorMessage = `Ask for at most ${MAX_DESCRIBED} resources at once.`;
      return { resourceType, resourceName, errorCode: ErrorCode.INVALID_REQUEST, errorMessage };
    }
    const wantsAll = repeats.some(({ configurationKeys }) => !configurationKeys?.length);
    const keys = new Set(repeats.flatMap(({ configurationKeys }) => configurationKeys ?? []));
    try {
      const configs = entriesOf(resource, image, settings, logger)
        .filter(({ name = "" }) => wantsAll || keys.has(name))
        .map((entry) => ({ ...entry, documentation: null, synonyms: request.includeSynonyms ? entry.synonyms : [] }));
      return { resourceType, resourceName, errorCode: ErrorCode.NONE, errorMessage: null, configs };
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      return { resourceType, resourceName, errorCode: error.code, errorMessage: error.message };
    }
  });
  return { results };
}

function entriesOf(
  { resourceType: type, resourceName: name }: Request["resources"][number],
  image: Image,
  settings: EffectiveSettings,
  logger: Logger | undefined,
): Entry[] {
  if (type === ResourceType.TOPIC) {
    checkTopicName(name);
    const topic = image.topics.get(name);
    if (!topic) throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", "There is no such topic.");
    return topicEntries(topic.config, image, settings);
  }
  if (type === ResourceType.BROKER_LOGGER && logger) {
    checkOwnId(name, settings.nodeId);
    return [{ name: ROOT_LOGGER, value: rootLevelOf(logger), configSource: ConfigSource.DYNAMIC_BROKER_LOGGER }];
  }
  if (type !== ResourceType.BROKER) {
    throw new KafkaError("INVALID_REQUEST", `Only topics and brokers have configs, not resources of type ${type}.`);
  }
  const shared = { config: configOf(image, { type, name: ALL_BROKERS }), source: ConfigSource.DYNAMIC_DEFAULT_BROKER };
  if (name === ALL_BROKERS) return storedEntries(shared);
  checkOwnId(name, settings.nodeId);
  const declared = [...BROKER_SETTINGS].flatMap(([key, { rule, isDynamic }]): Entry[] => {
    const synonyms = listedUnder(key, settings.brokerCandidates(image, key));
    return isThrottle(key)
      ? []
      : [{ ...entryOf(key, synonyms[0]), synonyms, configType: rule.type, readOnly: !isDynamic }];
  });
  const own = { config: configOf(image, { type, name }), source: ConfigSource.DYNAMIC_BROKER };
  const others = storedEntries(own, shared).filter(({ name = "" }) => !BROKER_SETTINGS.has(name) || isThrottle(name));
  return [...declared, ...others];
}

/** Every setting of a topic with this config, and the retired keys that it has. */
export function topicEntries(config: Config, image: Image, settings: EffectiveSettings): Entry[] {
  const declared = [...TOPIC_SETTINGS].map(([key, setting]): Entry => {
    const candidates = settings.topicCandidates(image, { config }, key);
    const own = candidates
      .filter(({ source }) => source === ConfigSource.TOPIC)
      .map((set) => ({ ...set, value: set.effective }));
    const synonyms = [
      ...own,
      ...listedUnder("brokerKey" in setting ? setting.brokerKey : setting.fallbackKey, candidates),
    ];
    return { ...entryOf(key, synonyms[0]), value: candidates[0]?.effective, synonyms, configType: setting.rule.type };
  });
  const retired = storedEntries({ config, source: ConfigSource.TOPIC }).filter(
    ({ name = "" }) => !TOPIC_SETTINGS.has(name),
  );
  return [...declared, ...retired];
}

/**
 * As Kafka lists them: by source, from the first that has the key's own name. So a value that a broker's file gives in
 * hours counts as a default of the key in milliseconds, and tools do not show it as set.
 */
function listedUnder(key: string | undefined, candidates: readonly Candidate[]): Candidate[] {
  const inherited = candidates
    .filter(({ source }) => source !== ConfigSource.TOPIC)
    .sort((a, b) => a.source - b.source);
  const first = inherited.findIndex(({ name }) => name === key);
  return first < 0 ? [] : inherited.slice(first);
}

/** Kafka describes these only while they are set, which is how kafka-reassign-partitions tells. */
function isThrottle(key: string): boolean {
  return /^(leader|follower)\.replication\.throttled\.rate$|^replica\.alter\.log\.dirs\.io\./.test(key);
}

export function checkOwnId(name: string, nodeId: number): void {
  if (name !== String(nodeId))
    throw new KafkaError("INVALID_REQUEST", `This is broker ${nodeId}. Ask the one that is named.`);
}

function entryOf(name: string, candidate: Candidate | undefined): Entry {
  return { name, value: candidate?.effective ?? null, configSource: candidate?.source ?? ConfigSource.DEFAULT };
}

/** The first layer that has a key is the one in force. */
function storedEntries(...layers: { readonly config: Config; readonly source: number }[]): Entry[] {
  const isTopic = layers[0]?.source === ConfigSource.TOPIC;
  return [...new Set(layers.flatMap(({ config }) => [...config.keys()]))].map((name) => {
    const isSensitive = isTopic ? isSensitiveTopicKey(name) : isSensitiveBrokerKey(name);
    const synonyms = layers
      .filter(({ config }) => config.has(name))
      .map(({ config, source }) => ({ name, value: isSensitive ? null : config.get(name), source }));
    const configType = isTopic ? undefined : brokerRuleOf(name)?.type;
    return { name, value: synonyms[0]?.value, configSource: synonyms[0]?.source, isSensitive, configType, synonyms };
  });
}
