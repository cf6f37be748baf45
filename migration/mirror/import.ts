// The import is the comparison with nothing owed and everything read: ZooKeeper wins every mismatch. So it resumes
// after a crash, continues the log of an earlier attempt, and can do most of its work before the claim.

import { invariant } from "../../src/base/errors.ts";
import { Pace } from "../../src/base/pace.ts";
import type { Uuid } from "../../src/base/uuid.ts";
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
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import type { TopicInfo } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import type { Claim } from "./claim.ts";
import { allTopicNames, compareTopic, type Mismatch, readSlicesAhead, slicesOf, type TopicView } from "./compare.ts";
import { topicResource } from "./configs.ts";
import { compareEntity, type Entities, entitySlicesOf } from "./entities/entities.ts";
import { BridgeStopped } from "./errors.ts";
import { absentBrokerOf, legacyBrokerOf, matchesZnode } from "./legacy-registration.ts";
import { appendAdopted, type LevelRule } from "./level.ts";
import { nextProducerIdIn, producerIdRecords } from "./producer-ids.ts";
import { beginRemovalRecord, endRemovalRecord, removalOf } from "./removals.ts";
import { legacyBrokers } from "./state.ts";
import { pause, untilCaughtUp } from "./tenure.ts";
import { giveIds, lacksId } from "./topic-ids.ts";

export interface ImportOptions {
  readonly leadership: Leadership;
  readonly zookeeper: ZooKeeper;
  /** Without it nothing is written, so topics that lack an id are left for later. */
  readonly claim: Claim | undefined;
  readonly entities: Entities;
  readonly levelRule: LevelRule;
  readonly controllerIds: readonly number[];
  readonly signal: AbortSignal;
  readonly onProgress: (topicsDone: number, topicCount: number) => void;
  /** What the import before this one found, and every topic that has changed since. Without it, all are read. */
  readonly earlier?: { readonly found: FoundTopics; readonly changed: readonly string[] };
}

/** What must be known of all topics together, by name. */
export type FoundTopics = Map<string, { readonly topicId: Uuid | undefined; readonly replicaIds: readonly number[] }>;

/** Makes the working image equal ZooKeeper. */
export async function importCluster(options: ImportOptions): Promise<FoundTopics> {
  const { leadership, zookeeper } = options;
  const { ledger } = leadership;
  await zookeeper.sync();
  const [brokers, block] = await Promise.all([readBrokers(zookeeper), zookeeper.get(Paths.producerIdBlock)]);
  if (metadataLevelOf(ledger.working) === 0) adopt(options, [metadataLevelRecord(MetadataLevel.BRIDGE)]);
  adopt(options, brokerRecords(ledger.working, brokers));
  adopt(options, producerIdRecords(ledger.working, nextProducerIdIn(block)));
  await importEntities(options);
  const found = await importTopics(options);
  const replicaIds = new Set<number>();
  const pace = new Pace(leadership.context.clock);
  for (const topic of found.values()) {
    for (const id of topic.replicaIds) replicaIds.add(id);
    if (pace.isDue()) await pace.rest();
  }
  // A broker that still listed a gateway may have placed a replica on it. No broker with that id will ever come.
  for (const id of options.controllerIds) replicaIds.delete(id);
  adopt(options, absentBrokerRecords(ledger.working, replicaIds));
  // The cluster has no controller from the claim until the import ends, so the bulk is committed before it.
  if (!options.claim) await untilCaughtUp(leadership, options.signal, "committed");
  return found;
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

async function importTopics(options: ImportOptions): Promise<FoundTopics> {
  const { leadership, zookeeper, claim, signal, onProgress, earlier } = options;
  const { ledger, config, context } = leadership;
  const found: FoundTopics = earlier?.found ?? new Map();
  let names = earlier
    ? takeOutStale(found, earlier.changed)
    : await allTopicNames(zookeeper, ledger.working, context.clock);
  const topicIds = new Set<Uuid | undefined>();
  if (names.length > 0) for (const { topicId } of found.values()) topicIds.add(topicId);
  const topicCount = names.length;
  let topicsDone = 0;
  while (names.length > 0) {
    const slices = slicesOf(names, ledger.working);
    names = [];
    for await (const views of readSlicesAhead(zookeeper, slices)) {
      // Several slices may be ready, and together they would hold up heartbeats.
      await pause(context.clock, 0, signal);
      const records: MetadataRecord[] = [];
      for (const view of views) {
        const { name, info } = view;
        if (info?.topicId && topicIds.has(info.topicId)) throw duplicateId(name);
        topicIds.add(info?.topicId);
        if (info) found.set(name, { topicId: info.topicId, replicaIds: holdersOf(info) });
        if (lacksId(view)) continue;
        for (const record of importTopic(ledger.working, view, config.deleteTopicsEnabled)) records.push(record);
        topicsDone++;
      }
      adopt(options, records);
      onProgress(topicsDone, topicCount);
      if (!claim) continue;
      const unnamed = views.filter(lacksId);
      await giveIds({ claim, leadership }, unnamed);
      names.push(...unnamed.map(({ name }) => name));
    }
  }
  return found;
}

/** Returns the names of those that changed, and of those that were left for later. */
function takeOutStale(found: FoundTopics, changed: readonly string[]): string[] {
  const stale = new Set(changed);
  for (const [name, { topicId }] of found) if (topicId === undefined) stale.add(name);
  for (const name of stale) found.delete(name);
  return [...stale];
}

function holdersOf({ assignment }: TopicInfo): number[] {
  const ids = new Set<number>();
  for (const replicas of assignment) for (const id of replicas) ids.add(id);
  return [...ids];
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
    const index = from + offset;
    const state = view.states?.[index];
    const reassignment = info.reassignments.get(index);
    if (!state) return partitionRecord(topicId, index, { reassignment, ...unstartedPartition(EMPTY_IMAGE, replicas) });
    const { isr, leader, leaderEpoch, recovering, version: partitionEpoch } = state;
    const partition = { replicas, directories: [], isr, leader, leaderEpoch, partitionEpoch, recovering, reassignment };
    return partitionRecord(topicId, index, partition);
  });
}

function duplicateId(name: string): BridgeStopped {
  return new BridgeStopped(
    `${Paths.topic(name)} holds another topic's id.`,
    "Put back the topic_id that is in the partition.metadata files of its replicas.",
  );
}
