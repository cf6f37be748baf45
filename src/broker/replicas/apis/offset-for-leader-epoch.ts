// Says where a leader epoch ends. Consumers ask after a leader change, as do followers that fetch below version 12.
import { type Route, route } from "../../../network/dispatch.ts";
import { OffsetForLeaderEpoch } from "../../../protocol/messages/offset-for-leader-epoch.ts";
import { Leader } from "../leader.ts";
import type { Leaders } from "../leaders.ts";

export function offsetForLeaderEpochRoute(leaders: Leaders): Route {
  return route(OffsetForLeaderEpoch, ({ topics }) => ({
    topics: topics.map(({ topic, partitions }) => ({
      topic,
      partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
        const leader = leaders.find(leaders.holdings.image.topics.get(topic), partition, currentLeaderEpoch);
        if (!(leader instanceof Leader)) return { partition, errorCode: leader };
        const end = leader.log.endOfEpoch(leaderEpoch, leader.epoch);
        return end ? { partition, leaderEpoch: end.epoch, endOffset: end.endOffset } : { partition };
      }),
    })),
  }));
}
