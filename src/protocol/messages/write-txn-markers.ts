import { defineApi } from "../message.ts";
import { array, bool, int8, int16, int32, int64, string, structs } from "../schema.ts";

export const WriteTxnMarkers = defineApi({
  key: 27,
  name: "WriteTxnMarkers",
  versions: { min: 0, max: 2 },
  flexibleSince: 1,
  request: {
    markers: structs({
      producerId: int64,
      producerEpoch: int16,
      transactionResult: bool,
      topics: structs({ name: string, partitionIndexes: array(int32) }),
      coordinatorEpoch: int32,
      transactionVersion: int8.since(2),
    }),
  },
  response: {
    markers: structs({
      producerId: int64,
      topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
    }),
  },
});
