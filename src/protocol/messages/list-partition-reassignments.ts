import { defineApi } from "../message.ts";
import { array, int16, int32, string, structs } from "../schema.ts";

export const ListPartitionReassignments = defineApi({
  key: 46,
  name: "ListPartitionReassignments",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: {
    timeoutMs: int32.default(60_000),
    topics: structs({ name: string, partitionIndexes: array(int32) })
      .nullable()
      .default(null),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        replicas: array(int32),
        addingReplicas: array(int32),
        removingReplicas: array(int32),
      }),
    }),
  },
});
