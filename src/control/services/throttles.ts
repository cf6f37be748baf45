// A throttle is ordinary configs: a rate on each broker, and on each topic the replicas that the rate applies to.
import { ALL_BROKERS, type Image, type Topic } from "../../metadata/image.ts";
import { originalReplicas, targetReplicas } from "../../metadata/partition-table.ts";
import { ResourceType } from "../../protocol/messages/describe-configs.ts";
import type { Move } from "../messages.ts";
import type { ConfigEdit } from "./configs.ts";

const RATE_KEYS = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];
const SENDERS_KEY = "leader.replication.throttled.replicas";
const RECEIVERS_KEY = "follower.replication.throttled.replicas";
/** A config's value is one string of Kafka's protocol. A longer list gives way to all of the topic's replicas. */
const MAX_LIST_CHARACTERS = 32_000;

/** Limits the running moves of these topics, and those that are about to begin. */
export function throttling(
  image: Image,
  topics: Iterable<Topic>,
  beginning: ReadonlyMap<string, readonly Move[]>,
  bytesPerSecond: string,
): ConfigEdit[] {
  const brokers = new Set<number>();
  const edits: ConfigEdit[] = [];
  for (const { name, partitions } of topics) {
    const targets = new Map(partitions.reassigning().map(([index, partition]) => [index, targetReplicas(partition)]));
    for (const { partition, replicas } of beginning.get(name) ?? []) targets.set(partition, replicas);
    const [senders, receivers]: [string[], string[]] = [[], []];
    for (const [index, target] of targets) {
      const partition = partitions.get(index);
      const origin = partition ? originalReplicas(partition) : [];
      const added = target.filter((id) => !origin.includes(id));
      // A move that copies nothing needs no limit, and one that will be refused must leave none behind.
      if (!partition || added.length === 0 || !added.every((id) => image.brokers.has(id))) continue;
      senders.push(...origin.map((id) => `${index}:${id}`));
      receivers.push(...added.map((id) => `${index}:${id}`));
      for (const id of [...origin, ...added]) if (image.brokers.has(id)) brokers.add(id);
    }
    const set = [listSetting(SENDERS_KEY, senders), listSetting(RECEIVERS_KEY, receivers)];
    if (receivers.length > 0) edits.push({ type: ResourceType.TOPIC, name, set, unset: [] });
  }
  const set = RATE_KEYS.map((key) => ({ key, value: bytesPerSecond }));
  return [...[...brokers].map((id) => ({ type: ResourceType.BROKER, name: String(id), set, unset: [] })), ...edits];
}

/** With `only`, what the operator has set for other topics, or for the whole cluster, stays in force. */
export function unthrottling(image: Image, only: ReadonlySet<string> | undefined): ConfigEdit[] {
  const edits: ConfigEdit[] = [];
  let areRatesNeeded = false;
  for (const { name, config } of image.topics.values()) {
    const unset = [SENDERS_KEY, RECEIVERS_KEY].filter((key) => config.has(key));
    if (only && !only.has(name)) areRatesNeeded ||= unset.some((key) => config.get(key));
    else if (unset.length > 0) edits.push({ type: ResourceType.TOPIC, name, set: [], unset });
  }
  for (const [name, config] of areRatesNeeded ? [] : image.brokerConfigs) {
    const unset = RATE_KEYS.filter((key) => config.has(key));
    const isLifted = name === ALL_BROKERS ? !only : image.brokers.has(Number(name));
    if (isLifted && unset.length > 0) edits.push({ type: ResourceType.BROKER, name, set: [], unset });
  }
  return edits;
}

function listSetting(key: string, replicas: readonly string[]): { key: string; value: string } {
  const value = replicas.join();
  return { key, value: value.length > MAX_LIST_CHARACTERS ? "*" : value };
}
