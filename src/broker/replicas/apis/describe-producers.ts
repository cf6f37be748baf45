// What a replica remembers of its producers. A follower answers too, so that `kafka-transactions` can compare them.
import { isLegalTopicName } from "../../../metadata/topic-names.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../../protocol/message.ts";
import { DescribeProducers } from "../../../protocol/messages/describe-producers.ts";
import { type Holdings, partitionIdOf } from "../holdings.ts";
import { refusalOf } from "./refusal.ts";

type Topics = NonNullable<ResponseDraft<typeof DescribeProducers>["topics"]>;
type Description = NonNullable<Topics[number]["partitions"]>[number];

export function describeProducersRoute(holdings: Holdings): Route {
  return route(DescribeProducers, ({ topics }) => ({
    topics: topics.map(({ name, partitionIndexes }) => ({
      name,
      partitions: [...new Set(partitionIndexes)].map((index) => ({
        partitionIndex: index,
        ...describe(holdings, name, index),
      })),
    })),
  }));
}

function describe(holdings: Holdings, topicName: string, index: number): Description {
  if (!isLegalTopicName(topicName)) return { errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION };
  const topic = holdings.image.topics.get(topicName);
  const partition = topic?.partitions.get(index);
  if (!topic || !partition) return { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION };
  if (!holdings.holds(partition)) return { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER };
  try {
    // `find-hanging` asks about every partition, and one that was never written must go on costing no memory.
    const { endOffset } = holdings.logs.peek(
      partitionIdOf(topic, index),
      holdings.context.directoryOf(topic, index, partition),
    );
    const producers = endOffset === 0n ? [] : holdings.logOf(topic, index, partition).producers();
    return {
      activeProducers: producers.map(({ lastTimestampMs, transactionFirstOffset, ...producer }) => ({
        ...producer,
        lastTimestamp: lastTimestampMs,
        currentTxnStartOffset: transactionFirstOffset ?? -1n,
      })),
    };
  } catch (error) {
    return refusalOf(error);
  }
}
