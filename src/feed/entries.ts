// An image as the fields of three hashes. Brokers' configs are left out, since they can hold secrets.
import { TOPIC_SETTINGS } from "../admin/topic-settings.ts";
import type { Delta } from "../metadata/delta.ts";
import { type Broker, type Image, kindOf, type Topic } from "../metadata/image.ts";

export interface Entry {
  readonly hash: "brokers" | "topics" | "partitions";
  readonly field: string;
  /** JSON, or empty for a field that is gone. */
  readonly value: string;
}

export function* entriesOf(image: Image): Generator<Entry> {
  for (const id of image.brokers.keys()) yield brokerEntry(id, image.brokers.get(id));
  for (const topic of image.topics.values()) yield* wholeTopic(topic);
}

/** A topic comes after its partitions and goes before them, so whoever sees a topic can read all of it. */
export function* changedEntries(before: Image, after: Image, delta: Delta): Generator<Entry> {
  for (const id of delta.brokers) yield brokerEntry(id, after.brokers.get(id));
  for (const [name, touched] of delta.topics) {
    const [old, topic] = [before.topics.get(name), after.topics.get(name)];
    if (old && old.id !== topic?.id) {
      yield { hash: "topics", field: name, value: "" };
      for (let index = 0; index < old.partitions.size; index++) yield partitionEntry(name, index, undefined);
    }
    if (!topic) continue;
    if (old?.id !== topic.id) {
      yield* wholeTopic(topic);
      continue;
    }
    for (const index of touched.partitions) yield partitionEntry(name, index, topic);
    if (old.config !== topic.config || old.partitions.size !== topic.partitions.size) yield topicEntry(topic);
  }
}

function* wholeTopic(topic: Topic): Generator<Entry> {
  for (let index = 0; index < topic.partitions.size; index++) yield partitionEntry(topic.name, index, topic);
  yield topicEntry(topic);
}

function brokerEntry(id: number, broker: Broker | undefined): Entry {
  const value = broker && {
    kind: kindOf(broker),
    alive: !broker.fenced,
    rack: broker.rack,
    endpoints: broker.endpoints.map(({ name, host, port }) => ({ name, host, port })),
  };
  return { hash: "brokers", field: String(id), value: value ? JSON.stringify(value) : "" };
}

function topicEntry({ id, name, partitions, config }: Topic): Entry {
  // An imported topic may have a plug-in's key, which can be a secret.
  const known = [...config].filter(([key]) => TOPIC_SETTINGS.has(key));
  const value = { id, partitions: partitions.size, config: Object.fromEntries(known) };
  return { hash: "topics", field: name, value: JSON.stringify(value) };
}

/** No topic's name has a slash. */
function partitionEntry(name: string, index: number, topic: Topic | undefined): Entry {
  const partition = topic?.partitions.get(index);
  const value = partition && {
    leader: partition.leader,
    leaderEpoch: partition.leaderEpoch,
    replicas: partition.replicas,
    isr: partition.isr,
  };
  return { hash: "partitions", field: `${name}/${index}`, value: value ? JSON.stringify(value) : "" };
}
