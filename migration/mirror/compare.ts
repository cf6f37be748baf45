// The one comparison of ZooKeeper with an image. Import, adoption and `migrate verify` differ only in what they do
// with its mismatches.
import { type Clock, delay } from "../../src/base/clock.ts";
import { type Config, EMPTY_CONFIG, type Image, type Topic } from "../../src/metadata/image.ts";
import { hasStarted, type Partition } from "../../src/metadata/partition-table.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodePartitionState, decodeTopic, type PartitionState, type TopicInfo } from "../zookeeper/znodes.ts";
import type { Znode, ZooKeeper } from "../zookeeper/zookeeper.ts";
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
const TOPICS_AT_ONCE = 100;
const PARTITIONS_AT_ONCE = 1_000;
const SLICES_AHEAD = 2;
/** How many bare names are looked at in one turn of the event loop. */
export const NAMES_AT_ONCE = 10_000;

/** Every name that either store knows. */
export async function allTopicNames(zookeeper: ZooKeeper, image: Image, clock: Clock): Promise<string[]> {
  const [topics = [], deletions = []] = await Promise.all([
    zookeeper.children(Paths.topics),
    zookeeper.children(Paths.deleteTopics),
  ]);
  const names = new Set<string>();
  let count = 0;
  for (const list of [topics, deletions, image.topics.keys(), removalNames(image.notes.keys())]) {
    for (const name of list) {
      names.add(name);
      if (++count % NAMES_AT_ONCE === 0) await delay(clock, 0);
    }
  }
  return [...names];
}

export function slicesOf(names: Iterable<string>, image: Image): Iterable<string[]> {
  const weightOf = (name: string): number =>
    Math.max(image.topics.get(name)?.partitions.size ?? 0, PARTITIONS_AT_ONCE / TOPICS_AT_ONCE);
  return runsOf(names, weightOf, PARTITIONS_AT_ONCE);
}

export async function readViews(zookeeper: ZooKeeper, names: readonly string[]): Promise<TopicView[]> {
  return (await readTopicZnodes(zookeeper, names)).map((znodes) => {
    const { name, topic } = znodes;
    try {
      const info = topic && decodeTopic(Paths.topic(name), topic.data);
      return { name, znodes, info, config: configIn(topicResource(name), topic && znodes.config) };
    } catch (error) {
      return malformedView(znodes, error);
    }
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
    yield views.map((view, at) => (view.malformed ? view : withStates(view, states[at] as StateZnodes)));
  }
}

/** As `readViewsWithStates` for each slice in turn. Later ones are read meanwhile, so ZooKeeper is never left idle. */
export async function* readSlicesAhead(
  zookeeper: ZooKeeper,
  slices: Iterable<readonly string[]>,
): AsyncGenerator<TopicView[]> {
  const begun: AsyncGenerator<TopicView[]>[] = [];
  for (const slice of slices) {
    begun.push(begin(readViewsWithStates(zookeeper, slice)));
    if (begun.length > SLICES_AHEAD) yield* begun.shift() ?? [];
  }
  for (const reading of begun) yield* reading;
}

/** Sets about the first item now. If that fails, whoever comes for it is told. */
function begin<T>(items: AsyncGenerator<T>): AsyncGenerator<T> {
  const first = items.next();
  first.catch(() => {});
  return (async function* () {
    for (let next = await first; !next.done; next = await items.next()) yield next.value;
  })();
}

function withStates({ name, znodes, info, config }: TopicView, stateZnodes: StateZnodes): TopicView {
  try {
    const states: (VersionedState | undefined)[] = [];
    for (const znode of stateZnodes.values()) states.push(znode && stateIn(name, states.length, znode));
    return { name, znodes, info, config, states };
  } catch (error) {
    return malformedView(znodes, error);
  }
}

function stateIn(name: string, index: number, { data, version }: Znode): VersionedState {
  const { leader, leaderEpoch, isr, recovering } = decodePartitionState(Paths.partitionState(name, index), data);
  return { leader, leaderEpoch, isr, recovering, version };
}

function malformedView(znodes: TopicZnodes, error: unknown): TopicView {
  if (!(error instanceof MalformedZnode)) throw error;
  return { name: znodes.name, znodes, info: undefined, config: EMPTY_CONFIG, malformed: error };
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
  for (let index = 0; index < topic.partitions.size; index++) {
    const partition = topic.partitions.get(index) as Partition;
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
  if (!sameList(replicas, info.assignment[index] ?? [])) return false;
  if (!reassignment && !move) return true;
  return (
    sameList(reassignment?.adding ?? [], move?.adding ?? []) &&
    sameList(reassignment?.removing ?? [], move?.removing ?? [])
  );
}

export function sameList(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
