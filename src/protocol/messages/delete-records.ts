import { defineApi } from "../message.ts";
import { int16, int32, int64, string, structs } from "../schema.ts";

export const DeleteRecords = defineApi({
  key: 21,
  name: "DeleteRecords",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: {
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, offset: int64 }) }),
    timeoutMs: int32,
  },
  response: {
    throttleTimeMs: int32,
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, lowWatermark: int64, errorCode: int16 }),
    }),
  },
});
