import { defineApi } from "../message.ts";
import { array, bool, int16, int32, string, structs, uuid } from "../schema.ts";

const OPERATIONS_NOT_ASKED_FOR = -(2 ** 31);

export const LISTED_BROKER = {
  nodeId: int32,
  host: string,
  port: int32,
  rack: string.since(1).nullable().default(null),
};

export const LISTED_TOPIC = {
  errorCode: int16,
  name: string.nullable(12),
  topicId: uuid.since(10),
  isInternal: bool.since(1),
  partitions: structs({
    errorCode: int16,
    partitionIndex: int32,
    leaderId: int32,
    leaderEpoch: int32.since(7).default(-1),
    replicaNodes: array(int32),
    isrNodes: array(int32),
    offlineReplicas: array(int32).since(5),
  }),
  topicAuthorizedOperations: int32.since(8).default(OPERATIONS_NOT_ASKED_FOR),
};

export const Metadata = defineApi({
  key: 3,
  name: "Metadata",
  versions: { min: 0, max: 12 },
  flexibleSince: 9,
  request: {
    topics: structs({ topicId: uuid.since(10), name: string.nullable(10) }).nullable(1),
    allowAutoTopicCreation: bool.since(4).default(true),
    includeClusterAuthorizedOperations: bool.since(8).until(10),
    includeTopicAuthorizedOperations: bool.since(8),
  },
  response: {
    throttleTimeMs: int32.since(3),
    brokers: structs(LISTED_BROKER),
    clusterId: string.since(2).nullable().default(null),
    controllerId: int32.since(1).default(-1),
    topics: structs(LISTED_TOPIC),
    clusterAuthorizedOperations: int32.since(8).until(10).default(OPERATIONS_NOT_ASKED_FOR),
  },
});
