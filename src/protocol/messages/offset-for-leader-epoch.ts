import { defineApi } from "../message.ts";
import { int16, int32, int64, string, structs } from "../schema.ts";

export const OffsetForLeaderEpoch = defineApi({
  key: 23,
  name: "OffsetForLeaderEpoch",
  versions: { min: 2, max: 4 },
  flexibleSince: 4,
  request: {
    replicaId: int32.since(3).default(-2),
    topics: structs({
      topic: string,
      partitions: structs({ partition: int32, currentLeaderEpoch: int32.default(-1), leaderEpoch: int32 }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    topics: structs({
      topic: string,
      partitions: structs({
        errorCode: int16,
        partition: int32,
        leaderEpoch: int32.default(-1),
        endOffset: int64.default(-1n),
      }),
    }),
  },
});
