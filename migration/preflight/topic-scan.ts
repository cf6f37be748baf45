import { RETIRED_TOPIC_KEYS } from "../../src/admin/topic-settings.ts";
import { decodeRequestedElections, decodeRequestedMoves } from "../zookeeper/admin-requests.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeConfig, decodePartitionState, decodeTopic, oversizeOf, type TopicInfo } from "../zookeeper/znodes.ts";
import type { Znode, ZooKeeper } from "../zookeeper/zookeeper.ts";
import { Sample } from "./sample.ts";

// Only this much is held at once, whatever the cluster's size.
const TOPICS_PER_READ = 500;
const PARTITIONS_PER_READ = 2_500;

export class TopicFacts {
  topicCount = 0;
  partitionCount = 0;
  /** Every broker id that a replica list names. */
  readonly replicaHolders = new Set<number>();
  readonly withoutId = new Sample();
  readonly sharingAnId = new Sample();
  readonly tiered = new Sample();
  readonly removedConfigs = new Sample();
  readonly offline = new Sample();
  readonly unstarted = new Sample();
  readonly underReplicated = new Sample();
}

interface Topic extends TopicInfo {
  readonly name: string;
}

/** Znodes that do not decode go into `malformed`, and the scan carries on. */
export async function scanTopics(zookeeper: ZooKeeper, malformed: Sample): Promise<TopicFacts> {
  const facts = new TopicFacts();
  const [moves, elections] = await zookeeper.getMany([Paths.reassignPartitions, Paths.preferredReplicaElection]);
  decodeOrNote(Paths.reassignPartitions, moves, decodeRequestedMoves, malformed);
  decodeOrNote(Paths.preferredReplicaElection, elections, decodeRequestedElections, malformed);
  const beingDeleted = new Set(await zookeeper.children(Paths.deleteTopics));
  const namesById = new Map<string, string>();
  for await (const topics of readTopics(zookeeper, malformed)) {
    for (const { name, topicId, assignment } of topics) {
      facts.topicCount++;
      facts.partitionCount += assignment.length;
      for (const replicas of assignment) for (const id of replicas) facts.replicaHolders.add(id);
      if (topicId === undefined) facts.withoutId.add(name);
      else if (namesById.has(topicId)) facts.sharingAnId.add(`${namesById.get(topicId)} and ${name}`);
      else namesById.set(topicId, name);
    }
    await scanConfigs(zookeeper, topics, facts, malformed);
    for (const partitions of partitionsOf(topics)) {
      const paths = partitions.map(({ name, index }) => Paths.partitionState(name, index));
      const znodes = await zookeeper.getMany(paths);
      for (const [at, { name, index, replicaCount }] of partitions.entries()) {
        const state = decodeOrNote(paths[at] ?? "", znodes[at], decodePartitionState, malformed);
        if (beingDeleted.has(name)) continue;
        if (!znodes[at]) facts.unstarted.add(`${name}-${index}`);
        else if (!state || state.leader < 0) facts.offline.add(`${name}-${index}`);
        else if (state.isr.length < replicaCount) facts.underReplicated.add(`${name}-${index}`);
      }
    }
  }
  return facts;
}

/** Every topic, a slice at a time. One that is deleted meanwhile is left out. */
export async function* readTopics(zookeeper: ZooKeeper, malformed: Sample): AsyncGenerator<Topic[]> {
  const allNames = ((await zookeeper.children(Paths.topics)) ?? []).sort();
  for (let start = 0; start < allNames.length; start += TOPICS_PER_READ) {
    const names = allNames.slice(start, start + TOPICS_PER_READ);
    const znodes = await zookeeper.getMany(names.map(Paths.topic));
    yield names.flatMap((name, index) => {
      const topic = decodeOrNote(Paths.topic(name), znodes[index], decodeTopic, malformed);
      return topic ? [{ name, ...topic }] : [];
    });
  }
}

/** Undefined if the znode is missing or malformed. One that is only too large is noted, and decoded. */
export function decodeOrNote<T>(
  path: string,
  znode: Znode | undefined,
  decode: (path: string, data: Buffer) => T,
  malformed: Sample,
): T | undefined {
  const oversize = znode && oversizeOf(path, znode.data);
  if (oversize) malformed.add(`${path} (${oversize.problem})`);
  try {
    return znode && decode(path, znode.data);
  } catch (error) {
    if (!(error instanceof MalformedZnode)) throw error;
    malformed.add(`${path} (${error.problem})`);
    return undefined;
  }
}

async function scanConfigs(zookeeper: ZooKeeper, topics: Topic[], facts: TopicFacts, malformed: Sample): Promise<void> {
  const paths = topics.map(({ name }) => Paths.config(`topics/${name}`));
  const znodes = await zookeeper.getMany(paths);
  for (const [index, { name }] of topics.entries()) {
    const config = decodeOrNote(paths[index] ?? "", znodes[index], decodeConfig, malformed);
    if (config?.get("remote.storage.enable")?.trim().toLowerCase() === "true") facts.tiered.add(name);
    for (const key of RETIRED_TOPIC_KEYS) if (config?.has(key)) facts.removedConfigs.add(`${key} on ${name}`);
  }
}

function* partitionsOf(topics: Topic[]): Generator<{ name: string; index: number; replicaCount: number }[]> {
  let slice = [];
  for (const { name, assignment } of topics) {
    for (const [index, replicas] of assignment.entries()) {
      if (slice.push({ name, index, replicaCount: replicas.length }) < PARTITIONS_PER_READ) continue;
      yield slice;
      slice = [];
    }
  }
  yield slice;
}
