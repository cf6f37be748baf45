import { Paths } from "../zookeeper/paths.ts";
import type { Znode, ZooKeeper } from "../zookeeper/zookeeper.ts";
import { configPathOf, topicResource } from "./configs.ts";

/** What ZooKeeper holds under one topic name. */
export interface TopicZnodes {
  readonly name: string;
  readonly topic: Znode | undefined;
  readonly config: Znode | undefined;
  readonly deletion: Znode | undefined;
}

/** State znodes by partition. One that was asked for and does not exist is undefined. */
export type StateZnodes = ReadonlyMap<number, Znode | undefined>;

export async function readTopicZnodes(zookeeper: ZooKeeper, names: readonly string[]): Promise<TopicZnodes[]> {
  const paths: string[] = [];
  for (const name of names) paths.push(Paths.topic(name), configPathOf(topicResource(name)), Paths.deleteTopic(name));
  const znodes = await zookeeper.getMany(paths);
  return names.map((name, at) => ({
    name,
    topic: znodes[3 * at],
    config: znodes[3 * at + 1],
    deletion: znodes[3 * at + 2],
  }));
}

/** Reads the znode at `pathOf` for each of these partitions, all in one go. */
export async function readPartitionZnodes(
  zookeeper: ZooKeeper,
  topics: readonly { readonly name: string; readonly indexes: readonly number[] }[],
  pathOf: (name: string, index: number) => string = Paths.partitionState,
): Promise<StateZnodes[]> {
  const paths: string[] = [];
  for (const { name, indexes } of topics) for (const index of indexes) paths.push(pathOf(name, index));
  const znodes = paths.length > 0 ? await zookeeper.getMany(paths) : [];
  let at = 0;
  return topics.map(({ indexes }) => {
    const byIndex = new Map<number, Znode | undefined>();
    for (const index of indexes) byIndex.set(index, znodes[at++]);
    return byIndex;
  });
}

/** Consecutive runs whose weights add up to at most the limit, or of one item that is heavier by itself. */
export function* runsOf<T>(items: Iterable<T>, weightOf: (item: T) => number, limit: number): Generator<T[]> {
  let run: T[] = [];
  let weight = 0;
  for (const item of items) {
    if (run.length > 0 && weight + weightOf(item) > limit) {
      yield run;
      run = [];
      weight = 0;
    }
    run.push(item);
    weight += weightOf(item);
  }
  if (run.length > 0) yield run;
}

export function indexesBelow(count: number): number[] {
  const indexes: number[] = [];
  while (indexes.length < count) indexes.push(indexes.length);
  return indexes;
}
