// Starts to move replicas to other log directories of this broker. DescribeLogDirs shows how far they are.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { AlterReplicaLogDirs } from "../../../protocol/messages/alter-replica-log-dirs.ts";
import { type Holdings, partitionIdOf } from "../holdings.ts";
import { refusalOf } from "./refusal.ts";

export function alterReplicaLogDirsRoute(holdings: Holdings): Route {
  return route(AlterReplicaLogDirs, ({ dirs }) => {
    // If a partition is named twice, the last counts.
    const wanted = new Map<string, Map<number, string>>();
    for (const { path, topics } of dirs) {
      for (const { name, partitions } of topics) {
        const paths = wanted.get(name) ?? new Map<number, string>();
        for (const index of partitions) wanted.set(name, paths.set(index, path));
      }
    }
    const results = Array.from(wanted, ([topicName, paths]) => ({
      topicName,
      partitions: Array.from(paths, ([index, path]) => ({
        partitionIndex: index,
        errorCode: move(holdings, topicName, index, path),
      })),
    }));
    return { results };
  });
}

function move(holdings: Holdings, topicName: string, index: number, path: string): number {
  const topic = holdings.image.topics.get(topicName);
  const partition = topic?.partitions.get(index);
  try {
    if (!topic || !holdings.holds(partition)) {
      holdings.logs.prefer(topicName, index, path);
      return partition ? ErrorCode.REPLICA_NOT_AVAILABLE : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    }
    holdings.logOf(topic, index, partition);
    holdings.logs.move(partitionIdOf(topic, index), path);
    return ErrorCode.NONE;
  } catch (error) {
    return refusalOf(error).errorCode;
  }
}
