// Names the leader of the partition that a key belongs to. From v4 a request carries many keys.

import type { Image, Topic } from "../../../metadata/image.ts";
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../../../metadata/topic-names.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { CoordinatorType, FindCoordinator } from "../../../protocol/messages/find-coordinator.ts";
import type { BrokerContext } from "../../context.ts";
import { partitionFor } from "../../placement.ts";

/** Keys past this many get a bare error, on which clients ask again for just those. */
export const MAX_KEYS = 10_000;

const TOPICS = new Map<number, { readonly name: string; readonly replicasKey: string }>([
  [CoordinatorType.GROUP, { name: OFFSETS_TOPIC, replicasKey: "offsets.topic.replication.factor" }],
  [CoordinatorType.TRANSACTION, { name: TRANSACTIONS_TOPIC, replicasKey: "transaction.state.log.replication.factor" }],
]);

interface Answer {
  readonly errorCode: number;
  readonly errorMessage: string | null;
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
}

export function findCoordinatorRoute(context: BrokerContext, listenerName: string): Route {
  return route(FindCoordinator, ({ key, keyType, coordinatorKeys }, { header }) => {
    const image = context.image();
    const topic = topicFor(context, keyType);
    const find = (each: string): Answer => ("errorCode" in topic ? topic : leaderFor(image, topic, each, listenerName));
    if (header.apiVersion < 4) return find(key);
    const later = refusal(ErrorCode.COORDINATOR_NOT_AVAILABLE, null);
    const keys = [...new Set(coordinatorKeys)];
    return {
      coordinators: keys.map((each, position) => ({ key: each, ...(position < MAX_KEYS ? find(each) : later) })),
    };
  });
}

function topicFor(context: BrokerContext, keyType: number): Topic | Answer {
  const wanted = TOPICS.get(keyType);
  if (!wanted) return refusal(ErrorCode.INVALID_REQUEST, `There is no coordinator of type ${keyType}.`);
  const topic = context.image().topics.get(wanted.name);
  if (topic) return topic;
  context.autoCreateTopic(wanted.name);
  const message = `${wanted.name} is being created, which needs ${wanted.replicasKey} live brokers.`;
  return refusal(ErrorCode.COORDINATOR_NOT_AVAILABLE, message);
}

function leaderFor(image: Image, topic: Topic, key: string, listenerName: string): Answer {
  const index = partitionFor(key, topic.partitions.size);
  const broker = image.brokers.get(topic.partitions.get(index)?.leader ?? -1);
  const endpoint = broker?.endpoints.find(({ name }) => name === listenerName);
  if (!broker || broker.fenced || !endpoint) {
    const message = `${topic.name}-${index} has no live leader with the listener ${listenerName}.`;
    return refusal(ErrorCode.COORDINATOR_NOT_AVAILABLE, message);
  }
  return { errorCode: ErrorCode.NONE, errorMessage: null, nodeId: broker.id, host: endpoint.host, port: endpoint.port };
}

function refusal(errorCode: number, errorMessage: string | null): Answer {
  return { errorCode, errorMessage, nodeId: -1, host: "", port: -1 };
}
