import { defineApi } from "../message.ts";
import { int8, int16, int32, int64, string, structs } from "../schema.ts";

/** Timestamps that ask for a place in the log. */
export const OffsetQuery = {
  LATEST: -1n,
  EARLIEST: -2n,
  MAX_TIMESTAMP: -3n,
  EARLIEST_LOCAL: -4n,
  LATEST_TIERED: -5n,
} as const;

export const ListOffsets = defineApi({
  key: 2,
  name: "ListOffsets",
  versions: { min: 1, max: 9 },
  flexibleSince: 6,
  request: {
    replicaId: int32,
    isolationLevel: int8.since(2),
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, currentLeaderEpoch: int32.since(4).default(-1), timestamp: int64 }),
    }),
  },
  response: {
    throttleTimeMs: int32.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        timestamp: int64.default(-1n),
        offset: int64.default(-1n),
        leaderEpoch: int32.since(4).default(-1),
      }),
    }),
  },
});
