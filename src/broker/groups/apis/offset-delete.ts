// Deletes a group's offsets, except for topics that it still consumes.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { OffsetDelete } from "../../../protocol/messages/offset-delete.ts";
import type { Coordinator } from "../coordinator.ts";
import { deleteOffsets, type OffsetDeletion } from "../core/removal.ts";

export function offsetDeleteRoute(coordinator: Coordinator): Route {
  return route(OffsetDelete, async ({ groupId, topics }) => {
    const shard = coordinator.shardForMembers(groupId);
    if (typeof shard === "number") return { errorCode: shard };
    const known = topics
      .flatMap(({ name, partitions }) =>
        partitions.map(({ partitionIndex }) => ({ topic: name, partition: partitionIndex })),
      )
      .filter(({ topic, partition }) => coordinator.hasPartition(topic, partition));
    const { errorCode, subscribed } = await new Promise<OffsetDeletion>((respond) =>
      shard.run(groupId, (group, turn) => deleteOffsets(group, known, respond, turn)),
    );
    if (errorCode !== ErrorCode.NONE) return { errorCode };
    const codeOf = (topic: string, partition: number): number => {
      if (!coordinator.hasPartition(topic, partition)) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
      return subscribed?.has(topic) ? ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC : ErrorCode.NONE;
    };
    return {
      topics: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ partitionIndex }) => ({
          partitionIndex,
          errorCode: codeOf(name, partitionIndex),
        })),
      })),
    };
  });
}
