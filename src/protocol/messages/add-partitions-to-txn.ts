import { defineApi } from "../message.ts";
import { array, bool, int16, int32, int64, string, structs } from "../schema.ts";

/** Producers stop below this version. From it on, brokers ask about many transactions at once. */
export const FIRST_BROKER_VERSION = 4;

const topics = structs({ name: string, partitions: array(int32) });
const topicResults = structs({
  name: string,
  resultsByPartition: structs({ partitionIndex: int32, partitionErrorCode: int16 }),
});

export const AddPartitionsToTxn = defineApi({
  key: 24,
  name: "AddPartitionsToTxn",
  versions: { min: 0, max: 4 },
  flexibleSince: 3,
  request: {
    transactions: structs({
      transactionalId: string,
      producerId: int64,
      producerEpoch: int16,
      verifyOnly: bool,
      topics,
    }).since(4),
    v3AndBelowTransactionalId: string.until(3),
    v3AndBelowProducerId: int64.until(3),
    v3AndBelowProducerEpoch: int16.until(3),
    v3AndBelowTopics: topics.until(3),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16.since(4),
    resultsByTransaction: structs({ transactionalId: string, topicResults }).since(4),
    resultsByTopicV3AndBelow: topicResults.until(3),
  },
});
