// What a broker tells clients, against the log.
import { ZERO_UUID } from "../../../src/base/uuid.ts";
import type { Image, Topic } from "../../../src/metadata/image.ts";
import { hasStarted, type Partition } from "../../../src/metadata/partition-table.ts";
import { ErrorCode, errorNameOf } from "../../../src/protocol/error-codes.ts";
import type { ResponseOf } from "../../../src/protocol/message.ts";
import { ConfigSource, type DescribeConfigs } from "../../../src/protocol/messages/describe-configs.ts";
import type { ListedCluster, ListedTopic } from "../../legacy/listing.ts";
import { sameList } from "../../mirror/compare.ts";
import { Paths } from "../../zookeeper/paths.ts";
import { type Disagreement, sameValue, settingText } from "./compare-settings.ts";

export type DescribedTopic = ResponseOf<typeof DescribeConfigs>["results"][number];
type PartitionView = Pick<Partition, "replicas" | "leader" | "leaderEpoch" | "isr">;

const NOTHING = "nothing";

/** Legacy brokers list the active controller too, and must. */
export function compareCluster(
  image: Image,
  clusterId: string,
  controllerIds: readonly number[],
  listing: ListedCluster,
): Disagreement[] {
  const live = sorted([...image.brokers.values()].filter(({ fenced }) => !fenced).map(({ id }) => id));
  const listed = sorted(listing.brokers.map(({ nodeId }) => nodeId).filter((id) => !controllerIds.includes(id)));
  return [
    { path: Paths.clusterId, inLog: `cluster ${clusterId}`, says: `cluster ${listing.clusterId}` },
    { path: Paths.brokerIds, inLog: `live brokers [${live}]`, says: `live brokers [${listed}]` },
  ].filter(({ inLog, says }) => inLog !== says);
}

export function compareListing(
  name: string,
  topic: Topic | undefined,
  listed: ListedTopic | undefined,
): Disagreement[] {
  // The controller's principal needs no right to topics, and a broker then says nothing of them.
  if (listed?.errorCode === ErrorCode.TOPIC_AUTHORIZATION_FAILED) return [];
  const said = listed?.partitions ?? [];
  const path = Paths.topic(name);
  const inLog = topic ? `topic ${topic.id}, ${topic.partitions.size} partition(s)` : NOTHING;
  const says = said.length > 0 ? `topic ${listed?.topicId}, ${said.length} partition(s)` : NOTHING;
  if (!topic) return said.length > 0 ? [{ path, inLog, says }] : [];
  const hasOtherId = listed !== undefined && listed.topicId !== ZERO_UUID && listed.topicId !== topic.id;
  if (hasOtherId || said.some(({ partitionIndex }) => partitionIndex >= topic.partitions.size)) {
    return [{ path, inLog, says }];
  }

  const byIndex = new Map(said.map((partition) => [partition.partitionIndex, partition]));
  const found: Disagreement[] = [];
  for (const [index, partition] of topic.partitions.entries()) {
    const entry = byIndex.get(index);
    const view = entry && {
      replicas: entry.replicaNodes,
      leader: entry.leaderId,
      leaderEpoch: entry.leaderEpoch,
      isr: entry.isrNodes,
    };
    // Legacy brokers are not told of a partition until it starts.
    if (!hasStarted(partition) || (view && samePartition(partition, view))) continue;
    if (said.length === 0) return [{ path, inLog, says }];
    found.push({
      path: Paths.partitionState(name, index),
      inLog: partitionText(partition),
      says: view ? partitionText(view) : NOTHING,
    });
  }
  return found;
}

/** A key that the broker's release no longer has is left out of its answer. */
export function compareTopicConfig(topic: Topic, { errorCode, errorMessage, configs }: DescribedTopic): Disagreement[] {
  const path = Paths.config(`topics/${topic.name}`);
  if (errorCode === ErrorCode.TOPIC_AUTHORIZATION_FAILED) return [];
  if (errorCode !== ErrorCode.NONE) {
    return [
      {
        path,
        inLog: `${topic.config.size} setting(s)`,
        says: `${errorNameOf(errorCode)} ${errorMessage ?? ""}`.trim(),
      },
    ];
  }
  return configs.flatMap(({ name, value, configSource, isSensitive }) => {
    const logged = topic.config.get(name);
    const said = configSource === ConfigSource.TOPIC ? (value ?? "") : undefined;
    if (logged === undefined || isSensitive || (said !== undefined && sameValue(logged, said))) return [];
    return [{ path, inLog: settingText(name, logged), says: settingText(name, said) }];
  });
}

function samePartition(a: PartitionView, b: PartitionView): boolean {
  const hasSameIsr = a.isr.length === b.isr.length && a.isr.every((id) => b.isr.includes(id));
  return a.leader === b.leader && a.leaderEpoch === b.leaderEpoch && sameList(a.replicas, b.replicas) && hasSameIsr;
}

function partitionText({ replicas, leader, isr, leaderEpoch }: PartitionView): string {
  return `replicas [${replicas}], leader ${leader}, ISR [${isr}], leader epoch ${leaderEpoch}`;
}

function sorted(ids: number[]): number[] {
  return ids.sort((a, b) => a - b);
}
