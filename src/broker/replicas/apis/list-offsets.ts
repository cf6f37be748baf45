// Finds an offset by time, or an end of the log. Version 2 adds the isolation level, 4 leader epochs, 7 the largest
// timestamp, and 8 and 9 the two queries of tiered storage, which here has nothing.

import { Lane } from "../../../base/concurrency.ts";
import { Pace, SLOW_STEP } from "../../../base/pace.ts";
import { type Peer, type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode, KafkaError } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import { READ_COMMITTED } from "../../../protocol/messages/fetch.ts";
import { ListOffsets, OffsetQuery } from "../../../protocol/messages/list-offsets.ts";
import { Leader } from "../leader.ts";
import type { Leaders } from "../leaders.ts";
import {
  firstAtOrAfter,
  newestIn,
  type Search,
  searchInPlace,
  searchOnWorkers,
  type TimedOffset,
} from "../time-search.ts";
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
  const { holdings } = leaders;
  const { clock, workers } = holdings.context;
  // One search at a time holds a batch for a worker, and those that wait for it hold none.
  const lane = new Lane();
  const searchInTurn = (leader: Leader, timestamp: bigint, { gone }: Peer): Promise<TimedOffset | undefined> =>
    lane.run(() =>
      searchOnWorkers(searchFor(leader, timestamp), workers, () => {
        if (gone.aborted) throw new KafkaError("REQUEST_TIMED_OUT", "The client has hung up.");
        leader.checkLeading();
      }),
    );

  // It waits only when it must, since a request quota counts the time until then.
  return route(ListOffsets, async (request, { header: { apiVersion }, peer }) => {
    const pace = new Pace(clock);
    const topics: { name: string; partitions: (Answer & { partitionIndex: number })[] }[] = [];
    for (const { name, partitions } of request.topics) {
      const answers: (typeof topics)[number]["partitions"] = [];
      topics.push({ name, partitions: answers });
      for (const { partitionIndex, currentLeaderEpoch, timestamp } of partitions) {
        if (pace.isDue(timestamp < 0n ? 1 : SLOW_STEP)) await pace.rest();
        const leader = leaders.find(holdings.image.topics.get(name), partitionIndex, currentLeaderEpoch);
        if (!(leader instanceof Leader) || !isKnownAt(apiVersion, timestamp)) {
          answers.push({
            partitionIndex,
            errorCode: leader instanceof Leader ? ErrorCode.UNSUPPORTED_VERSION : leader,
          });
          continue;
        }
        try {
          const atOnce = isByTime(timestamp) ? searchInPlace(searchFor(leader, timestamp)) : undefined;
          const found = atOnce === "needs a worker" ? await searchInTurn(leader, timestamp, peer) : atOnce;
          answers.push({ partitionIndex, ...answer(leader, timestamp, found, request, apiVersion) });
        } catch (error) {
          answers.push({ partitionIndex, errorCode: refusalOf(error).errorCode });
        }
      }
    }
    return { topics };
  });
}

function isKnownAt(version: number, timestamp: bigint): boolean {
  return timestamp >= 0n || version >= (FIRST_VERSION_OF.get(timestamp) ?? Infinity);
}

function isByTime(timestamp: bigint): boolean {
  return timestamp >= 0n || timestamp === OffsetQuery.MAX_TIMESTAMP;
}

function searchFor({ log }: Leader, timestamp: bigint): Search {
  return timestamp === OffsetQuery.MAX_TIMESTAMP ? newestIn(log) : firstAtOrAfter(log, timestamp);
}

/** What the client may see is read in one go, after any search: the high watermark may have moved during it. */
function answer(
  leader: Leader,
  timestamp: bigint,
  found: TimedOffset | undefined,
  request: Request,
  version: number,
): Answer {
  const { log } = leader;
  if (timestamp === OffsetQuery.LATEST_TIERED) return {};
  if (timestamp === OffsetQuery.EARLIEST || timestamp === OffsetQuery.EARLIEST_LOCAL) {
    const offset = log.startOffset;
    return { offset, leaderEpoch: offset === log.endOffset ? leader.epoch : (log.epochAt(offset) ?? -1) };
  }

  const isConsumer = request.replicaId === CONSUMER_ID;
  const visibleEnd = request.isolationLevel === READ_COMMITTED ? log.lastStableOffset : log.highWatermark;
  const endOffset = isConsumer ? visibleEnd : log.endOffset;
  if (found && found.offset < endOffset) {
    return { offset: found.offset, timestamp: found.timestampMs, leaderEpoch: found.leaderEpoch };
  }
  // The end that a consumer is told must never go back (KIP-207).
  if (isConsumer && !leader.hasCurrentHighWatermark) {
    return { errorCode: version >= 5 ? ErrorCode.OFFSET_NOT_AVAILABLE : ErrorCode.LEADER_NOT_AVAILABLE };
  }
  return timestamp === OffsetQuery.LATEST ? { offset: endOffset, leaderEpoch: leader.epoch } : {};
}
