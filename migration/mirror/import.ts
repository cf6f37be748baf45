// The import is the comparison with nothing owed and everything read: ZooKeeper wins every mismatch. So it resumes
// after a crash, continues the log of an earlier attempt, and can do most of its work before the claim.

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
import { findUnsupportedMetadata } from "../zookeeper/unsupported.ts";
import type { TopicInfo } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { brokerConfigRecords, producerIdRecords, readClusterView } from "./cluster-wide.ts";
import {
  allTopicNames,
  compareTopic,
  type Mismatch,
  readViewsWithStates,
  slicesOf,
  type TopicView,
} from "./compare.ts";
import { topicResource } from "./entities.ts";
import { BridgeStopped } from "./errors.ts";
import { absentBrokerOf, legacyBrokerOf, matchesZnode } from "./legacy-registration.ts";
import { beginRemovalRecord, endRemovalRecord, removalOf } from "./removals.ts";
import { legacyBrokers } from "./state.ts";

export interface ImportOptions {
  readonly leadership: Leadership;
  readonly zookeeper: ZooKeeper;
  readonly signal: AbortSignal;
  readonly onProgress: (topicsDone: number, topicCount: number) => void;
}

/** Makes the working image equal ZooKeeper. */
export async function importCluster({ leadership, zookeeper, signal, onProgress }: ImportOptions): Promise<void> {
  const { ledger, config } = leadership;
  const adopt = (records: readonly MetadataRecord[]): void => {
    signal.throwIfAborted();
    leadership.append(records, { adopted: true });
  };
  await zookeeper.sync();
  const [[unsupported], brokers, names, cluster] = await Promise.all([
    findUnsupportedMetadata(zookeeper),
    readBrokers(zookeeper),
    allTopicNames(zookeeper, ledger.working),
    readClusterView(zookeeper, ledger.working),
  ]);
  if (unsupported) throw cannotCarry(unsupported.path, unsupported.what);

  if (metadataLevelOf(ledger.working) === 0) adopt([metadataLevelRecord(MetadataLevel.BRIDGE)]);
  adopt(brokerRecords(ledger.working, brokers));
  adopt([...brokerConfigRecords(ledger.working, cluster.brokerConfigs), ...producerIdRecords(ledger.working, cluster)]);

  const replicaIds = new Set<number>();
  const topicIds = new Set<string | undefined>();
  let topicsDone = 0;
  for (const slice of slicesOf(names, ledger.working)) {
    for await (const views of readViewsWithStates(zookeeper, slice)) {
      for (const { name, info } of views) {
        if (info?.topicId && topicIds.has(info.topicId)) throw cannotCarry(Paths.topic(name), "another topic's id");
        topicIds.add(info?.topicId);
        for (const replicas of info?.assignment ?? []) for (const id of replicas) replicaIds.add(id);
      }
      adopt(views.flatMap((view) => importTopic(ledger.working, view, config.deleteTopicsEnabled)));
      topicsDone += views.length;
      onProgress(topicsDone, names.length);
    }
  }
  adopt(absentBrokerRecords(ledger.working, replicaIds));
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
  if (topicId === undefined) throw cannotCarry(Paths.topic(name), "a topic without an id");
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
  if (topicId === undefined) throw cannotCarry(Paths.topic(name), "a topic without an id");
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

function cannotCarry(path: string, what: string): BridgeStopped {
  return new BridgeStopped(
    `${path} holds ${what}, which Pontoon cannot carry over.`,
    "Run `pontoon migrate check` for the fix.",
  );
}
