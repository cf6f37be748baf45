// The import is the comparison with nothing owed and everything read: ZooKeeper wins every mismatch. So it resumes
// after a crash, continues the log of an earlier attempt, and can do most of its work before the claim.

import { invariant } from "../../src/base/errors.ts";
import { unstartedPartition } from "../../src/controller/elections.ts";
import type { Leadership } from "../../src/controller/leadership.ts";
import {
  brokerChangeRecord,
  configRecords,
  metadataLevelRecord,
  partitionRecord,
  registerBrokerRecord,
} from "../../src/metadata/build-records.ts";
import { EMPTY_CONFIG, EMPTY_IMAGE, type Image, metadataLevelOf } from "../../src/metadata/image.ts";
import { MetadataLevel } from "../../src/metadata/metadata-version.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { type BrokerZnode, readBrokers } from "../zookeeper/brokers.ts";
import { Paths } from "../zookeeper/paths.ts";
import { MalformedZnode, type TopicInfo } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import type { Claim } from "./claim.ts";
import {
  allTopicNames,
  compareTopic,
  type Mismatch,
  readViewsWithStates,
  slicesOf,
  type TopicView,
} from "./compare.ts";
import { topicResource } from "./configs.ts";
import { compareEntity, type Entities, entitySlicesOf } from "./entities/entities.ts";
import { BridgeStopped } from "./errors.ts";
import { absentBrokerOf, legacyBrokerOf, matchesZnode } from "./legacy-registration.ts";
import { appendAdopted, type LevelRule } from "./level.ts";
import { nextProducerIdIn, producerIdRecords } from "./producer-ids.ts";
import { beginRemovalRecord, endRemovalRecord, removalOf } from "./removals.ts";
import { legacyBrokers } from "./state.ts";
import { giveIds, lacksId } from "./topic-ids.ts";

export interface ImportOptions {
  readonly leadership: Leadership;
  readonly zookeeper: ZooKeeper;
  /** Without it nothing is written, so topics that lack an id are left for later. */
  readonly claim: Claim | undefined;
  readonly entities: Entities;
  readonly levelRule: LevelRule;
  readonly signal: AbortSignal;
  readonly onProgress: (topicsDone: number, topicCount: number) => void;
}

/** Makes the working image equal ZooKeeper. */
export async function importCluster(options: ImportOptions): Promise<void> {
  const { leadership, zookeeper } = options;
  const { ledger } = leadership;
  await zookeeper.sync();
  const [brokers, block] = await Promise.all([readBrokers(zookeeper), zookeeper.get(Paths.producerIdBlock)]);
  if (metadataLevelOf(ledger.working) === 0) adopt(options, [metadataLevelRecord(MetadataLevel.BRIDGE)]);
  adopt(options, brokerRecords(ledger.working, brokers));
  adopt(options, producerIdRecords(ledger.working, nextProducerIdIn(block)));
  await importEntities(options);
  const replicaIds = await importTopics(options);
  adopt(options, absentBrokerRecords(ledger.working, replicaIds));
}

function adopt({ leadership, levelRule, signal }: ImportOptions, records: readonly MetadataRecord[]): void {
  signal.throwIfAborted();
  appendAdopted(leadership, records, levelRule);
}

async function importEntities(options: ImportOptions): Promise<void> {
  const { leadership, zookeeper, entities } = options;
  const { ledger, random } = leadership;
  for (const paths of entitySlicesOf(await entities.allPaths(zookeeper, ledger.working))) {
    const records = (await entities.read(zookeeper, paths)).flatMap((view) => {
      const mismatch = compareEntity(ledger.working, view);
      if (mismatch instanceof MalformedZnode) throw mismatch;
      return view.kind.recordsFor(view.path, mismatch.changes, ledger.working, random);
    });
    adopt(options, records);
  }
}

/** Returns the ids of the brokers that hold replicas. */
async function importTopics(options: ImportOptions): Promise<Set<number>> {
  const { leadership, zookeeper, claim, onProgress } = options;
  const { ledger, config } = leadership;
  const replicaIds = new Set<number>();
  const topicIds = new Set<string | undefined>();
  let names = await allTopicNames(zookeeper, ledger.working);
  const topicCount = names.length;
  let topicsDone = 0;
  while (names.length > 0) {
    const slices = slicesOf(names, ledger.working);
    names = [];
    for (const slice of slices) {
      for await (const views of readViewsWithStates(zookeeper, slice)) {
        for (const { name, info } of views) {
          if (info?.topicId && topicIds.has(info.topicId)) throw duplicateId(name);
          topicIds.add(info?.topicId);
          for (const replicas of info?.assignment ?? []) for (const id of replicas) replicaIds.add(id);
        }
        const ready = views.filter((view) => view.malformed || !lacksId(view));
        const records = ready.flatMap((view) => importTopic(ledger.working, view, config.deleteTopicsEnabled));
        adopt(options, records);
        topicsDone += ready.length;
        onProgress(topicsDone, topicCount);
        if (!claim) continue;
        const unnamed = views.filter(lacksId);
        await giveIds({ claim, leadership }, unnamed);
        names.push(...unnamed.map(({ name }) => name));
      }
    }
  }
  return replicaIds;
}

