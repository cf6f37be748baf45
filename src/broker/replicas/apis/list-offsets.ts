// Finds an offset by time, or an end of the log. Version 2 adds the isolation level, 4 leader epochs, 7 the largest
// timestamp, and 8 and 9 the two queries of tiered storage, which here has nothing.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import { READ_COMMITTED } from "../../../protocol/messages/fetch.ts";
import { ListOffsets, OffsetQuery } from "../../../protocol/messages/list-offsets.ts";
import { Leader } from "../leader.ts";
import type { Leaders } from "../leaders.ts";
import { refusalOf } from "./refusal.ts";

type Request = RequestOf<typeof ListOffsets>;

interface Answer {
  readonly errorCode?: number;
  readonly offset?: bigint;
  readonly timestamp?: bigint;
  readonly leaderEpoch?: number;
}

const CONSUMER_ID = -1;
const FIRST_VERSION_OF = new Map<bigint, number>([
  [OffsetQuery.LATEST, 1],
  [OffsetQuery.EARLIEST, 1],
  [OffsetQuery.MAX_TIMESTAMP, 7],
  [OffsetQuery.EARLIEST_LOCAL, 8],
  [OffsetQuery.LATEST_TIERED, 9],
]);

export function listOffsetsRoute(leaders: Leaders): Route {
  return route(ListOffsets, (request, { header: { apiVersion } }) => ({
    topics: request.topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex, currentLeaderEpoch, timestamp }) => {
        const leader = leaders.find(leaders.holdings.image.topics.get(name), partitionIndex, currentLeaderEpoch);
        if (!(leader instanceof Leader)) return { partitionIndex, errorCode: leader };
        try {
          return { partitionIndex, ...answer(leader, timestamp, request, apiVersion) };
        } catch (error) {
          return { partitionIndex, errorCode: refusalOf(error).errorCode };
        }
      }),
    })),
  }));
}

function answer(leader: Leader, timestamp: bigint, request: Request, version: number): Answer {
  if (timestamp < 0n && version < (FIRST_VERSION_OF.get(timestamp) ?? Infinity)) {
    return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
  }
  const { log } = leader;
  if (timestamp === OffsetQuery.LATEST_TIERED) return {};
  if (timestamp === OffsetQuery.EARLIEST || timestamp === OffsetQuery.EARLIEST_LOCAL) {
    const offset = log.startOffset;
    return { offset, leaderEpoch: offset === log.endOffset ? leader.epoch : (log.epochAt(offset) ?? -1) };
  }

  const isConsumer = request.replicaId === CONSUMER_ID;
  const visibleEnd = request.isolationLevel === READ_COMMITTED ? log.lastStableOffset : log.highWatermark;
  const endOffset = isConsumer ? visibleEnd : log.endOffset;
  if (timestamp !== OffsetQuery.LATEST) {
    const found = timestamp === OffsetQuery.MAX_TIMESTAMP ? log.findMaxTimestamp() : log.findByTimestamp(timestamp);
    if (found && found.offset < endOffset) {
      return { offset: found.offset, timestamp: found.timestampMs, leaderEpoch: found.leaderEpoch };
    }
  }
  // The end that a consumer is told must never go back (KIP-207).
  if (isConsumer && !leader.hasCurrentHighWatermark) {
    return { errorCode: version >= 5 ? ErrorCode.OFFSET_NOT_AVAILABLE : ErrorCode.LEADER_NOT_AVAILABLE };
  }
  return timestamp === OffsetQuery.LATEST ? { offset: endOffset, leaderEpoch: leader.epoch } : {};
}
