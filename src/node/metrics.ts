// What a node reports to Prometheus. Figures of the whole cluster come from the active controller alone, so that sums hold.
import { systemClock } from "../base/clock.ts";
import type { MetricDefinition, Reading, Sample } from "../base/metrics.ts";
import { clusterHealthOf } from "../metadata/health.ts";
import { type Broker, type Image, kindOf } from "../metadata/image.ts";
import type { KafkaServer, Traffic } from "../network/server.ts";
import type { ReplicaProgress } from "../raft/quorum.ts";
import type { RunningBroker } from "./broker-node.ts";
import type { RunningNode } from "./node.ts";

function ofCluster(
  read: (image: Image, node: RunningNode) => Reading | Promise<Reading>,
): MetricDefinition<RunningNode>["read"] {
  return (node) => (node.controller.isActive ? read(node.controller.ledger.released, node) : undefined);
}

function ofVoters(
  read: (voter: ReplicaProgress, highWatermark: bigint) => number,
): MetricDefinition<RunningNode>["read"] {
  return ofCluster((_image, { quorum }) => {
    const { voters, highWatermark } = quorum.status();
    return voters.map((voter) => ({ labels: { voter: voter.id }, value: read(voter, highWatermark) }));
  });
}

function upSample(broker: Broker): Sample {
  return { labels: { broker: broker.id, kind: kindOf(broker) }, value: Number(!broker.fenced) };
}

interface Listening {
  readonly servers: readonly KafkaServer[];
}

function ofListeners(figure: keyof Traffic): Pick<MetricDefinition<Listening>, "labelNames" | "read"> {
  return {
    labelNames: ["listener"],
    read: ({ servers }) =>
      servers.map(({ name, traffic }) => ({ labels: { listener: name }, value: traffic()[figure] })),
  };
}

export const NODE_METRICS: readonly MetricDefinition<Listening & { unreadiness(): string }>[] = [
  { name: "pontoon_ready", help: "1 while /readyz answers 200.", read: (node) => Number(!node.unreadiness()) },
  {
    name: "pontoon_queued_request_bytes",
    help: "Held for requests that are unfinished or being served.",
    ...ofListeners("queuedRequestBytes"),
  },
  {
    name: "pontoon_queued_response_bytes",
    help: "Held for replies that peers have yet to read.",
    ...ofListeners("queuedResponseBytes"),
  },
  {
    name: "pontoon_limited_connections_total",
    help: "Refused or closed by a limit on connections or on queued bytes.",
    ...ofListeners("refusals"),
  },
];

export const CONTROLLER_METRICS: readonly MetricDefinition<RunningNode>[] = [
  {
    name: "pontoon_controller_active",
    help: "1 on the active controller, 0 on a standby.",
    read: ({ controller }) => Number(controller.isActive),
  },
  { name: "pontoon_quorum_epoch", help: "Rises with each election.", read: ({ quorum }) => quorum.status().epoch },
  {
    name: "pontoon_controller_metadata_offset",
    help: "The end of the metadata that has been released.",
    read: ({ controller }) => Number(controller.ledger.released.endOffset),
  },
  {
    name: "pontoon_quorum_voter_lag_records",
    help: "Committed records that a voter lacks. Active controller only.",
    labelNames: ["voter"],
    read: ofVoters(({ endOffset }, highWatermark) =>
      Math.max(0, Number(highWatermark) - Math.max(0, Number(endOffset))),
    ),
  },
  {
    name: "pontoon_quorum_voter_silence_seconds",
    help: "Since a voter last fetched; +Inf if it never has from this leader. Active controller only.",
    labelNames: ["voter"],
    read: ofVoters(({ lastFetchMs }) =>
      lastFetchMs < 0 ? Infinity : Math.max(0, systemClock.wallMs() - lastFetchMs) / 1000,
    ),
  },
  {
    name: "pontoon_broker_up",
    help: "1 for a broker that is alive, 0 for one that is down. Active controller only.",
    labelNames: ["broker", "kind"],
    read: ofCluster(({ brokers }) => Array.from(brokers.values(), upSample)),
  },
  { name: "pontoon_topics", help: "Active controller only.", read: ofCluster(({ topics }) => topics.size) },
  { name: "pontoon_partitions", help: "Active controller only.", read: ofCluster((image) => image.partitionCount) },
  {
    name: "pontoon_offline_partitions",
    help: "Partitions with no leader. Active controller only.",
    read: ofCluster(async (image) => (await clusterHealthOf(image, systemClock)).offlinePartitions),
  },
  {
    name: "pontoon_under_replicated_partitions",
    help: "Partitions with a leader, and a replica outside the ISR. Active controller only.",
    read: ofCluster(async (image) => (await clusterHealthOf(image, systemClock)).underReplicatedPartitions),
  },
  {
    name: "pontoon_feed_failing",
    help: "1 while the Redis feed cannot be written. Active controller only.",
    read: ofCluster((_image, node) => Number(node.feedProblem() !== "")),
  },
];

export const BROKER_METRICS: readonly MetricDefinition<RunningBroker>[] = [
  {
    name: "pontoon_broker_metadata_offset",
    help: "The end of the metadata that this broker has applied.",
    read: ({ context }) => Number(context.image().endOffset),
  },
  {
    name: "pontoon_broker_offline_log_directories",
    help: "Log directories that have failed.",
    read: ({ logs }) => logs.directories.filter(({ isOnline }) => !isOnline).length,
  },
  { name: "pontoon_broker_connections", help: "Open connections.", ...ofListeners("connections") },
  { name: "pontoon_broker_received_bytes_total", help: "Of requests.", ...ofListeners("receivedBytes") },
  { name: "pontoon_broker_sent_bytes_total", help: "Of replies.", ...ofListeners("sentBytes") },
];