function brokerRecords(image: Image, znodes: readonly BrokerZnode[]): MetadataRecord[] {
  const changed = znodes.filter((znode) => {
    const broker = image.brokers.get(znode.id);
    return !matchesZnode(broker, znode) || broker?.shuttingDown;
  });
  const gone = legacyBrokers(image).filter(({ id, fenced }) => !fenced && !znodes.some((znode) => znode.id === id));
  return [
    ...changed.map((znode) => registerBrokerRecord(legacyBrokerOf(znode))),
    ...gone.map((broker) => brokerChangeRecord(broker, { fenced: true })),
  ];
}

/** A broker that is down counts only if it holds a replica. */
function absentBrokerRecords(image: Image, replicaIds: ReadonlySet<number>): MetadataRecord[] {
  const retired = legacyBrokers(image).filter(({ id, fenced }) => fenced && !replicaIds.has(id));
  return [
    ...[...replicaIds].filter((id) => !image.brokers.has(id)).map((id) => registerBrokerRecord(absentBrokerOf(id))),
    ...retired.map(({ id, epoch }) => ({ type: "UnregisterBroker", brokerId: id, brokerEpoch: epoch }) as const),
  ];
}

function importTopic(image: Image, view: TopicView, deletesEnabled: boolean): MetadataRecord[] {
  const recordsFor = (mismatch: Mismatch): MetadataRecord[] => {
    switch (mismatch.kind) {
      case "malformed":
        throw mismatch.error;
      case "id-lost":
      case "void-deletion":
        return [];
      case "only-in-log":
        return forget(image, view.name);
      case "replaced":
        return [
          ...forget(image, view.name),
          ...importTopic({ ...EMPTY_IMAGE, endOffset: image.endOffset }, view, deletesEnabled),
        ];
      case "deletion-asked":
        return deletionRecords(image, view.name, mismatch.info);
      case "only-in-zookeeper":
        return wholeTopic(view, mismatch.info);
      case "config":
        return configRecords(topicResource(view.name), mismatch.topic.config, view.config);
      case "partitions-added":
        return partitionRecords(view, mismatch.topic.id, mismatch.info, mismatch.topic.partitions.size);
      case "partition":
        return partitionRecords(view, mismatch.topic.id, mismatch.info, mismatch.index, mismatch.index + 1);
    }
  };
  return compareTopic(image, view, deletesEnabled).flatMap(recordsFor);
}

/** The topic leaves the image, if it was ever there, and its removal is owed to the brokers. */
export function deletionRecords(image: Image, name: string, { topicId, assignment }: TopicInfo): MetadataRecord[] {
  invariant(topicId, `${name} is given an id before it is deleted`);
  return [...forget(image, name), beginRemovalRecord(image, { id: topicId, name }, assignment)];
}

function forget(image: Image, name: string): MetadataRecord[] {
  const topic = image.topics.get(name);
  if (topic) return [{ type: "RemoveTopic", topicId: topic.id }];
  return removalOf(image, name) ? [endRemovalRecord(name)] : [];
}

function wholeTopic(view: TopicView, info: TopicInfo): MetadataRecord[] {
  const { name, config } = view;
  const { topicId } = info;
  invariant(topicId, `${name} is given an id before it is imported`);
  return [
    { type: "Topic", name, topicId },
    ...configRecords(topicResource(name), EMPTY_CONFIG, config),
    ...partitionRecords(view, topicId, info, 0),
  ];
}

function partitionRecords(
  view: TopicView,
  topicId: string,
  info: TopicInfo,
  from: number,
  to?: number,
): MetadataRecord[] {
  return info.assignment.slice(from, to).map((replicas, offset) => {
    const state = view.states?.[from + offset];
    const partition = state
      ? { ...state, replicas, directories: [], partitionEpoch: state.version }
      : unstartedPartition(EMPTY_IMAGE, replicas);
    return partitionRecord(topicId, from + offset, {
      ...partition,
      reassignment: info.reassignments.get(from + offset),
    });
  });
}

function duplicateId(name: string): BridgeStopped {
  return new BridgeStopped(
    `${Paths.topic(name)} holds another topic's id.`,
    "Put back the topic_id that is in the partition.metadata files of its replicas.",
  );
}
