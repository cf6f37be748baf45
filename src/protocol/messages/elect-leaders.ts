import { defineApi } from "../message.ts";
import { array, int8, int16, int32, string, structs } from "../schema.ts";

export const ElectionType = { PREFERRED: 0, UNCLEAN: 1 } as const;

export const ElectLeaders = defineApi({
  key: 43,
  name: "ElectLeaders",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: {
    electionType: int8.since(1),
    topicPartitions: structs({ topic: string, partitions: array(int32) }).nullable(),
    timeoutMs: int32.default(60_000),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16.since(1),
    replicaElectionResults: structs({
      topic: string,
      partitionResult: structs({ partitionId: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});
