import { defineApi } from "../message.ts";
import { array, bool, int16, int32, string, structs } from "../schema.ts";

export const AlterPartitionReassignments = defineApi({
  key: 45,
  name: "AlterPartitionReassignments",
  versions: { min: 0, max: 1 },
  flexibleSince: 0,
  request: {
    timeoutMs: int32.default(60_000),
    allowReplicationFactorChange: bool.since(1).default(true),
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, replicas: array(int32).nullable().default(null) }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    allowReplicationFactorChange: bool.since(1).default(true),
    errorCode: int16,
    errorMessage: string.nullable(),
    responses: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});
