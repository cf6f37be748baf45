// What a coordinator knows of one transactional id. Each record in the log holds the whole of it.
import type { ProducerEpoch } from "../../../protocol/transactional-batch.ts";
import type { TopicPartition } from "../../placement.ts";

/**
 * In the order of Kafka's status codes. Empty or Complete -> Ongoing (a partition is added) -> Prepare (the verdict is
 * final) -> Complete (every partition has its marker). InitProducerId leads from Empty or Complete to Empty.
 */
export const STATUSES = [
  "Empty",
  "Ongoing",
  "PrepareCommit",
  "PrepareAbort",
  "CompleteCommit",
  "CompleteAbort",
] as const;

export type Partitions = ReadonlyMap<string, ReadonlySet<number>>;
export const NO_PARTITIONS: Partitions = new Map();

export interface Transaction extends ProducerEpoch {
  readonly status: (typeof STATUSES)[number];
  readonly timeoutMs: number;
  /** By topic. Empty unless the status is Ongoing or Prepare. */
  readonly partitions: Partitions;
  /** -1 while Empty. */
  readonly startWallMs: number;
  readonly updateWallMs: number;
  /** What the producer was before it asked for its present epoch, so that it can ask again. The log has no room for it. */
  readonly previous: ProducerEpoch | undefined;
}

export function isPrepared({ status }: Transaction): boolean {
  return status === "PrepareCommit" || status === "PrepareAbort";
}

export function includes({ partitions }: Transaction, { topic, partition }: TopicPartition): boolean {
  return partitions.get(topic)?.has(partition) ?? false;
}

export function listPartitions({ partitions }: Transaction): TopicPartition[] {
  return [...partitions].flatMap(([topic, indexes]) => Array.from(indexes, (partition) => ({ topic, partition })));
}
