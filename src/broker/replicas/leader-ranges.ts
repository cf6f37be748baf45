import type { Client } from "../../network/client.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { ListOffsets, OffsetQuery } from "../../protocol/messages/list-offsets.ts";
import { OffsetForLeaderEpoch } from "../../protocol/messages/offset-for-leader-epoch.ts";
import type { Followed } from "./followed.ts";
import { byTopic } from "./follower-session.ts";
import { PartitionMap } from "./partition-map.ts";
import type { LeaderRange } from "./truncation.ts";

/** Asks a leader what its logs hold. A partition that it no longer leads in that epoch is left out. */
export async function askLeaderRanges(
  client: Client,
  replicaId: number,
  partitions: readonly Followed[],
): Promise<Map<Followed, LeaderRange>> {
  const [starts, ends, epochEnds] = await Promise.all([
    listOffsets(client, replicaId, partitions, OffsetQuery.EARLIEST),
    listOffsets(client, replicaId, partitions, OffsetQuery.LATEST),
    endsOfLastEpochs(client, replicaId, partitions),
  ]);
  const ranges = new Map<Followed, LeaderRange>();
  for (const followed of partitions) {
    const [startOffset, endOffset, epochEnd] = [starts, ends, epochEnds].map((all) =>
      all.get(followed.topicName, followed.index),
    );
    if (startOffset === undefined || endOffset === undefined || epochEnd === undefined) continue;
    ranges.set(followed, { startOffset, endOffset, knowsLastEpoch: epochEnd >= 0n });
  }
  return ranges;
}

async function listOffsets(
  client: Client,
  replicaId: number,
  followed: readonly Followed[],
  timestamp: bigint,
): Promise<PartitionMap<bigint>> {
  const asked = byTopic(followed, (one) => ({
    partitionIndex: one.index,
    currentLeaderEpoch: one.leaderEpoch,
    timestamp,
  }));
  const topics = asked.map(({ topic, partitions }) => ({ name: topic, partitions }));
  const offsets = new PartitionMap<bigint>();
  for (const { name, partitions } of (await client.call(ListOffsets, { replicaId, topics })).topics) {
    for (const { partitionIndex, errorCode, offset } of partitions) {
      if (errorCode === ErrorCode.NONE && offset >= 0n) offsets.set(name, partitionIndex, offset);
    }
  }
  return offsets;
}

async function endsOfLastEpochs(
  client: Client,
  replicaId: number,
  followed: readonly Followed[],
): Promise<PartitionMap<bigint>> {
  const topics = byTopic(followed, (one) => ({
    partition: one.index,
    currentLeaderEpoch: one.leaderEpoch,
    leaderEpoch: one.lastFetchedEpoch,
  }));
  const offsets = new PartitionMap<bigint>();
  for (const { topic, partitions } of (await client.call(OffsetForLeaderEpoch, { replicaId, topics })).topics) {
    for (const { partition, errorCode, endOffset } of partitions) {
      if (errorCode === ErrorCode.NONE) offsets.set(topic, partition, endOffset);
    }
  }
  return offsets;
}
