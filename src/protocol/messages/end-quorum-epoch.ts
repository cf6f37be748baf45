import { defineApi } from "../message.ts";
import { array, int16, int32, string, structs, uint16, uuid } from "../schema.ts";

export const EndQuorumEpoch = defineApi({
  key: 54,
  name: "EndQuorumEpoch",
  versions: { min: 0, max: 1 },
  flexibleSince: 1,
  request: {
    clusterId: string.nullable().default(null),
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32,
        preferredSuccessors: array(int32).until(0),
        preferredCandidates: structs({ candidateId: int32, candidateDirectoryId: uuid }).since(1),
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
