import { AccessDelta } from "./access-delta.ts";
import type { Image } from "./image.ts";
import { IndexSet } from "./index-set.ts";

const NO_KEYS: ReadonlySet<string> = new Set();

export class TopicDelta {
  readonly partitions = new IndexSet();
  /** A record named the replicas of one of these partitions. */
  replicasTouched = false;
  #configKeys: Set<string> | undefined;

  get configKeys(): ReadonlySet<string> {
    return this.#configKeys ?? NO_KEYS;
  }

  addConfigKey(key: string): void {
    this.#configKeys ??= new Set();
    this.#configKeys.add(key);
  }
}

/** The keys that some records touched. What became of each is in the image. */
export class Delta {
  /** By name. A topic that was created or removed has an entry too. */
  readonly topics = new Map<string, TopicDelta>();
  readonly brokers = new Set<number>();
  readonly brokerConfigKeys = new Map<string, Set<string>>();
  readonly access = new AccessDelta();
  readonly notes = new Set<string>();

  /** Every key of the images, for when the records between them are not known. */
  static ofWhole(...images: Image[]): Delta {
    const delta = new Delta();
    for (const image of images) {
      for (const { name, partitions, config } of image.topics.values()) {
        const topic = delta.topic(name);
        topic.partitions.addAllBelow(partitions.size);
        for (const key of config.keys()) topic.addConfigKey(key);
        topic.replicasTouched = true;
      }
      for (const [name, config] of image.brokerConfigs) addAll(delta.brokerConfig(name), config.keys());
      addAll(delta.brokers, image.brokers.keys());
      delta.access.addWhole(image.access);
      addAll(delta.notes, image.notes.keys());
    }
    return delta;
  }

  topic(name: string): TopicDelta {
    let topic = this.topics.get(name);
    if (!topic) {
      topic = new TopicDelta();
      this.topics.set(name, topic);
    }
    return topic;
  }

  brokerConfig(name: string): Set<string> {
    let keys = this.brokerConfigKeys.get(name);
    if (!keys) {
      keys = new Set();
      this.brokerConfigKeys.set(name, keys);
    }
    return keys;
  }

  include(other: Delta): this {
    for (const [name, { partitions, configKeys, replicasTouched }] of other.topics) {
      const topic = this.topic(name);
      topic.partitions.include(partitions);
      for (const key of configKeys) topic.addConfigKey(key);
      topic.replicasTouched ||= replicasTouched;
    }
    for (const [name, keys] of other.brokerConfigKeys) addAll(this.brokerConfig(name), keys);
    addAll(this.brokers, other.brokers);
    this.access.include(other.access);
    addAll(this.notes, other.notes);
    return this;
  }
}

function addAll<T>(target: Set<T>, items: Iterable<T>): void {
  for (const item of items) target.add(item);
}
