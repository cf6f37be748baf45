import { groupBy } from "../base/group-by.ts";

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** Each topic with its partitions, which it names once. */
export function byTopic(partitions: readonly TopicPartition[]): [string, number[]][] {
  return groupBy(partitions, ({ topic }) => topic).map(([topic, own]) => [
    topic,
    [...new Set(own.map(({ partition }) => partition))],
  ]);
}

/** The partition whose leader coordinates a group or a transactional id. It must agree with Java's to the bit. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  return hash === -(2 ** 31) ? 0 : Math.abs(hash) % partitionCount;
}
