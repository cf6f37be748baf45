// Each topic is created whole, in one batch, or refused alone. Version 5 adds its settings to the reply, and 7 its id.
import { topicEntries } from "../../admin/describe-configs.ts";
import { randomUuid } from "../../base/uuid.ts";
import { configRecords } from "../../metadata/build-records.ts";
import { type Config, EMPTY_CONFIG, type Image, metricNameOf } from "../../metadata/image.ts";
import type { MetadataRecord } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../protocol/message.ts";
import { CreateTopics } from "../../protocol/messages/create-topics.ts";
import { ConfigSource, ResourceType } from "../../protocol/messages/describe-configs.ts";
import { Capacity } from "../capacity.ts";
import { checkTopicConfig } from "../config-rules.ts";
import { decideEach, distinct, type ItemDecision, outcomeOf, type Rules, repeatGuard, SUCCESS } from "../decision.ts";
import { type Assignment, placeReplicas } from "../placement.ts";
import {
  checkAssignment,
  checkNewTopicName,
  checkPartitionsAdded,
  nameCollision,
  newPartitionRecords,
} from "../topic-rules.ts";
import { controllerApi } from "./controller-api.ts";

type Wanted = RequestOf<typeof CreateTopics>["topics"][number];
type Result = NonNullable<ResponseDraft<typeof CreateTopics>["topics"]>[number];

const USE_DEFAULT = -1;

export const createTopics = controllerApi(CreateTopics, {
  async handle({ topics, validateOnly }, leadership) {
    const names = topics.map(({ name }) => name);
    await leadership.context.plugin.beforeCreating(names, leadership.ledger.working);
    const checkOnce = repeatGuard(topics, ({ name }) => name);
    // Topics in one slice see the same image, which does not show that they collide with each other.
    const byMetricName = new Map<string, string>();
    const defaults = topicEntries(EMPTY_CONFIG, leadership.ledger.working, leadership.config.settings);
    const capacity = new Capacity(leadership.config.maxSize);
    const decideOne = (wanted: Wanted, image: Image): ItemDecision<Result> => {
      checkOnce(wanted);
      const { records, result } = decideTopic(image, wanted, leadership, defaults);
      const key = metricNameOf(wanted.name);
      if ((byMetricName.get(key) ?? wanted.name) !== wanted.name) throw nameCollision(wanted.name);
      capacity.take(image, { topics: 1, partitions: result.numPartitions ?? 0 });
      byMetricName.set(key, wanted.name);
      return { records: validateOnly ? [] : records, result };
    };
    return {
      topics: await leadership.decide((image) =>
        decideEach(
          image,
          distinct(topics, ({ name }) => name),
          decideOne,
          ({ name }, error) => ({ name, ...outcomeOf(error) }),
        ),
      ),
    };
  },
  refuse: ({ topics }, outcome) => ({ topics: topics.map(({ name }) => ({ name, ...outcome })) }),
});

function decideTopic(
  image: Image,
  wanted: Wanted,
  rules: Rules,
  defaults: NonNullable<Result["configs"]>,
): ItemDecision<Result> {
  const { name } = wanted;
  checkNewTopicName(image, name);
  const resource = { type: ResourceType.TOPIC, name };
  const config = configOf(wanted);
  const assignment = wanted.assignments.length > 0 ? givenAssignment(image, wanted) : placed(image, wanted, rules);
  rules.check({ kind: "assignment", topicName: name, assignment }, image);
  rules.check({ kind: "config", resource, config }, image);

  const topicId = randomUuid(rules.random);
  const records: MetadataRecord[] = [
    { type: "Topic", name, topicId },
    ...configRecords(resource, EMPTY_CONFIG, config),
    ...newPartitionRecords(image, topicId, 0, assignment),
  ];
  const configs =
    config.size === 0
      ? defaults
      : defaults.map((entry) => {
          const value = config.get(entry.name ?? "");
          return value === undefined ? entry : { ...entry, value, configSource: ConfigSource.TOPIC };
        });
  const [numPartitions, replicationFactor] = [assignment.length, assignment[0]?.length];
  const { errorCode, errorMessage } = SUCCESS;
  return { records, result: { name, topicId, errorCode, errorMessage, numPartitions, replicationFactor, configs } };
}

function configOf({ configs }: Wanted): Config {
  if (configs.length === 0) return EMPTY_CONFIG;
  const config = new Map<string, string>();
  for (const { name, value } of configs) {
    if (value === null) throw new KafkaError("INVALID_CONFIG", `The config ${name.slice(0, 200)} has no value.`);
    config.set(name, value);
  }
  checkTopicConfig(EMPTY_CONFIG, config);
  return config;
}

function placed(image: Image, { numPartitions, replicationFactor }: Wanted, { config, random }: Rules): Assignment {
  const partitions = numPartitions === USE_DEFAULT ? config.defaultPartitions : numPartitions;
  const replicas = replicationFactor === USE_DEFAULT ? config.defaultReplicationFactor : replicationFactor;
  if (replicas < 1) throw new KafkaError("INVALID_REPLICATION_FACTOR", "The replication factor must be 1 or more.");
  if (partitions < 1) throw new KafkaError("INVALID_PARTITIONS", "The number of partitions must be 1 or more.");
  checkPartitionsAdded(partitions);
  return placeReplicas(image, partitions, replicas, random);
}

function givenAssignment(image: Image, { assignments, numPartitions, replicationFactor }: Wanted): Assignment {
  if (numPartitions !== USE_DEFAULT || replicationFactor !== USE_DEFAULT) {
    throw new KafkaError("INVALID_REQUEST", "Give either an assignment, or counts of partitions and replicas.");
  }
  checkPartitionsAdded(assignments.length);
  const sorted = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  if (sorted.some(({ partitionIndex }, position) => partitionIndex !== position)) {
    throw new KafkaError("INVALID_REPLICA_ASSIGNMENT", "Partitions must be numbered from 0, each once.");
  }
  const assignment = sorted.map(({ brokerIds }) => brokerIds);
  checkAssignment(image, assignment, assignment[0]?.length ?? 0);
  return assignment;
}
