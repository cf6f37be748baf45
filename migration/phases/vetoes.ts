// What the controller may not do while a migration runs.

import type { Proposal } from "../../src/controller/decision.ts";
import { notController } from "../../src/controller/leadership.ts";
import { ALL_BROKERS, type Broker, type Config, type ConfigResource, type Image } from "../../src/metadata/image.ts";
import { KafkaError } from "../../src/protocol/error-codes.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { endpointOf } from "../legacy/config.ts";
import { configPathOf } from "../mirror/configs.ts";
import { secretFix } from "../mirror/entities/broker-configs.ts";
import { topicInfoOf } from "../mirror/plan-assignment.ts";
import { removalOf } from "../mirror/removals.ts";
import { stateOf } from "../mirror/state.ts";
import type { UnreadableZnodes } from "../mirror/unreadable.ts";
import { isPasswordKey, type Passwords } from "../zookeeper/passwords.ts";
import { encodeConfig, encodeTopic, type TopicInfo } from "../zookeeper/znodes.ts";
import type { BridgeConfig } from "./config.ts";
import { vetoRecords, vetoUnreadable } from "./veto-records.ts";

/** A topic's znode and its config are written in one multi, which ZooKeeper limits to 1 MiB. */
export const MAX_TOPIC_ZNODE_BYTES = 700_000;
export const MAX_CONFIG_ZNODE_BYTES = 150_000;

export interface VetoContext {
  readonly config: BridgeConfig;
  /** Why this broker may not register just now, or empty. */
  readonly brokerObstacle: (broker: Broker) => string;
  readonly unreadable: UnreadableZnodes | undefined;
}

export function vetoOf(proposal: Proposal, image: Image, context: VetoContext): KafkaError | undefined {
  const { stage } = stateOf(image);
  if (stage === "finalized") return undefined;
  switch (proposal.kind) {
    case "change": {
      const isClosed = stage === "zookeeper" || stage === "importing" || stage === "handing-back";
      return isClosed
        ? notController("Pontoon does not control this cluster. See `pontoon migrate status`.")
        : undefined;
    }
    case "records":
      return vetoRecords(proposal.records, image, context.config.passwords, context.unreadable);
    case "broker":
      return vetoBroker(proposal.broker, context);
    case "assignment":
      return vetoAssignment(proposal, image);
    case "reassignment":
      return vetoTopicSize(whileMoving(proposal));
    case "config":
      return (
        vetoUnreadable(configPathOf(proposal.resource), context.unreadable) ??
        vetoConfig(proposal.resource, proposal.config, context.config.passwords)
      );
  }
}

function vetoBroker(broker: Broker, { config, brokerObstacle }: VetoContext): KafkaError | undefined {
  if (config.controllerIds.includes(broker.id)) {
    return new KafkaError(
      "INVALID_REGISTRATION",
      `${broker.id} is a controller's id, which no broker may share until the migration is finalized.`,
    );
  }
  if (!endpointOf(broker, config.interBrokerListenerName)) {
    return new KafkaError(
      "INVALID_REGISTRATION",
      `The broker has no listener named ${config.interBrokerListenerName}.`,
    );
  }
  const obstacle = brokerObstacle(broker);
  return obstacle ? new KafkaError("BROKER_ID_NOT_REGISTERED", obstacle) : undefined;
}

function vetoAssignment(
  { topicName, assignment }: Proposal & { kind: "assignment" },
  image: Image,
): KafkaError | undefined {
  const removal = removalOf(image, topicName);
  if (removal) {
    const message = `Topic '${topicName}' is marked for deletion, which waits for broker(s) ${removal.brokerIds.join(", ")}.`;
    return new KafkaError("TOPIC_ALREADY_EXISTS", message);
  }
  return vetoTopicSize({ topicId: undefined, assignment, reassignments: new Map() });
}

/** At least as large as the topic's znode will be: it counts the old replicas as both added and removed. */
function whileMoving({ topic, targets }: Proposal & { kind: "reassignment" }): TopicInfo {
  const info = topicInfoOf(topic);
  const assignment = info.assignment.map((replicas, index) => [
    ...new Set([...replicas, ...(targets.get(index) ?? [])]),
  ]);
  const reassignments = new Map(info.reassignments);
  for (const index of targets.keys()) {
    reassignments.set(index, { adding: assignment[index] ?? [], removing: info.assignment[index] ?? [] });
  }
  return { ...info, assignment, reassignments };
}

function vetoTopicSize(info: TopicInfo): KafkaError | undefined {
  if (encodeTopic(info).length <= MAX_TOPIC_ZNODE_BYTES) return undefined;
  return new KafkaError(
    "POLICY_VIOLATION",
    "The topic would be too large for ZooKeeper. Add or move fewer partitions, or finalize the migration first.",
  );
}

function vetoConfig({ type, name }: ConfigResource, config: Config, passwords: Passwords): KafkaError | undefined {
  const key = type === ResourceType.BROKER && name !== ALL_BROKERS && [...config.keys()].find(isPasswordKey);
  if (key && !passwords.hasSecretOf(name)) {
    return new KafkaError("POLICY_VIOLATION", `${key} must be stored encrypted in ZooKeeper. ${secretFix(name)}`);
  }
  if (encodeConfig(config).length <= MAX_CONFIG_ZNODE_BYTES) return undefined;
  return new KafkaError(
    "POLICY_VIOLATION",
    "The config would be too large for ZooKeeper. Finalize the migration first.",
  );
}
