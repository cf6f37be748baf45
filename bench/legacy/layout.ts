// The cluster that the bridge's rows run on: topics of ten partitions, with three replicas each, on six brokers.
import type { Uuid } from "../../src/base/uuid.ts";

export const BROKER_IDS = [1, 2, 3, 4, 5, 6];
export const PARTITIONS_PER_TOPIC = 10;
export const REPLICATION_FACTOR = 3;

const NAME_PREFIX = "topic-";

export interface LaidOutTopic {
  readonly name: string;
  readonly topicId: Uuid;
  readonly assignment: readonly (readonly number[])[];
}

/** Partitions are numbered across all topics. The first replica leads. */
export function replicasOf(partitionNumber: number): number[] {
  return Array.from({ length: REPLICATION_FACTOR }, (_, slot) => 1 + ((partitionNumber + slot) % BROKER_IDS.length));
}

export function* topicsOf(partitionCount: number): Generator<LaidOutTopic> {
  const id = Buffer.from("benchmark-topic-");
  for (let number = 0; number < partitionCount / PARTITIONS_PER_TOPIC; number++) {
    id.writeInt32BE(number, id.length - 4);
    const first = number * PARTITIONS_PER_TOPIC;
    const assignment = Array.from({ length: PARTITIONS_PER_TOPIC }, (_, index) => replicasOf(first + index));
    yield { name: NAME_PREFIX + number, topicId: id.toString("base64url"), assignment };
  }
}

/** The number of the topic's first partition, or undefined for a topic that is not of the layout. */
export function firstPartitionOf(topicName: string): number | undefined {
  if (!topicName.startsWith(NAME_PREFIX)) return undefined;
  return Number(topicName.slice(NAME_PREFIX.length)) * PARTITIONS_PER_TOPIC;
}
