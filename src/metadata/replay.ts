// The only way that metadata changes. Leaders, standbys and restarts all come through here.

import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { withEntry } from "../base/with-entry.ts";
import { ResourceType } from "../protocol/messages/describe-configs.ts";
import type { Values } from "../raft/values.ts";
import { Delta } from "./delta.ts";
import { PONTOON_BROKER_FEATURE } from "./feature-levels.ts";
import { type Broker, type Config, EMPTY_CONFIG, type Image, metricNameOf, type Topic, topicById } from "./image.ts";
import { otherConfigKey, withOtherConfig } from "./other-configs.ts";
import { PartitionTable } from "./partition-table.ts";
import { followsItsTopic, plainTopicIn, topicIdIn } from "./plain/replay.ts";
import { decodeRecord, type MetadataRecord, type RecordOf } from "./records.ts";
import { replayAccess } from "./replay-access.ts";
import { TopicDraft } from "./topic-draft.ts";

/** What one batch did. */
export interface Step {
  readonly image: Image;
  readonly delta: Delta;
  readonly adopted: boolean;
  /** The released offset that the batch attests, or -1. */
  readonly releasedOffset: bigint;
}

export function replay(image: Image, records: readonly MetadataRecord[], endOffset: bigint): Step {
  const draft = new ImageDraft(image);
  for (const record of records) draft.apply(record);
  return draft.finish(endOffset);
}

/** As `replay`, for records that are encoded. */
export function replayValues(image: Image, values: Values, endOffset: bigint): Step {
  const draft = new ImageDraft(image);
  draft.applyValues(values);
  return draft.finish(endOffset);
}

/** The next image. It must not be used again after `finish`. */
export class ImageDraft {
  readonly #image: { -readonly [K in keyof Image]: Image[K] };
  readonly #topics = new Map<Uuid, TopicDraft>();
  /** The maps' nodes keep it alive, so it is not the draft itself. */
  readonly #editor = {};
  #delta = new Delta();
  #adopted = false;
  #releasedOffset = -1n;

  constructor(image: Image) {
    // A spread would give successive images new hidden classes, each of which undoes the compiled code of a busy broker.
    this.#image = Object.assign({}, image);
  }

  applyValues(values: Values): void {
    for (let next = 0; next < values.length; ) next = this.#applyFrom(values, next);
  }

