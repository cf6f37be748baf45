// The only way that metadata changes. Leaders, standbys and restarts all come through here.

import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { withEntry } from "../base/with-entry.ts";
import { ResourceType } from "../protocol/messages/describe-configs.ts";
import { Delta, type TopicDelta } from "./delta.ts";
import { directoriesOf } from "./directories.ts";
import { PONTOON_BROKER_FEATURE } from "./feature-levels.ts";
import { type Broker, type Config, EMPTY_CONFIG, type Image, metricNameOf, type Topic, topicById } from "./image.ts";
import { otherConfigKey, withOtherConfig } from "./other-configs.ts";
import { type Partition, PartitionTable, reassignmentOf } from "./partition-table.ts";
import { LEADER_UNCHANGED, type MetadataRecord, type RecordOf } from "./records.ts";
import { replayAccess } from "./replay-access.ts";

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

/** A topic's changes are gathered first, so that each page of its table is copied once per batch. */
interface TopicDraft {
  readonly topic: Topic;
  readonly partitions: Map<number, Partition>;
  readonly delta: TopicDelta;
  config?: Map<string, string>;
}

class ImageDraft {
  readonly #image: { -readonly [K in keyof Image]: Image[K] };
  readonly #topics = new Map<Uuid, TopicDraft>();
  readonly #delta = new Delta();
  #adopted = false;
  #releasedOffset = -1n;

  constructor(image: Image) {
    this.#image = { ...image };
  }

  apply(record: MetadataRecord): void {
    const image = this.#image;
    switch (record.type) {
      case "Partition":
        this.#setPartition(this.#topic(record.topicId), record.partitionId, partitionOf(record));
        this.#topic(record.topicId).delta.replicasTouched = true;
        break;
      case "PartitionChange":
        this.#changePartition(record);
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

  finish(endOffset: bigint): Step {
    const image = this.#image;
    for (const { topic, partitions: changes, config } of this.#topics.values()) {
      const partitions = topic.partitions.with(changes);
      image.partitionCount += partitions.size - topic.partitions.size;
      image.topics = image.topics.set(topic.name, { ...topic, partitions, config: config ?? topic.config });
    }
    image.endOffset = endOffset;
    return { image, delta: this.#delta, adopted: this.#adopted, releasedOffset: this.#releasedOffset };
  }

  #topic(id: Uuid): TopicDraft {
    let draft = this.#topics.get(id);
    if (!draft) {
      const topic = topicById(this.#image, id);
      invariant(topic, `a record names the unknown topic ${id}`);
      draft = { topic, partitions: new Map(), delta: this.#delta.topic(topic.name) };
      this.#topics.set(id, draft);
    }
    return draft;
  }

  #addTopic({ name, topicId: id }: RecordOf<"Topic">): void {
    const image = this.#image;
    invariant(!image.topics.has(name) && !image.topicNames.has(id), `topic ${name} (${id}) is created twice`);
    // Early releases of KRaft wrote a topic's config before the topic.
    const early = image.otherConfigs.size > 0 ? this.#takeEarlyConfig(name) : undefined;
    image.topics = image.topics.set(name, {
      id,
      name,
      partitions: PartitionTable.EMPTY,
      config: early ?? EMPTY_CONFIG,
    });
    image.topicNames = image.topicNames.set(id, name);
    this.#countDottedName(name, 1);
    this.#delta.topic(name);
  }

  #takeEarlyConfig(topicName: string): Config | undefined {
    const key = otherConfigKey({ type: ResourceType.TOPIC, name: topicName });
    const config = this.#image.otherConfigs.get(key)?.config;
    this.#image.otherConfigs = this.#image.otherConfigs.delete(key);
    return config;
  }

  #removeTopic(id: Uuid): void {
    const image = this.#image;
    const { topic } = this.#topic(id);
    this.#topics.delete(id);
    image.topics = image.topics.delete(topic.name);
    image.topicNames = image.topicNames.delete(id);
    image.partitionCount -= topic.partitions.size;
    this.#countDottedName(topic.name, -1);
  }

  #countDottedName(name: string, change: number): void {
    if (!name.includes(".")) return;
    const { dottedNames } = this.#image;
    const key = metricNameOf(name);
    const count = (dottedNames.get(key) ?? 0) + change;
    this.#image.dottedNames = count === 0 ? dottedNames.delete(key) : dottedNames.set(key, count);
  }

  #setPartition(draft: TopicDraft, index: number, partition: Partition): void {
    draft.partitions.set(index, partition);
    draft.delta.partitions.add(index);
  }

  /** The record carries no epochs: each one is a step of the partition epoch, and naming a leader is one of its own. */
  #changePartition(record: RecordOf<"PartitionChange">): void {
    const draft = this.#topic(record.topicId);
    const before = draft.partitions.get(record.partitionId) ?? draft.topic.partitions.get(record.partitionId);
    invariant(before, `a record changes the unknown partition ${draft.topic.name}-${record.partitionId}`);
    const namesLeader = record.leader !== LEADER_UNCHANGED;
    const replicas = record.replicas ?? before.replicas;
    draft.delta.replicasTouched ||= record.replicas !== null;
    this.#setPartition(draft, record.partitionId, {
      replicas,
      directories:
        record.directories ?? (record.lostSlots ? directoriesOf(replicas, record.lostSlots) : before.directories),
      reassignment: reassignmentOf(
        record.addingReplicas ?? before.reassignment?.adding ?? [],
        record.removingReplicas ?? before.reassignment?.removing ?? [],
      ),
      isr: record.isr ?? before.isr,
      leader: namesLeader ? record.leader : before.leader,
      leaderEpoch: before.leaderEpoch + Number(namesLeader),
      partitionEpoch: before.partitionEpoch + 1,
      recovering: record.leaderRecoveryState < 0 ? before.recovering : record.leaderRecoveryState === 1,
    });
  }

  #setConfig({ resourceType, resourceName, name, value }: RecordOf<"Config">): void {
    const image = this.#image;
    const topic = resourceType === ResourceType.TOPIC ? image.topics.get(resourceName) : undefined;
    if (topic) {
      const draft = this.#topic(topic.id);
      draft.config ??= new Map(topic.config);
      if (value === null) draft.config.delete(name);
      else draft.config.set(name, value);
      draft.delta.configKeys.add(name);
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

function partitionOf(record: RecordOf<"Partition">): Partition {
  const { replicas, directories, lostSlots, isr, leader, leaderEpoch, partitionEpoch } = record;
  return {
    replicas,
    directories: directories.length === 0 && lostSlots.length > 0 ? directoriesOf(replicas, lostSlots) : directories,
    isr,
    leader,
    leaderEpoch,
    partitionEpoch,
    recovering: record.leaderRecoveryState === 1,
    reassignment: reassignmentOf(record.addingReplicas, record.removingReplicas),
  };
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
