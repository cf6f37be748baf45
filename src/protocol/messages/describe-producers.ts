import { defineApi } from "../message.ts";
import { array, int16, int32, int64, string, structs } from "../schema.ts";

export const DescribeProducers = defineApi({
  key: 61,
  name: "DescribeProducers",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { topics: structs({ name: string, partitionIndexes: array(int32) }) },
  response: {
    throttleTimeMs: int32,
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
        activeProducers: structs({
          producerId: int64,
          producerEpoch: int32,
          lastSequence: int32.default(-1),
          lastTimestamp: int64.default(-1n),
          coordinatorEpoch: int32,
          currentTxnStartOffset: int64.default(-1n),
        }),
      }),
    }),
  },
});
