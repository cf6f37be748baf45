// Metadata shows only the topics that the caller may describe, and creates only those that it may create.

import { ZERO_UUID } from "../../base/uuid.ts";
import { isLegalTopicName } from "../../metadata/topic-names.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../protocol/message.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import { DescribeCluster } from "../../protocol/messages/describe-cluster.ts";
import { DescribeTopicPartitions } from "../../protocol/messages/describe-topic-partitions.ts";
import { Metadata } from "../../protocol/messages/metadata.ts";
import type { Caller } from "../acls/authorizer.ts";
import { type Guard, guard, operationsAmong } from "./guard.ts";

type TopicEntry = NonNullable<ResponseDraft<typeof Metadata>["topics"]>[number];

const { CREATE, DESCRIBE } = AclOperation;
const { TOPIC } = AclResourceType;
const DENIED = ErrorCode.TOPIC_AUTHORIZATION_FAILED;

const metadata = guard(Metadata, (request, { caller, version, site, pass }) => {
  const asked = version === 0 && request.topics?.length === 0 ? null : request.topics;
  const { topics } = site.image();
  const refusals = new Map<string, TopicEntry>();
  let createsAny = false;
  const errorOf = (name: string): number => {
    if (!caller.may(DESCRIBE, TOPIC, name)) return DENIED;
    if (topics.has(name) || !isLegalTopicName(name) || !request.allowAutoTopicCreation) return ErrorCode.NONE;
    if (!site.createsTopics()) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    if (!caller.hasOnCluster(CREATE) && !caller.may(CREATE, TOPIC, name)) return DENIED;
    createsAny = true;
    return ErrorCode.NONE;
  };
  const passed = asked?.filter(({ name, topicId }) => {
    const errorCode = !name && topicId !== ZERO_UUID ? ErrorCode.NONE : errorOf(name ?? "");
    if (errorCode !== ErrorCode.NONE) refusals.set(name ?? "", { name: name ?? "", errorCode });
    return errorCode === ErrorCode.NONE;
  });

  // The answer is judged too, since a topic that is asked for by id has no name until then.
  const shown = (topic: TopicEntry): TopicEntry | [] => {
    const { name, topicId, errorCode } = topic;
    if (errorCode === ErrorCode.UNKNOWN_TOPIC_ID) return topic;
    const has = (operation: number): boolean => caller.has(operation, TOPIC, name ?? "");
    if (!has(DESCRIBE)) return asked ? { errorCode: DENIED, name: version < 12 ? "" : null, topicId } : [];
    if (!request.includeTopicAuthorizedOperations) return topic;
    return { ...topic, topicAuthorizedOperations: operationsAmong(topic.topicAuthorizedOperations, has) };
  };
  const amend = (response: ResponseDraft<typeof Metadata>): typeof response => ({
    ...response,
    // In version 0, a list with nothing left in it has asked for everything.
    topics: [...(passed?.length === 0 ? [] : (response.topics ?? []).flatMap(shown)), ...refusals.values()],
    clusterAuthorizedOperations: clusterOperations(caller, response.clusterAuthorizedOperations),
  });
  // A topic that is deleted just now must not come back for a caller who may not create it.
  const allowed = { ...request, topics: passed ?? request.topics, allowAutoTopicCreation: createsAny };
  return pass(allowed, amend, (name) => caller.has(DESCRIBE, TOPIC, name));
});

/** The handler leaves topics out as it fills a page, so that no cursor names one that the caller may not know of. */
const describeTopicPartitions = guard(DescribeTopicPartitions, (request, { caller, pass }) => {
  const judge = request.topics.length > 0 ? "may" : "has";
  const amend = (response: ResponseDraft<typeof DescribeTopicPartitions>): typeof response => ({
    ...response,
    topics: response.topics?.map((topic) => {
      const has = (operation: number): boolean => caller.has(operation, TOPIC, topic.name ?? "");
      return { ...topic, topicAuthorizedOperations: operationsAmong(topic.topicAuthorizedOperations, has) };
    }),
  });
  return pass(request, amend, (name) => caller[judge](DESCRIBE, TOPIC, name));
});

function clusterOperations(caller: Caller, bits: number | undefined): number | undefined {
  return operationsAmong(bits, (operation) => caller.hasOnCluster(DESCRIBE) && caller.hasOnCluster(operation));
}

export const METADATA_GUARDS: readonly Guard[] = [
  metadata,
  describeTopicPartitions,
  guard(DescribeCluster, (request, { caller, pass }) =>
    pass(request, (response) => ({
      ...response,
      clusterAuthorizedOperations: clusterOperations(caller, response.clusterAuthorizedOperations),
    })),
  ),
];
