// Lists the replicas in each log directory, with their sizes, and the copies of those that are moving. Version 4 adds the size of the volume.
import { statfs } from "node:fs/promises";
import { groupBy } from "../../../base/group-by.ts";
import type { Topic } from "../../../metadata/image.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import { DescribeLogDirs } from "../../../protocol/messages/describe-log-dirs.ts";
import { type Holdings, partitionIdOf } from "../holdings.ts";

interface Replica {
  readonly directoryId: string | undefined;
  readonly topicName: string;
  readonly partitionIndex: number;
  readonly partitionSize: bigint;
  readonly offsetLag?: bigint;
  readonly isFutureKey?: boolean;
}

export function describeLogDirsRoute(holdings: Holdings): Route {
  return route(DescribeLogDirs, async (request) => {
    const byDirectory = new Map(groupBy(replicasAskedFor(holdings, request), (replica) => replica.directoryId));
    const results = holdings.logs.directories.map(async ({ path, id, isOnline }) => {
      if (!isOnline) return { logDir: path, errorCode: ErrorCode.KAFKA_STORAGE_ERROR };
      const byTopic = groupBy(byDirectory.get(id) ?? [], (replica) => replica.topicName);
      const volume = await statfs(path, { bigint: true }).catch(() => undefined);
      return {
        logDir: path,
        topics: byTopic.map(([name, partitions]) => ({ name, partitions })),
        totalBytes: volume ? volume.blocks * volume.bsize : -1n,
        usableBytes: volume ? volume.bavail * volume.bsize : -1n,
      };
    });
    return { results: await Promise.all(results) };
  });
}

function* replicasAskedFor(holdings: Holdings, { topics }: RequestOf<typeof DescribeLogDirs>): Generator<Replica> {
  const { image } = holdings;
  if (!topics) for (const topic of image.topics.values()) yield* replicasOf(holdings, topic);
  for (const { topic: name, partitions } of topics ?? []) {
    const topic = image.topics.get(name);
    if (topic) yield* replicasOf(holdings, topic, new Set(partitions));
  }
}

function* replicasOf(holdings: Holdings, topic: Topic, wanted?: ReadonlySet<number>): Generator<Replica> {
  for (const [partitionIndex, partition] of topic.partitions.entries()) {
    if (!holdings.holds(partition) || (wanted && !wanted.has(partitionIndex))) continue;
    const log = holdings.logOf(topic, partitionIndex, partition);
    if (!log.isOnline) continue;
    yield { directoryId: log.directoryId, topicName: topic.name, partitionIndex, partitionSize: BigInt(log.sizeBytes) };
    const move = holdings.logs.moveOf(partitionIdOf(topic, partitionIndex));
    if (!move) continue;
    yield {
      directoryId: move.directoryId,
      topicName: topic.name,
      partitionIndex,
      partitionSize: BigInt(move.sizeBytes),
      offsetLag: log.endOffset - move.endOffset,
      isFutureKey: true,
    };
  }
}
