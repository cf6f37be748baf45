// What makes a topic's name and replicas acceptable.
import { partitionRecord } from "../metadata/build-records.ts";
import { type Image, metricNameOf } from "../metadata/image.ts";
import { hasStarted, type Partition } from "../metadata/partition-table.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { checkTopicName } from "../metadata/topic-names.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import { isSetAsideName } from "../storage/data/directory-files.ts";
import { newPartition } from "./elections.ts";
import type { Assignment } from "./placement.ts";

/** With its configs, a new topic must fit in one batch. */
export const MAX_PARTITIONS_ADDED_AT_ONCE = 9_900;
const METADATA_TOPIC = "__cluster_metadata";

export function checkNewTopicName(image: Image, name: string): void {
  checkTopicName(name);
  if (name === METADATA_TOPIC || isSetAsideName(name)) throw new KafkaError("INVALID_REQUEST", `${name} is reserved.`);
  if (image.topics.has(name)) throw new KafkaError("TOPIC_ALREADY_EXISTS", `Topic '${name}' already exists.`);
  if (image.topics.has(metricNameOf(name)) || image.dottedNames.has(metricNameOf(name))) throw nameCollision(name);
}

export function nameCollision(name: string): KafkaError {
  return new KafkaError("INVALID_TOPIC_EXCEPTION", `Topic '${name}' differs from another only in "." and "_".`);
}

export function checkPartitionsAdded(count: number): void {
  if (count > MAX_PARTITIONS_ADDED_AT_ONCE) {
    const message = `A topic gains at most ${MAX_PARTITIONS_ADDED_AT_ONCE} partitions at once. Add the rest in steps.`;
    throw new KafkaError("POLICY_VIOLATION", message);
  }
}

/** For the replicas of new partitions that the caller chose. */
export function checkAssignment(image: Image, assignment: Assignment, replicationFactor: number): void {
  for (const replicas of assignment) {
    checkReplicas(image, replicas);
    if (replicas.length !== replicationFactor) {
      throw badReplicas(replicas, `are not ${replicationFactor} in number, like the others`);
    }
    if (!hasStarted(newPartition(image, replicas))) throw badReplicas(replicas, "include no running broker");
  }
}

export function checkReplicas(image: Image, replicas: readonly number[]): void {
  if (replicas.length === 0) throw badReplicas(replicas, "name no broker");
  if (new Set(replicas).size !== replicas.length) throw badReplicas(replicas, "name a broker twice");
  const unknown = replicas.find((id) => !image.brokers.has(id));
  if (unknown !== undefined) throw badReplicas(replicas, `name broker ${unknown}, which is not registered`);
}

function badReplicas(replicas: readonly number[], problem: string): KafkaError {
  return new KafkaError("INVALID_REPLICA_ASSIGNMENT", `The replicas [${replicas.slice(0, 50)}] ${problem}.`);
}

/** Placement gives the same few lists of replicas again and again, and each starts alike under the same brokers. */
const newPartitions = new WeakMap<
  readonly number[],
  { readonly under: Image["brokers"]; readonly partition: Partition }
>();

export function newPartitionRecords(image: Image, topicId: string, first: number, added: Assignment): MetadataRecord[] {
  return added.map((replicas, index) => {
    let known = newPartitions.get(replicas);
    if (known?.under !== image.brokers) {
      known = { under: image.brokers, partition: newPartition(image, replicas) };
      newPartitions.set(replicas, known);
    }
    return partitionRecord(topicId, first + index, known.partition);
  });
}
