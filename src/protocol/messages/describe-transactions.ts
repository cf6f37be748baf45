import { defineApi } from "../message.ts";
import { array, int16, int32, int64, string, structs } from "../schema.ts";

export const DescribeTransactions = defineApi({
  key: 65,
  name: "DescribeTransactions",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { transactionalIds: array(string) },
  response: {
    throttleTimeMs: int32,
    transactionStates: structs({
      errorCode: int16,
      transactionalId: string,
      transactionState: string,
      transactionTimeoutMs: int32,
      transactionStartTimeMs: int64,
      producerId: int64,
      producerEpoch: int16,
      topics: structs({ topic: string, partitions: array(int32) }),
    }),
  },
});
