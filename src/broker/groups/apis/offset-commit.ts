// Answers once the ISR has the offsets. v2 to v4 may name their own retention, and v6 adds the leader epoch.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import { OffsetCommit } from "../../../protocol/messages/offset-commit.ts";
import type { Coordinator } from "../coordinator.ts";
import { commit } from "../core/commit.ts";
import type { OffsetEntry } from "../core/offset-table.ts";
import { fitsRecord } from "../records.ts";

type Request = RequestOf<typeof OffsetCommit>;
type Partition = Request["topics"][number]["partitions"][number];

export function offsetCommitRoute(coordinator: Coordinator): Route {
  return route(OffsetCommit, async (request) => {
    const wallMs = coordinator.context.clock.wallMs();
    const offsets: OffsetEntry[] = [];
    const checked = request.topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map((partition) => {
        const refusal = refusalOf(coordinator, name, partition);
        if (refusal === undefined) offsets.push(entryOf(name, partition, wallMs, request.retentionTimeMs));
        return { partitionIndex: partition.partitionIndex, refusal };
      }),
    }));
    const outcome = await commitAll(coordinator, request, offsets);
    const topics = checked.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex, refusal }) => ({ partitionIndex, errorCode: refusal ?? outcome })),
    }));
    return { topics };
  });
}

function refusalOf(coordinator: Coordinator, topic: string, partition: Partition): number | undefined {
  if (!coordinator.hasPartition(topic, partition.partitionIndex)) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  const metadata = partition.committedMetadata ?? "";
  // Despite the name of its setting, Kafka counts characters.
  const fits = metadata.length <= coordinator.settings.offsetMetadataMaxLength && fitsRecord(metadata);
  return fits ? undefined : ErrorCode.OFFSET_METADATA_TOO_LARGE;
}

function entryOf(topic: string, partition: Partition, wallMs: number, retentionMs: bigint): OffsetEntry {
  const value = {
    offset: partition.committedOffset,
    leaderEpoch: partition.committedLeaderEpoch,
    metadata: partition.committedMetadata ?? "",
    commitWallMs: wallMs,
    expireWallMs: retentionMs < 0n ? undefined : Math.min(wallMs + Number(retentionMs), Number.MAX_SAFE_INTEGER),
    topicId: undefined,
    topicDeleted: false,
  };
  return { topic, partition: partition.partitionIndex, value };
}

function commitAll(coordinator: Coordinator, request: Request, offsets: OffsetEntry[]): number | Promise<number> {
  const { groupId, memberId, groupInstanceId, generationIdOrMemberEpoch: generationId } = request;
  const shard = coordinator.shardFor(groupId);
  if (typeof shard === "number") return shard;
  if (!shard.hasRoomFor(groupId)) return ErrorCode.POLICY_VIOLATION;
  const committing = { memberId, groupInstanceId, generationId, offsets };
  return new Promise((respond) => shard.run(groupId, (group, turn) => commit(group, committing, respond, turn)));
}