  apply(record: MetadataRecord): void {
    const image = this.#image;
    switch (record.type) {
      case "Partition":
        this.#topic(record.topicId).setPartition(record);
        break;
      case "PartitionChange":
        this.#topic(record.topicId).changePartition(record);
        break;
      case "Topic":
        this.#addTopic(record);
        break;
      case "RemoveTopic":
        this.#removeTopic(record.topicId);
        break;
      case "Config":
        this.#setConfig(record);
        break;
      case "RegisterBroker":
        this.#setBroker(record.brokerId, brokerOf(record));
        break;
      case "BrokerRegistrationChange":
        this.#setBroker(record.brokerId, changedBroker(this.#broker(record), record));
        break;
      case "UnregisterBroker":
        this.#setBroker(this.#broker(record).id, undefined);
        break;
      case "FenceBroker":
      case "UnfenceBroker": {
        const broker = this.#broker({ brokerId: record.id, brokerEpoch: record.epoch });
        this.#setBroker(broker.id, { ...broker, fenced: record.type === "FenceBroker" });
        break;
      }
      case "RegisterController":
        image.controllers = withEntry(image.controllers, record.controllerId, record);
        break;
      case "ZkMigrationState":
        image.zkMigrationState = record.zkMigrationState;
        break;
      // A TransactionGate has acted on these.
      case "BeginTransaction":
      case "EndTransaction":
      case "AbortTransaction":
        break;
      case "FeatureLevel":
        image.features = withEntry(image.features, record.name, record.featureLevel || undefined);
        break;
      case "ProducerIds":
        invariant(
          record.nextProducerId > image.nextProducerId || image.nextProducerId === 0n,
          `producer ids fall to ${record.nextProducerId}`,
        );
        image.nextProducerId = record.nextProducerId;
        break;
      case "NoOp":
        this.#applyNotes(record);
        break;
      default:
        image.access = replayAccess(image.access, record, this.#delta.access);
    }
  }

  /**
   * Between the batches of a snapshot, so that the draft holds little but the image. Apache's list a topic's partitions
   * in hash order, which past 65,536 is not ascending, so a batch may leave a gap for the next to fill.
   */
  forgetChanges(): void {
    const unfinished = [...this.#topics].filter(([, draft]) => draft.hasGap);
    for (const [id] of unfinished) this.#topics.delete(id);
    this.#finishTopics();
    for (const [id, draft] of unfinished) this.#topics.set(id, draft);
    this.#delta = new Delta();
  }

  finish(endOffset: bigint): Step {
    const image = this.#image;
    this.#finishTopics();
    image.endOffset = endOffset;
    return { image, delta: this.#delta, adopted: this.#adopted, releasedOffset: this.#releasedOffset };
  }

  /** Returns the place of the next value to apply. */
  #applyFrom(values: Values, first: number): number {
    const newTopic = plainTopicIn(values, first);
    if (newTopic) {
      const draft = this.#addTopic(newTopic);
      return followsItsTopic(values, first + 1) ? draft.takePlainRun(values, first + 1) : first + 1;
    }
    const topicId = topicIdIn(values, first);
    const afterRun = topicId === undefined ? first : this.#topic(topicId).takePlainRun(values, first);
    if (afterRun > first) return afterRun;
    this.apply(decodeRecord(values.at(first)));
    return first + 1;
  }

  #finishTopics(): void {
    for (const draft of this.#topics.values()) this.#image.partitionCount += draft.finish().size - draft.sizeBefore;
    this.#topics.clear();
  }

  #topic(id: Uuid): TopicDraft {
    const draft = this.#topics.get(id);
    if (draft) return draft;
    const topic = topicById(this.#image, id);
    invariant(topic, `a record names the unknown topic ${id}`);
    return this.#beginDraft(topic);
  }

  #beginDraft(topic: Topic): TopicDraft {
    const draft = new TopicDraft(topic, this.#delta.topic(topic.name));
    this.#topics.set(topic.id, draft);
    this.#image.topics = this.#image.topics.set(topic.name, draft.topic, this.#editor);
    return draft;
  }

  #addTopic({ name, topicId: id }: RecordOf<"Topic">): TopicDraft {
    const image = this.#image;
    const count = image.topics.size + 1;
    // Early releases of KRaft wrote a topic's config before the topic.
    const early = image.otherConfigs.size > 0 ? this.#takeEarlyConfig(name) : undefined;
    const draft = this.#beginDraft({ id, name, partitions: PartitionTable.EMPTY, config: early ?? EMPTY_CONFIG });
    image.topicNames = image.topicNames.set(id, name, this.#editor);
    invariant(image.topics.size === count && image.topicNames.size === count, `topic ${name} (${id}) is created twice`);
    this.#countDottedName(name, 1);
    return draft;
  }

  #takeEarlyConfig(topicName: string): Config | undefined {
    const key = otherConfigKey({ type: ResourceType.TOPIC, name: topicName });
    const config = this.#image.otherConfigs.get(key)?.config;
    this.#image.otherConfigs = this.#image.otherConfigs.delete(key);
    return config;
  }

  #removeTopic(id: Uuid): void {
    const image = this.#image;
    const { topic, sizeBefore } = this.#topic(id);
    this.#topics.delete(id);
    image.topics = image.topics.delete(topic.name, this.#editor);
    image.topicNames = image.topicNames.delete(id, this.#editor);
    image.partitionCount -= sizeBefore;
    this.#countDottedName(topic.name, -1);
  }

  #countDottedName(name: string, change: number): void {
    if (!name.includes(".")) return;
    const { dottedNames } = this.#image;
    const key = metricNameOf(name);
    const count = (dottedNames.get(key) ?? 0) + change;
    this.#image.dottedNames = count === 0 ? dottedNames.delete(key) : dottedNames.set(key, count);
  }

  #setConfig({ resourceType, resourceName, name, value }: RecordOf<"Config">): void {
    const image = this.#image;
    const topic = resourceType === ResourceType.TOPIC ? image.topics.get(resourceName) : undefined;
    if (topic) {
      this.#topic(topic.id).setConfig(name, value);
      return;
    }
    if (resourceType !== ResourceType.BROKER) {
      image.otherConfigs = withOtherConfig(image.otherConfigs, { type: resourceType, name: resourceName }, name, value);
      return;
    }
    const config: Config = withEntry(image.brokerConfigs.get(resourceName) ?? EMPTY_CONFIG, name, value ?? undefined);
    image.brokerConfigs = withEntry(image.brokerConfigs, resourceName, config.size > 0 ? config : undefined);
    this.#delta.brokerConfig(resourceName).add(name);
  }

  #broker({ brokerId, brokerEpoch }: { readonly brokerId: number; readonly brokerEpoch: bigint }): Broker {
    const broker = this.#image.brokers.get(brokerId);
    invariant(broker?.epoch === brokerEpoch, `broker ${brokerId} is not registered with epoch ${brokerEpoch}`);
    return broker;
  }

  #setBroker(id: number, broker: Broker | undefined): void {
    this.#image.brokers = withEntry(this.#image.brokers, id, broker);
    this.#delta.brokers.add(id);
  }

  #applyNotes({ notes, adopted, releasedOffset }: RecordOf<"NoOp">): void {
    const image = this.#image;
    for (const { key, value } of notes) {
      image.notes = value === null ? image.notes.delete(key) : image.notes.set(key, value);
      this.#delta.notes.add(key);
    }
    this.#adopted ||= adopted;
    if (releasedOffset > this.#releasedOffset) this.#releasedOffset = releasedOffset;
  }
}

function brokerOf(record: RecordOf<"RegisterBroker">): Broker {
  const { firstEpoch, incarnationId, features, rack, logDirs, fenced, vouched, lockId } = record;
  return {
    id: record.brokerId,
    epoch: record.brokerEpoch,
    endpoints: record.endPoints,
    shuttingDown: record.inControlledShutdown,
    firstEpoch,
    incarnationId,
    features,
    rack,
    logDirs,
    fenced,
    vouched,
    kind: record.isPontoon || features.some(({ name }) => name === PONTOON_BROKER_FEATURE) ? "pontoon" : "stock",
    lockId,
    startDirs: record.startDirs,
    missingDirs: record.missingDirs,
    newDirs: record.newDirs,
  };
}

function changedBroker(broker: Broker, change: RecordOf<"BrokerRegistrationChange">): Broker {
  return {
    ...broker,
    fenced: change.fenced === 0 ? broker.fenced : change.fenced > 0,
    shuttingDown: broker.shuttingDown || change.inControlledShutdown > 0,
    logDirs: change.logDirs.length > 0 ? change.logDirs : broker.logDirs,
  };
}
