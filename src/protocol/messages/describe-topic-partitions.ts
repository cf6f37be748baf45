import { defineApi } from "../message.ts";
import { array, bool, int16, int32, string, struct, structs, uuid } from "../schema.ts";

const cursor = struct({ topicName: string, partitionIndex: int32 }).nullable().default(null);

export const DescribeTopicPartitions = defineApi({
  key: 75,
  name: "DescribeTopicPartitions",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { topics: structs({ name: string }), responsePartitionLimit: int32.default(2_000), cursor },
  response: {
    throttleTimeMs: int32,
    topics: structs({
      errorCode: int16,
      name: string.nullable(),
      topicId: uuid,
      isInternal: bool,
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.default(-1),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        eligibleLeaderReplicas: array(int32).nullable().default(null),
        lastKnownElr: array(int32).nullable().default(null),
        offlineReplicas: array(int32),
      }),
      topicAuthorizedOperations: int32.default(-(2 ** 31)),
    }),
    nextCursor: cursor,
  },
});
