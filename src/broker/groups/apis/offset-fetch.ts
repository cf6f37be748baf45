// From v2 null topics mean all, and the group has a code of its own. v7 adds requireStable, and v8 many groups.
import { groupBy } from "../../../base/group-by.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../../protocol/message.ts";
import { OffsetFetch } from "../../../protocol/messages/offset-fetch.ts";
import type { TopicPartition } from "../../placement.ts";
import type { Coordinator } from "../coordinator.ts";
import type { Group } from "../core/group.ts";
import { OffsetTable } from "../core/offset-table.ts";

type Wanted = RequestOf<typeof OffsetFetch>["topics"];
type Topics = NonNullable<ResponseDraft<typeof OffsetFetch>["topics"]>;
type Found = NonNullable<Topics[number]["partitions"]>[number];

const NO_OFFSET: Found = { committedOffset: -1n, metadata: "" };

export function offsetFetchRoute(coordinator: Coordinator): Route {
  return route(OffsetFetch, (request, { header }) => {
    const fetch = (groupId: string, wanted: Wanted): { errorCode: number; topics: Topics } => {
      const shard = coordinator.shardFor(groupId);
      if (typeof shard === "number") {
        const refused = header.apiVersion < 2 ? partitionsIn(wanted ?? []) : [];
        return { errorCode: shard, topics: byTopic(refused, () => ({ ...NO_OFFSET, errorCode: shard })) };
      }
      const group = shard.groups.get(groupId);
      const partitions = wanted ? partitionsIn(wanted) : committedPartitions(group);
      return {
        errorCode: ErrorCode.NONE,
        topics: byTopic(partitions, (each) => find(group, each, request.requireStable)),
      };
    };
    if (header.apiVersion < 8) return fetch(request.groupId, request.topics);
    const wantedByGroup = new Map(request.groups.map(({ groupId, topics }) => [groupId, topics]));
    return { groups: Array.from(wantedByGroup, ([groupId, wanted]) => ({ groupId, ...fetch(groupId, wanted) })) };
  });
}

function find(group: Group | undefined, partition: TopicPartition, requireStable: boolean): Found {
  if (requireStable && group?.isUnstable(partition))
    return { ...NO_OFFSET, errorCode: ErrorCode.UNSTABLE_OFFSET_COMMIT };
  const value = group?.offsets.get(partition);
  if (!value || value.topicDeleted) return NO_OFFSET;
  return { committedOffset: value.offset, committedLeaderEpoch: value.leaderEpoch, metadata: value.metadata };
}

/** Each partition once, so that repeats cannot blow up the reply. */
function partitionsIn(wanted: NonNullable<Wanted>): Iterable<TopicPartition> {
  const table = new OffsetTable<true>();
  for (const { name, partitionIndexes } of wanted) {
    for (const partition of partitionIndexes) table.set({ topic: name, partition }, true);
  }
  return table.entries();
}

function committedPartitions(group: Group | undefined): Iterable<TopicPartition> {
  return [...(group?.offsets.entries() ?? [])].filter(({ value }) => !value.topicDeleted);
}

function byTopic(partitions: Iterable<TopicPartition>, answer: (partition: TopicPartition) => Found): Topics {
  return groupBy(partitions, ({ topic }) => topic).map(([name, own]) => ({
    name,
    partitions: own.map((each) => ({ partitionIndex: each.partition, ...answer(each) })),
  }));
}
