// Raises the start of each log, and answers once every running replica has followed.

import { isInternalTopic } from "../../../metadata/topic-names.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { KafkaError } from "../../../protocol/error-codes.ts";
import { DeleteRecords } from "../../../protocol/messages/delete-records.ts";
import { Leader } from "../leader.ts";
import type { Leaders } from "../leaders.ts";
import { refusalOf } from "./refusal.ts";

const HIGH_WATERMARK = -1n;

export function deleteRecordsRoute(leaders: Leaders): Route {
  const { holdings } = leaders;
  return route(DeleteRecords, async ({ topics, timeoutMs }) => {
    const answers = topics.map(async ({ name, partitions }) => {
      const results = partitions.map(async ({ partitionIndex, offset }) => {
        const leader = leaders.find(holdings.image.topics.get(name), partitionIndex);
        if (!(leader instanceof Leader)) return { partitionIndex, lowWatermark: -1n, errorCode: leader };
        try {
          const startOffset = raiseStart(leader, offset);
          holdings.tellWatchers(name, partitionIndex);
          let lowWatermark = -1n;
          await leader.until(timeoutMs, (current) => {
            lowWatermark = current.lowWatermark;
            return lowWatermark >= startOffset;
          });
          return { partitionIndex, lowWatermark };
        } catch (error) {
          return { partitionIndex, lowWatermark: -1n, errorCode: refusalOf(error).errorCode };
        }
      });
      return { name, partitions: await Promise.all(results) };
    });
    // Every start has been raised by now, and one checkpoint keeps a crash from bringing the records back.
    holdings.logs.checkpoint();
    return { topics: await Promise.all(answers) };
  });
}

function raiseStart({ topicName, settings, log }: Leader, offset: bigint): bigint {
  if (isInternalTopic(topicName)) throw new KafkaError("INVALID_TOPIC_EXCEPTION", "Only brokers trim this topic.");
  if (!settings.allowsDeletion) throw new KafkaError("POLICY_VIOLATION", "The topic's cleanup.policy lacks delete.");
  const startOffset = offset === HIGH_WATERMARK ? log.highWatermark : offset;
  if (startOffset < 0n || startOffset > log.highWatermark) {
    throw new KafkaError("OFFSET_OUT_OF_RANGE", `The offset must be from 0 to ${log.highWatermark}.`);
  }
  log.raiseStartOffset(startOffset);
  return startOffset;
}
