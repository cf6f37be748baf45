import { defineApi } from "../message.ts";
import { int16, int32, string, structs, uint16, uuid } from "../schema.ts";

export const BeginQuorumEpoch = defineApi({
  key: 53,
  name: "BeginQuorumEpoch",
  versions: { min: 0, max: 1 },
  flexibleSince: 1,
  request: {
    clusterId: string.nullable().default(null),
    voterId: int32.since(1).default(-1),
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        voterDirectoryId: uuid.since(1),
        leaderId: int32,
        leaderEpoch: int32,
      }),
    }),
    leaderEndpoints: structs({ name: string, host: string, port: uint16 }).since(1),
    logIdentity: uuid.since(1).tag(10000),
  },
  response: {
    errorCode: int16,
    topics: structs({
      topicName: string,
      partitions: structs({ partitionIndex: int32, errorCode: int16, leaderId: int32, leaderEpoch: int32 }),
    }),
    nodeEndpoints: structs({ nodeId: int32, host: string, port: uint16 }).since(1).tag(0),
    logIdentity: uuid.since(1).tag(10000),
  },
});
