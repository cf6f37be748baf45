// From what ZooKeeper holds and what the log owes it, the writes that settle the debt. Every write is a compare-and-set
// on what was read, and a plan made after a partial push holds only what is left.
import { type ConfigResource, configOf, type Image, type Topic } from "../../src/metadata/image.ts";
import { hasStarted, type Partition } from "../../src/metadata/partition-table.ts";
import { Paths } from "../zookeeper/paths.ts";
import {
  decodePartitionState,
  decodeTopic,
  encodeConfig,
  encodePartitionState,
  encodeTopic,
  type PartitionState,
} from "../zookeeper/znodes.ts";
import type { Operation, Znode } from "../zookeeper/zookeeper.ts";
import { type Group, put, remove } from "./claim.ts";
import { sameState } from "./compare.ts";
import { announcedWrite, configIn, configPathOf, differingKeys, topicResource } from "./configs.ts";
import { changesTo, withChanges } from "./entities/kind.ts";
import { topicVanished } from "./errors.ts";
import { type StateWrite, topicInfoOf } from "./plan-assignment.ts";
import type { StateZnodes, TopicZnodes } from "./read-topics.ts";
import { removalOf } from "./removals.ts";

export interface Debt {
  /** What ZooKeeper is known to hold. */
  readonly base: Image;
  readonly target: Image;
  readonly controllerEpoch: number;
}

/** A state znode that someone else has written past the log's partition epoch. */
export interface Overtaken {
  readonly name: string;
  readonly index: number;
  readonly state: PartitionState;
  readonly version: number;
}

/** Writes of one state znode that share a multi. */
const MAX_STEPS_AT_ONCE = 1_000;

/** What becomes of the znodes under a name. */
export type Fate =
  /** They are the target's topic, or the one that it is deleting. */
  | "keep"
  /** They are a deleted topic's, which every broker has let go of. */
  | "remove"
  /** There are none, or a legacy broker has just auto-created a topic that loses to the log's. */
  | "replace"
  | "ignore";

export function fateOf({ base, target }: Debt, { name, topic: znode }: TopicZnodes): Fate {
  const topic = target.topics.get(name);
  const before = base.topics.get(name);
  if (topic && topic.id === before?.id) {
    if (!znode) throw topicVanished(Paths.topic(name));
    return "keep";
  }
  const retired = removalOf(base, name)?.topicId;
  const wanted = topic?.id ?? removalOf(target, name)?.topicId;
  const found = znode && decodeTopic(Paths.topic(name), znode.data).topicId;
  if (found !== undefined && found === wanted) return "keep";
  if (retired !== undefined && (!znode || found === retired)) return "remove";
  if (!topic) return "ignore";
  if (znode && znode.childCount > 0) throw topicVanished(Paths.topic(name));
  return "replace";
}

/** The marker goes with the topic's znode: left alone, it would delete the next topic of that name. */
export function planRemoval(znodes: TopicZnodes, partitionZnodes: StateZnodes): Group[] {
  const { name, topic, config, deletion } = znodes;
  const partitions = [...partitionZnodes].flatMap(([index, znode]): Group[] => {
    const state = znode?.childCount ? [remove(Paths.partitionState(name, index))] : [];
    return znode ? [[...state, remove(Paths.partition(name, index))]] : [];
  });
  const paths = [
    topic?.childCount && Paths.partitions(name),
    topic && Paths.topic(name),
    config && configPathOf(topicResource(name)),
    deletion && Paths.deleteTopic(name),
  ];
  return [...partitions, paths.flatMap((path) => (path ? [remove(path)] : []))];
}

export function planDeletionMarker({ name, deletion }: TopicZnodes): Group[] {
  return deletion ? [] : [[{ type: "create", path: Paths.deleteTopic(name) }]];
}

/** The config goes with the topic, as a broker reads it when it makes the log. */
export function planCreation(topic: Topic, znodes: TopicZnodes): Group {
  const { name, config } = topic;
  return [
    ...(znodes.deletion ? [remove(Paths.deleteTopic(name))] : []),
    put(configPathOf(topicResource(name)), encodeConfig(config), znodes.config),
    put(Paths.topic(name), encodeTopic(topicInfoOf(topic)), znodes.topic),
  ];
}

/** Only the owed keys are the log's to set. The others stay as ZooKeeper has them. */
export function planConfig(
  target: Image,
  resource: ConfigResource,
  keys: ReadonlySet<string>,
  znode: Znode | undefined,
): Group[] {
  if (keys.size === 0) return [];
  const found = configIn(resource, znode);
  const merged = withChanges(found, changesTo(configOf(target, resource), keys));
  return differingKeys(found, merged).length > 0 ? [announcedWrite(resource, merged, znode)] : [];
}

export interface PartitionZnodes {
  readonly states: StateZnodes;
  /** The parents of the states that are missing. */
  readonly parents: StateZnodes;
  readonly hasPartitionsZnode: boolean;
}

/**
 * A state znode's version is the partition epoch to Kafka's controller, and only a write can raise it. So the state is
 * written once for each step of the epoch.
 */
export function planStates(
  { controllerEpoch }: Debt,
  { name, partitions }: Topic,
  { states, parents, hasPartitionsZnode }: PartitionZnodes,
): { writes: StateWrite[]; overtaken: Overtaken[] } {
  const writes: StateWrite[] = [];
  const overtaken: Overtaken[] = [];
  for (const [index, znode] of states) {
    const partition = partitions.get(index) as Partition;
    const path = Paths.partitionState(name, index);
    if (znode && znode.version >= partition.partitionEpoch) {
      const state = decodePartitionState(path, znode.data);
      if (!sameState(partition, state, znode.version)) overtaken.push({ name, index, state, version: znode.version });
      continue;
    }
    if (!hasStarted(partition)) continue;

    const data = encodePartitionState(partition, controllerEpoch);
    let group: Operation[] = [];
    if (!znode && !hasPartitionsZnode && writes.length === 0)
      group.push({ type: "create", path: Paths.partitions(name) });
    if (!znode && !parents.get(index)) group.push({ type: "create", path: Paths.partition(name, index) });
    if (!znode) group.push({ type: "create", path, data });
    for (let version = znode?.version ?? 0; version < partition.partitionEpoch; version++) {
      if (group.length >= MAX_STEPS_AT_ONCE) {
        writes.push({ index, group });
        group = [];
      }
      group.push({ type: "set", path, data, version });
    }
    writes.push({ index, group });
  }
  return { writes, overtaken };
}
