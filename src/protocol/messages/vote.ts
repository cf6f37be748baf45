import { defineApi } from "../message.ts";
import { bool, int16, int32, int64, string, structs, uint16, uuid } from "../schema.ts";

export const Vote = defineApi({
  key: 52,
  name: "Vote",
  versions: { min: 0, max: 2 },
  flexibleSince: 0,
  request: {
    clusterId: string.nullable().default(null),
    voterId: int32.since(1).default(-1),
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        replicaEpoch: int32,
        replicaId: int32,
        replicaDirectoryId: uuid.since(1),
        voterDirectoryId: uuid.since(1),
        lastOffsetEpoch: int32,
        lastOffset: int64,
        preVote: bool.since(2),
      }),
    }),
    logIdentity: uuid.tag(10000),
  },
  response: {
    errorCode: int16,
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        leaderId: int32,
        leaderEpoch: int32,
        voteGranted: bool,
      }),
    }),
    nodeEndpoints: structs({ nodeId: int32, host: string, port: uint16 }).since(1).tag(0),
    logIdentity: uuid.tag(10000),
  },
});
