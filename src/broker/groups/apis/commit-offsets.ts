// What OffsetCommit and TxnOffsetCommit share: a partition that is refused does not keep the others from being stored.
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../../protocol/message.ts";
import type { OffsetCommit } from "../../../protocol/messages/offset-commit.ts";
import { fitsRecord } from "../../coordinator-records.ts";
import type { Coordinator } from "../coordinator.ts";
import type { OffsetEntry } from "../core/offset-table.ts";
import type { Shard } from "../shard.ts";

type Request = Pick<RequestOf<typeof OffsetCommit>, "groupId" | "topics"> & { readonly retentionTimeMs?: bigint };
type Partition = Request["topics"][number]["partitions"][number];

/** `store` resolves to the code for the offsets that it is given. */
export async function commitOffsets(
  coordinator: Coordinator,
  { groupId, topics, retentionTimeMs = -1n }: Request,
  store: (shard: Shard, offsets: readonly OffsetEntry[]) => Promise<number>,
): Promise<ResponseDraft<typeof OffsetCommit>> {
  const wallMs = coordinator.context.clock.wallMs();
  const offsets: OffsetEntry[] = [];
  const checked = topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map((partition) => {
      const refusal = refusalOf(coordinator, name, partition);
      if (refusal === undefined) offsets.push(entryOf(name, partition, wallMs, retentionTimeMs));
      return { partitionIndex: partition.partitionIndex, refusal };
    }),
  }));
  const shard = shardWithRoom(coordinator, groupId);
  const outcome = typeof shard === "number" ? shard : await store(shard, offsets);
  return {
    topics: checked.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex, refusal }) => ({ partitionIndex, errorCode: refusal ?? outcome })),
    })),
  };
}

function shardWithRoom(coordinator: Coordinator, groupId: string): Shard | number {
  const shard = coordinator.shardFor(groupId);
  return typeof shard === "number" || shard.hasRoomFor(groupId) ? shard : ErrorCode.POLICY_VIOLATION;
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
