import { defineApi } from "../message.ts";
import { array, bool, int16, int32, int64, string, structs } from "../schema.ts";

const wantedTopics = structs({ name: string, partitionIndexes: array(int32) });

const foundTopics = structs({
  name: string,
  partitions: structs({
    partitionIndex: int32,
    committedOffset: int64,
    committedLeaderEpoch: int32.since(5).default(-1),
    metadata: string.nullable(),
    errorCode: int16,
  }),
});

export const OffsetFetch = defineApi({
  key: 9,
  name: "OffsetFetch",
  versions: { min: 1, max: 9 },
  flexibleSince: 6,
  request: {
    groupId: string.until(7),
    topics: wantedTopics.until(7).nullable(2),
    groups: structs({
      groupId: string,
      memberId: string.since(9).nullable().default(null),
      memberEpoch: int32.since(9).default(-1),
      topics: wantedTopics.nullable(),
    }).since(8),
    requireStable: bool.since(7),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: foundTopics.until(7),
    errorCode: int16.since(2).until(7),
    groups: structs({ groupId: string, topics: foundTopics, errorCode: int16 }).since(8),
  },
});
