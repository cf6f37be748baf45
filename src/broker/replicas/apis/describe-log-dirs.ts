// Lists the replicas in each log directory, with their sizes, and the copies of those that are moving. Version 4 adds the size of the volume.
import { statfs } from "node:fs/promises";
import { Pace } from "../../../base/pace.ts";
import type { Topic } from "../../../metadata/image.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import { DescribeLogDirs } from "../../../protocol/messages/describe-log-dirs.ts";
import { type Holdings, partitionIdOf } from "../holdings.ts";

interface Replica {
  readonly partitionIndex: number;
  readonly partitionSize: bigint;
  readonly offsetLag?: bigint;
  readonly isFutureKey?: boolean;
}

/** By directory id, and then by topic name. */
type Listing = Map<string | undefined, Map<string, Replica[]>>;

export function describeLogDirsRoute(holdings: Holdings): Route {
  return route(DescribeLogDirs, async (request) => {
    const listing = await list(holdings, request);
    const results = holdings.logs.directories.map(async ({ path, id, isOnline }) => {
      if (!isOnline) return { logDir: path, errorCode: ErrorCode.KAFKA_STORAGE_ERROR };
      const volume = await statfs(path, { bigint: true }).catch(() => undefined);
      return {
        logDir: path,
        topics: Array.from(listing.get(id) ?? [], ([name, partitions]) => ({ name, partitions })),
        totalBytes: volume ? volume.blocks * volume.bsize : -1n,
        usableBytes: volume ? volume.bavail * volume.bsize : -1n,
      };
    });
    return { results: await Promise.all(results) };
  });
}

/** Each replica is judged by the image of its turn, since the store sets aside a log that is asked for by another id. */
async function list(holdings: Holdings, request: RequestOf<typeof DescribeLogDirs>): Promise<Listing> {
  const listing: Listing = new Map();
  const pace = new Pace(holdings.context.clock);
  for (const [name, indexes] of askedFor(holdings, request)) {
    let topic = holdings.image.topics.get(name);
    for (const index of indexes) {
      if (topic) addReplica(listing, holdings, topic, index);
      if (!pace.isDue()) continue;
      await pace.rest();
      topic = holdings.image.topics.get(name);
    }
  }
  return listing;
}

function* askedFor(
  { image }: Holdings,
  { topics }: RequestOf<typeof DescribeLogDirs>,
): Generator<[topicName: string, indexes: Iterable<number>]> {
  if (!topics) for (const { name, partitions } of image.topics.values()) yield [name, Array(partitions.size).keys()];
  for (const { topic, partitions } of topics ?? []) yield [topic, new Set(partitions.toSorted((a, b) => a - b))];
}

function addReplica(listing: Listing, holdings: Holdings, topic: Topic, partitionIndex: number): void {
  const partition = topic.partitions.get(partitionIndex);
  if (!holdings.holds(partition)) return;
  const { logs, context } = holdings;
  const id = partitionIdOf(topic, partitionIndex);
  const log = logs.peek(id, context.directoryOf(topic, partitionIndex, partition));
  if (!log.isOnline) return;
  listOf(listing, log.directoryId, topic.name).push({ partitionIndex, partitionSize: BigInt(log.sizeBytes) });
  const move = logs.moveOf(id);
  if (!move) return;
  listOf(listing, move.directoryId, topic.name).push({
    partitionIndex,
    partitionSize: BigInt(move.sizeBytes),
    offsetLag: log.endOffset - move.endOffset,
    isFutureKey: true,
  });
}

function listOf(listing: Listing, directoryId: string | undefined, topicName: string): Replica[] {
  const topics = listing.get(directoryId) ?? new Map<string, Replica[]>();
  const replicas = topics.get(topicName) ?? [];
  if (replicas.length === 0) listing.set(directoryId, topics.set(topicName, replicas));
  return replicas;
}
