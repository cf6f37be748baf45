import { defineApi } from "../message.ts";
import { int16, int32, string, structs } from "../schema.ts";

export const OffsetDelete = defineApi({
  key: 47,
  name: "OffsetDelete",
  versions: { min: 0, max: 0 },
  request: { groupId: string, topics: structs({ name: string, partitions: structs({ partitionIndex: int32 }) }) },
  response: {
    errorCode: int16,
    throttleTimeMs: int32,
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
