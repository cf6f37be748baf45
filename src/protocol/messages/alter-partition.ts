import { defineApi } from "../message.ts";
import { array, int8, int16, int32, int64, string, structs, uuid } from "../schema.ts";

export const AlterPartition = defineApi({
  key: 56,
  name: "AlterPartition",
  versions: { min: 0, max: 3 },
  flexibleSince: 0,
  request: {
    brokerId: int32,
    brokerEpoch: int64.default(-1n),
    topics: structs({
      topicName: string.until(1),
      topicId: uuid.since(2),
      partitions: structs({
        partitionIndex: int32,
        leaderEpoch: int32,
        newIsr: array(int32).until(2),
        newIsrWithEpochs: structs({ brokerId: int32, brokerEpoch: int64.default(-1n) }).since(3),
        leaderRecoveryState: int8.since(1),
        partitionEpoch: int32,
      }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    topics: structs({
      topicName: string.until(1),
      topicId: uuid.since(2),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        leaderId: int32,
        leaderEpoch: int32,
        isr: array(int32),
        leaderRecoveryState: int8.since(1),
        partitionEpoch: int32,
      }),
    }),
  },
});
