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
import { TOPIC_SETTINGS } from "./topic-settings.ts";

type Request = RequestOf<typeof DescribeConfigs>;
type Response = ResponseDraft<typeof DescribeConfigs>;
type Entry = NonNullable<NonNullable<Response["results"]>[number]["configs"]>[number];

/** Each costs a few kilobytes of reply. Apache's tools ask for all the topics of a cluster in one request. */
const MAX_DESCRIBED = 10_000;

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
  const stored = configOf(image, { type, name });
  if (type === ResourceType.TOPIC) {
    checkTopicName(name);
    const topic = image.topics.get(name);
    if (!topic) throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", "There is no such topic.");
    const declared = [...TOPIC_SETTINGS].map(([key, { rule }]): Entry => {
      const synonyms = settings.topicCandidates(image, topic, key);
      return { ...entryOf(key, synonyms[0]), synonyms, configType: rule.type };
    });
    return [...declared, ...storedEntries(stored, ConfigSource.TOPIC).filter(isNotIn(TOPIC_SETTINGS))];
  }
  if (type === ResourceType.BROKER_LOGGER && logger) {
    checkOwnId(name, settings.nodeId);
    return [{ name: ROOT_LOGGER, value: rootLevelOf(logger), configSource: ConfigSource.DYNAMIC_BROKER_LOGGER }];
  }
  if (type !== ResourceType.BROKER) {
    throw new KafkaError("INVALID_REQUEST", `Only topics and brokers have configs, not resources of type ${type}.`);
  }
  if (name === ALL_BROKERS) return storedEntries(stored, ConfigSource.DYNAMIC_DEFAULT_BROKER);
  checkOwnId(name, settings.nodeId);
  const declared = [...BROKER_SETTINGS].map(([key, { rule, isDynamic }]): Entry => {
    const synonyms = settings.brokerCandidates(image, key);
    // As in Kafka, a broker's key shows only a value that was given under that very name.
    const own = synonyms.find((candidate) => candidate.name === key);
    return { ...entryOf(key, own), synonyms, configType: rule.type, readOnly: !isDynamic };
  });
  return [...declared, ...storedEntries(stored, ConfigSource.DYNAMIC_BROKER).filter(isNotIn(BROKER_SETTINGS))];
}

export function checkOwnId(name: string, nodeId: number): void {
  if (name !== String(nodeId))
    throw new KafkaError("INVALID_REQUEST", `This is broker ${nodeId}. Ask the one that is named.`);
}

function entryOf(name: string, candidate: Candidate | undefined): Entry {
  return { name, value: candidate?.effective ?? null, configSource: candidate?.source ?? ConfigSource.DEFAULT };
}

function storedEntries(config: Config, source: number): Entry[] {
  return [...config].map(([name, stored]) => {
    const isSensitive = source !== ConfigSource.TOPIC && isSensitiveBrokerKey(name);
    const configType = source === ConfigSource.TOPIC ? undefined : brokerRuleOf(name)?.type;
    const value = isSensitive ? null : stored;
    return { name, value, isSensitive, configType, configSource: source, synonyms: [{ name, value, source }] };
  });
}

function isNotIn(declared: ReadonlyMap<string, unknown>): (entry: Entry) => boolean {
  return ({ name = "" }) => !declared.has(name);
}
