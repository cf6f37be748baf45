// The one comparison of ZooKeeper with an image. Import, adoption and `migrate verify` differ only in what they do
// with its mismatches.
import type { Config, Image, Topic } from "../../src/metadata/image.ts";
import { hasStarted, type Partition } from "../../src/metadata/partition-table.ts";
import { Paths } from "../zookeeper/paths.ts";
import {
  decodePartitionState,
  decodeTopic,
  MalformedZnode,
  type PartitionState,
  type TopicInfo,
} from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { configIn, differingKeys, topicResource } from "./configs.ts";
import {
  indexesBelow,
  readPartitionZnodes,
  readTopicZnodes,
  runsOf,
  type StateZnodes,
  type TopicZnodes,
} from "./read-topics.ts";
import { removalNames, removalOf } from "./removals.ts";

export type VersionedState = PartitionState & { readonly version: number };

/** A topic as ZooKeeper has it. */
export interface TopicView {
  readonly name: string;
  readonly znodes: TopicZnodes;
  readonly info: TopicInfo | undefined;
  readonly config: Config;
  /** By partition; undefined if the states were not read. */
  readonly states?: readonly (VersionedState | undefined)[];
  /** If set, nothing else can be relied on. */
  readonly malformed?: MalformedZnode;
}

export type Mismatch =
  | { readonly kind: "malformed"; readonly error: MalformedZnode }
  | { readonly kind: "only-in-log" }
  | { readonly kind: "only-in-zookeeper"; readonly info: TopicInfo }
  /** Under the log's name ZooKeeper has another topic, or fewer partitions, or no longer asks for the deletion. */
  | { readonly kind: "replaced"; readonly info: TopicInfo }
  /** An old tool has rewritten the log's topic without its id. */
  | { readonly kind: "id-lost" }
  | { readonly kind: "deletion-asked"; readonly info: TopicInfo }
  /** A deletion marker that Kafka's controller would discard. */
  | { readonly kind: "void-deletion" }
  | { readonly kind: "config"; readonly topic: Topic }
  | { readonly kind: "partitions-added"; readonly topic: Topic; readonly info: TopicInfo }
  | { readonly kind: "partition"; readonly topic: Topic; readonly info: TopicInfo; readonly index: number };

/** How many topics, or partitions, are read and compared at once. */
const TOPICS_AT_ONCE = 500;
const PARTITIONS_AT_ONCE = 5_000;

/** Every name that either store knows. */
export async function allTopicNames(zookeeper: ZooKeeper, image: Image): Promise<string[]> {
  const [topics = [], deletions = []] = await Promise.all([
    zookeeper.children(Paths.topics),
    zookeeper.children(Paths.deleteTopics),
  ]);
  return [...new Set([...topics, ...deletions, ...image.topics.keys(), ...removalNames(image.notes.keys())])];
}

export function slicesOf(names: Iterable<string>, image: Image): Iterable<string[]> {
  const weightOf = (name: string): number =>
    Math.max(image.topics.get(name)?.partitions.size ?? 0, PARTITIONS_AT_ONCE / TOPICS_AT_ONCE);
  return runsOf(names, weightOf, PARTITIONS_AT_ONCE);
}

export async function readViews(zookeeper: ZooKeeper, names: readonly string[]): Promise<TopicView[]> {
  return (await readTopicZnodes(zookeeper, names)).map((znodes) => {
    const { name, topic } = znodes;
    return orMalformed({ name, znodes, info: undefined, config: new Map() }, () => ({
      info: topic && decodeTopic(Paths.topic(name), topic.data),
      config: configIn(topicResource(name), topic && znodes.config),
    }));
  });
}

export async function* readViewsWithStates(
  zookeeper: ZooKeeper,
  names: readonly string[],
): AsyncGenerator<TopicView[]> {
  const countOf = ({ info }: TopicView): number => info?.assignment.length ?? 0;
  for (const views of runsOf(await readViews(zookeeper, names), countOf, PARTITIONS_AT_ONCE)) {
    const wanted = views.map((view) => ({ name: view.name, indexes: indexesBelow(countOf(view)) }));
    const states = await readPartitionZnodes(zookeeper, wanted);
    yield views.map((view, at) =>
      orMalformed(view, () => ({ states: decodeStates(view.name, states[at] as StateZnodes) })),
    );
  }
}

function decodeStates(name: string, znodes: StateZnodes): (VersionedState | undefined)[] {
  return Array.from(
    znodes,
    ([index, znode]) =>
      znode && { ...decodePartitionState(Paths.partitionState(name, index), znode.data), version: znode.version },
  );
}

function orMalformed(view: TopicView, decode: () => Partial<TopicView>): TopicView {
  try {
    return { ...view, ...decode() };
  } catch (error) {
    if (error instanceof MalformedZnode) return { ...view, malformed: error };
    throw error;
  }
}

export function compareTopic(image: Image, view: TopicView, deletesEnabled: boolean): Mismatch[] {
  const { name, info, znodes, malformed } = view;
  if (malformed) return [{ kind: "malformed", error: malformed }];
  const topic = image.topics.get(name);
  const removal = removalOf(image, name);
  const stray: Mismatch[] = znodes.deletion ? [{ kind: "void-deletion" }] : [];
  if (!info) return topic || removal ? [{ kind: "only-in-log" }] : stray;
  if ((topic || removal) && info.topicId === undefined && znodes.topic?.version) return [{ kind: "id-lost" }];
  if (removal) return removal.topicId === info.topicId && znodes.deletion ? [] : [{ kind: "replaced", info }];
  if (topic && (topic.id !== info.topicId || topic.partitions.size > info.assignment.length)) {
    return [{ kind: "replaced", info }];
  }
  if (asksDeletion(znodes, deletesEnabled)) return [{ kind: "deletion-asked", info }];
  if (!topic) return [...stray, { kind: "only-in-zookeeper", info }];

  const mismatches = stray;
  if (differingKeys(topic.config, view.config).length > 0) mismatches.push({ kind: "config", topic });
  if (topic.partitions.size < info.assignment.length) mismatches.push({ kind: "partitions-added", topic, info });
  for (const [index, partition] of topic.partitions.entries()) {
    const state = view.states?.[index];
    const stateAgrees = !view.states || (state ? sameState(partition, state, state.version) : !hasStarted(partition));
    if (!stateAgrees || !samePlacement(partition, info, index)) {
      mismatches.push({ kind: "partition", topic, info, index });
    }
  }
  return mismatches;
}

/** A marker that is older than the topic was meant for an earlier one of that name. */
function asksDeletion({ topic, deletion }: TopicZnodes, deletesEnabled: boolean): boolean {
  return deletesEnabled && topic !== undefined && deletion !== undefined && deletion.createdZxid >= topic.createdZxid;
}

export function sameState(partition: Partition, state: PartitionState, version: number): boolean {
  return (
    partition.partitionEpoch === version &&
    partition.leader === state.leader &&
    partition.leaderEpoch === state.leaderEpoch &&
    partition.recovering === state.recovering &&
    sameList(partition.isr, state.isr)
  );
}

export function samePlacement({ replicas, reassignment }: Partition, info: TopicInfo, index: number): boolean {
  const move = info.reassignments.get(index);
  return (
    sameList(replicas, info.assignment[index] ?? []) &&
    sameList(reassignment?.adding ?? [], move?.adding ?? []) &&
    sameList(reassignment?.removing ?? [], move?.removing ?? [])
  );
}

export function sameList(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
