// The reply to DescribeTopicPartitions: topics in the order of their names, a page of partitions at a time.
import type { Image } from "../metadata/image.ts";
import { isInternalTopic, isLegalTopicName } from "../metadata/topic-names.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../protocol/message.ts";
import type { DescribeTopicPartitions } from "../protocol/messages/describe-topic-partitions.ts";
import { ALL_TOPIC_OPERATIONS, type ClusterView } from "./describe-cluster.ts";
import { partitionDescriber } from "./describe-topics.ts";

type Response = ResponseDraft<typeof DescribeTopicPartitions>;
type TopicEntry = NonNullable<Response["topics"]>[number];

/** Kafka's default for max.request.partition.size.limit. */
export const MAX_PAGE_PARTITIONS = 2_000;

/** Kept for as long as no topic comes or goes, so that paging through a cluster sorts its names once. */
const sortedNames = new WeakMap<Image["topicNames"], readonly string[]>();

/** With no topics named, it lists all that the caller `mayRead`. */
export function describeTopicPartitions(
  { topics: asked, responsePartitionLimit, cursor }: RequestOf<typeof DescribeTopicPartitions>,
  view: ClusterView,
  mayRead: (topicName: string) => boolean = () => true,
): Response {
  const names = asked.length > 0 ? [...new Set(asked.map(({ name }) => name))].sort() : allNamesOf(view.image);
  if (cursor && (cursor.partitionIndex < 0 || (asked.length > 0 && !names.includes(cursor.topicName)))) {
    return { topics: asked.map(({ name }) => ({ name, errorCode: ErrorCode.INVALID_REQUEST })) };
  }
  const describePartition = partitionDescriber(view);
  const topics: TopicEntry[] = [];
  let room = Math.max(1, Math.min(MAX_PAGE_PARTITIONS, responsePartitionLimit));
  for (const name of names) {
    if (cursor && name < cursor.topicName) continue;
    if (!mayRead(name)) {
      if (asked.length > 0) topics.push({ name, errorCode: ErrorCode.TOPIC_AUTHORIZATION_FAILED });
      continue;
    }
    if (room === 0) return { topics, nextCursor: { topicName: name, partitionIndex: 0 } };
    const topic = view.image.topics.get(name);
    const entry = { name, isInternal: isInternalTopic(name), topicAuthorizedOperations: ALL_TOPIC_OPERATIONS };
    if (!topic) {
      const errorCode = isLegalTopicName(name)
        ? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
        : ErrorCode.INVALID_TOPIC_EXCEPTION;
      topics.push({ ...entry, errorCode });
      continue;
    }
    const first = cursor?.topicName === name ? cursor.partitionIndex : 0;
    const length = Math.max(0, Math.min(room, topic.partitions.size - first));
    const partitions = Array.from({ length }, (_, offset) => ({
      ...describePartition(topic, first + offset),
      errorCode: ErrorCode.NONE,
      eligibleLeaderReplicas: [],
      lastKnownElr: [],
    }));
    topics.push({ ...entry, topicId: topic.id, partitions });
    room -= length;
    if (first + length < topic.partitions.size)
      return { topics, nextCursor: { topicName: name, partitionIndex: first + length } };
  }
  return { topics };
}

function allNamesOf({ topicNames }: Image): readonly string[] {
  const names = sortedNames.get(topicNames) ?? [...topicNames.values()].sort();
  sortedNames.set(topicNames, names);
  return names;
}
