// The reply to Metadata. In version 0 an empty list asks for every topic, and later a null one does.

import { ZERO_UUID } from "../base/uuid.ts";
import { type Topic, topicById } from "../metadata/image.ts";
import type { Partition } from "../metadata/partition-table.ts";
import { NO_LEADER } from "../metadata/records.ts";
import { isOnline } from "../metadata/replica-state.ts";
import { isInternalTopic, isLegalTopicName } from "../metadata/topic-names.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import { lazyElements } from "../protocol/generate-codec.ts";
import type { RequestOf, ResponseDraft } from "../protocol/message.ts";
import type { Metadata } from "../protocol/messages/metadata.ts";
import {
  ALL_CLUSTER_OPERATIONS,
  ALL_TOPIC_OPERATIONS,
  type ClusterView,
  controllerForClients,
  reachableBrokers,
} from "./describe-cluster.ts";

type Response = ResponseDraft<typeof Metadata>;
type TopicEntry = NonNullable<Response["topics"]>[number];
type PartitionEntry = NonNullable<TopicEntry["partitions"]>[number];

const FIRST_VERSION_WITH_LISTENER_ERROR = 6;

/** `onMissing` gives the error code for a well-named topic that does not exist. A list of all has those `isListed`. */
export function describeTopics(
  request: RequestOf<typeof Metadata>,
  version: number,
  view: ClusterView,
  onMissing: (name: string) => number,
  isListed: (name: string) => boolean = () => true,
): Response {
  const { image } = view;
  const brokers = reachableBrokers(view);
  const describePartition = partitionDescriber(view, version);
  const describe = (topic: Topic): TopicEntry => ({
    name: topic.name,
    topicId: topic.id,
    isInternal: isInternalTopic(topic.name),
    partitions: lazyElements(topic.partitions.size, (index) => describePartition(topic, index)),
    topicAuthorizedOperations: request.includeTopicAuthorizedOperations ? ALL_TOPIC_OPERATIONS : undefined,
  });
  const byName = (name: string): TopicEntry => {
    const topic = image.topics.get(name);
    if (topic) return describe(topic);
    const errorCode = isLegalTopicName(name) ? onMissing(name) : ErrorCode.INVALID_TOPIC_EXCEPTION;
    return { errorCode, name, isInternal: isInternalTopic(name) };
  };
  const byId = (topicId: string): TopicEntry => {
    const topic = topicById(image, topicId);
    return topic ? describe(topic) : { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, name: version < 12 ? "" : null, topicId };
  };

  const asked = version === 0 && request.topics?.length === 0 ? null : request.topics;
  // Java asks by id with an empty name. A topic that is asked for twice is described once.
  const isById = ({ name, topicId }: { name: string | null; topicId: string }): boolean =>
    name === null || (name === "" && topicId !== ZERO_UUID);
  const topics = asked
    ? [
        ...[...new Set(asked.filter((item) => !isById(item)).map(({ name }) => name ?? ""))].map(byName),
        ...[...new Set(asked.filter(isById).map(({ topicId }) => topicId))].map(byId),
      ]
    : [...image.topics.values()].filter(({ name }) => isListed(name)).map(describe);
  return {
    brokers,
    clusterId: view.clusterId,
    controllerId: controllerForClients(view, brokers),
    topics,
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? ALL_CLUSTER_OPERATIONS : undefined,
  };
}

/** Describes partitions as that version of Metadata does. */
export function partitionDescriber(
  view: ClusterView,
  version = Infinity,
): (topic: Topic, index: number) => PartitionEntry {
  const { image } = view;
  const reachableIds = new Set(reachableBrokers(view).map(({ nodeId }) => nodeId));
  // A client of version 0 looks up every replica among the brokers.
  const shown = (ids: readonly number[]): readonly number[] =>
    version === 0 ? ids.filter((id) => reachableIds.has(id)) : ids;
  return (topic, partitionIndex) => {
    const partition = topic.partitions.get(partitionIndex) as Partition;
    const { leader, leaderEpoch, replicas, isr } = partition;
    const isLed = reachableIds.has(leader);
    const lacksListener = image.brokers.get(leader)?.fenced === false && version >= FIRST_VERSION_WITH_LISTENER_ERROR;
    const failure = lacksListener ? ErrorCode.LISTENER_NOT_FOUND : ErrorCode.LEADER_NOT_AVAILABLE;
    return {
      errorCode: isLed ? ErrorCode.NONE : failure,
      partitionIndex,
      leaderId: isLed ? leader : NO_LEADER,
      leaderEpoch,
      replicaNodes: shown(replicas),
      isrNodes: shown(isr),
      offlineReplicas: replicas.filter((id) => !reachableIds.has(id) || !isOnline(image, partition, id)),
    };
  };
}
