import type { Image } from "../../metadata/image.ts";
import { type Partition, targetReplicas } from "../../metadata/partition-table.ts";
import type { MetadataRecord } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { CreatePartitions } from "../../protocol/messages/create-partitions.ts";
import { Capacity } from "../capacity.ts";
import { decideEach, distinct, outcomeOf, type Rules, repeatGuard, SUCCESS } from "../decision.ts";
import { placeReplicas } from "../placement.ts";
import { checkAssignment, checkPartitionsAdded, newPartitionRecords } from "../topic-rules.ts";
import { controllerApi } from "./controller-api.ts";

type Wanted = RequestOf<typeof CreatePartitions>["topics"][number];

export const createPartitions = controllerApi(CreatePartitions, {
  async handle({ topics, validateOnly }, leadership) {
    const checkOnce = repeatGuard(topics, ({ name }) => name);
    const capacity = new Capacity(leadership.config.maxSize);
    const results = await leadership.decide((start) =>
      decideEach(
        start,
        distinct(topics, ({ name }) => name),
        (wanted, image) => {
          checkOnce(wanted);
          const records = addedPartitions(image, wanted, leadership);
          capacity.take(image, { topics: 0, partitions: records.length });
          return { records: validateOnly ? [] : records, result: { name: wanted.name, ...SUCCESS } };
        },
        ({ name }, error) => ({ name, ...outcomeOf(error) }),
      ),
    );
    return { results };
  },
  refuse: ({ topics }, outcome) => ({ results: topics.map(({ name }) => ({ name, ...outcome })) }),
});

function addedPartitions(image: Image, { name, count, assignments }: Wanted, rules: Rules): MetadataRecord[] {
  const topic = image.topics.get(name);
  if (!topic) throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", "There is no such topic.");
  const { size } = topic.partitions;
  if (count <= size) {
    throw new KafkaError("INVALID_PARTITIONS", `The topic already has ${size} partition(s), so ${count} adds none.`);
  }
  checkPartitionsAdded(count - size);
  if (assignments && assignments.length !== count - size) {
    const message = `${count - size} partition(s) would be added, but ${assignments.length} are assigned.`;
    throw new KafkaError("INVALID_REPLICA_ASSIGNMENT", message);
  }

  const existing = Array.from(topic.partitions.entries(), ([, { replicas }]) => replicas);
  const replicationFactor = targetReplicas(topic.partitions.get(0) as Partition).length;
  const given = assignments?.map(({ brokerIds }) => brokerIds);
  if (given) checkAssignment(image, given, replicationFactor);
  const added = given ?? placeReplicas(image, count - size, replicationFactor, rules.random);
  rules.check({ kind: "assignment", topicName: name, assignment: [...existing, ...added] }, image);
  return newPartitionRecords(image, topic.id, size, added);
}
