import { defineApi } from "../message.ts";
import { int16, int32, int64, string, structs, uint16, uuid } from "../schema.ts";

const replicas = structs({
  replicaId: int32,
  replicaDirectoryId: uuid.since(2),
  logEndOffset: int64,
  lastFetchTimestamp: int64.since(1).default(-1n),
  lastCaughtUpTimestamp: int64.since(1).default(-1n),
});

export const DescribeQuorum = defineApi({
  key: 55,
  name: "DescribeQuorum",
  versions: { min: 0, max: 2 },
  flexibleSince: 0,
  request: { topics: structs({ topicName: string, partitions: structs({ partitionIndex: int32 }) }) },
  response: {
    errorCode: int16,
    errorMessage: string.since(2).nullable(),
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.since(2).nullable(),
        leaderId: int32,
        leaderEpoch: int32,
        highWatermark: int64,
        currentVoters: replicas,
        observers: replicas,
      }),
    }),
    nodes: structs({ nodeId: int32, listeners: structs({ name: string, host: string, port: uint16 }) }).since(2),
  },
});
