// Parts of an image, as messages.
import { formatListener } from "../../base/address.ts";
import { healthOf } from "../../metadata/health.ts";
import { type Broker, kindOf, type Topic } from "../../metadata/image.ts";
import { type Partition, targetReplicas } from "../../metadata/partition-table.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import type * as Message from "../messages.ts";

export function topicView(topic: Topic): Message.Topic {
  const { name, id, partitions } = topic;
  const { offlinePartitions: offline, underReplicatedPartitions: underReplicated } = healthOf(topic);
  const first = partitions.get(0);
  const replicationFactor = first ? targetReplicas(first).length : 0;
  const internal = isInternalTopic(name);
  return { name, id, partitions: partitions.size, replicationFactor, internal, offline, underReplicated };
}

export function partitionView(topic: string, index: number, partition: Partition): Message.Partition {
  const { leader, leaderEpoch, replicas, isr, reassignment } = partition;
  return {
    topic,
    partition: index,
    leader,
    leaderEpoch,
    replicas: [...replicas],
    isr: [...isr],
    adding: [...(reassignment?.adding ?? [])],
    removing: [...(reassignment?.removing ?? [])],
  };
}

export function brokerView(broker: Broker): Message.Broker {
  const { id, fenced, shuttingDown, rack, endpoints } = broker;
  const running = shuttingDown ? "stopping" : "up";
  return {
    id,
    kind: kindOf(broker),
    state: fenced ? "down" : running,
    rack: rack ?? "",
    listeners: endpoints.map(formatListener),
  };
}
