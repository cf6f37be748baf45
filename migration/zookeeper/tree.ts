// Reads a cluster's whole tree, and plants it in another ZooKeeper.
import { OperatorError } from "../../src/base/errors.ts";
import { Paths } from "./paths.ts";
import {
  ANY_VERSION,
  MAX_MULTI_BYTES,
  type Operation,
  operationBytes,
  type Znode,
  type ZooKeeper,
} from "./zookeeper.ts";

export type TreeZnode = Pick<Znode, "data" | "version" | "ephemeral"> & { readonly path: string };

/** Parents come before their children. */
export type Tree = AsyncIterable<readonly TreeZnode[]>;

type Reader = Pick<ZooKeeper, "getMany" | "children">;

/** How many znodes are held at once, for each level of the tree. */
const ZNODES_PER_READ = 2_000;
/** The client slows down with many more calls than this in flight. */
const LISTINGS_IN_FLIGHT = 250;

const KAFKA_ROOT =
  /^(admin|brokers|cluster|config|consumers|controller(_epoch)?|delegation_token|feature|(isr_change|log_dir_event)_notification|kafka-acl.*|latest_producer_id_block|migration|pontoon)$/;
const PARTITION = /^\/brokers\/topics\/[^/]+\/partitions\/\d+$/;
const NOTICE = /^\/(config\/changes|kafka-acl(-extended)?-changes|delegation_token\/token_changes|\w+_notification)\//;

/**
 * Not read at one instant. Without a chroot the ensemble may serve other systems too, so then only the top-level
 * znodes that Kafka knows are taken.
 */
export async function* readTree(zookeeper: Reader, chroot: string): Tree {
  const names = ((await zookeeper.children("/")) ?? []).filter((name) => chroot !== "" || KAFKA_ROOT.test(name));
  yield* readBelow(
    zookeeper,
    names.sort().map((name) => `/${name}`),
  );
}

async function* readBelow(zookeeper: Reader, allPaths: readonly string[]): AsyncGenerator<TreeZnode[]> {
  for (let start = 0; start < allPaths.length; start += ZNODES_PER_READ) {
    const paths = allPaths.slice(start, start + ZNODES_PER_READ);
    const found = await readExisting(zookeeper, paths);
    yield found;
    // Listing each partition's one child would take most of the time.
    const partitions = found.filter(({ path, childCount }) => childCount === 1 && PARTITION.test(path));
    const states = await readExisting(
      zookeeper,
      partitions.map(({ path }) => `${path}/state`),
    );
    yield states;
    const guessed = new Set(states.map(({ path }) => path));
    const parents = [...found, ...states].filter(
      ({ path, childCount }) => childCount > 0 && !guessed.has(`${path}/state`),
    );
    for (let first = 0; first < parents.length; first += LISTINGS_IN_FLIGHT) {
      const listings = parents.slice(first, first + LISTINGS_IN_FLIGHT).map(({ path }) => childPaths(zookeeper, path));
      yield* readBelow(zookeeper, (await Promise.all(listings)).flat());
    }
  }
}

async function readExisting(zookeeper: Reader, paths: readonly string[]): Promise<(Znode & TreeZnode)[]> {
  const znodes = await zookeeper.getMany(paths);
  return paths.flatMap((path, at) => (znodes[at] ? [{ ...znodes[at], path }] : []));
}

async function childPaths(zookeeper: Reader, parent: string): Promise<string[]> {
  return ((await zookeeper.children(parent)) ?? []).sort().map((name) => `${parent}/${name}`);
}

/**
 * Whether the znode means anything in another ZooKeeper. A claim does not. Nor does a notice: the new queue counts
 * from 0, and a broker that had seen an old notice would pass over every new one with a lower number.
 */
export function isLasting({ path, ephemeral }: TreeZnode): boolean {
  return !ephemeral && path !== Paths.controller && path !== Paths.marker && !NOTICE.test(path);
}

/** A version cannot be set, so a znode whose version counts is written that many times. */
function* operationsToPlant({ path, data, version }: TreeZnode): Generator<Operation> {
  const isEpochOrCounter = path === Paths.brokerIdSequence || /^\/brokers\/topics\/.+\/state$/.test(path);
  const writes = isEpochOrCounter ? version : 0;
  yield { type: "create", path, data: data.length > 0 ? data : undefined };
  for (let written = 0; written < writes; written++) yield { type: "set", path, data, version: ANY_VERSION };
}

/** A deletion marker that is older than its topic is taken for an earlier topic's, and would be dropped. */
async function* withDeletionsLast(tree: Tree): Tree {
  const isDeletion = ({ path }: TreeZnode): boolean => path.startsWith(`${Paths.deleteTopics}/`);
  const deletions: TreeZnode[] = [];
  for await (const znodes of tree) {
    deletions.push(...znodes.filter(isDeletion));
    yield znodes.filter((znode) => !isDeletion(znode));
  }
  yield deletions;
}

/** Creates the znodes, none of which may exist, and returns how many there were. */
export async function plantTree(zookeeper: ZooKeeper, tree: Tree): Promise<number> {
  let count = 0;
  let multi: Operation[] = [];
  let bytes = 0;
  const flush = async (): Promise<void> => {
    const result = await zookeeper.multi(multi);
    if (!result.ok) {
      throw new OperatorError(
        `Cannot create ${multi[result.index]?.path} in ZooKeeper: ${result.conflict}.`,
        "Stop whatever else writes there, delete what was created, and try again.",
      );
    }
    multi = [];
    bytes = 0;
  };
  for await (const znodes of withDeletionsLast(tree)) {
    count += znodes.length;
    for (const znode of znodes) {
      for (const operation of operationsToPlant(znode)) {
        if (operationBytes(operation) > MAX_MULTI_BYTES) throw oversized(znode);
        if (bytes + operationBytes(operation) > MAX_MULTI_BYTES) await flush();
        multi.push(operation);
        bytes += operationBytes(operation);
      }
    }
  }
  if (multi.length > 0) await flush();
  return count;
}

function oversized({ path, data }: TreeZnode): OperatorError {
  return new OperatorError(
    `The znode ${path} has ${data.length} bytes, and Pontoon writes at most ${MAX_MULTI_BYTES} at once.`,
    "Make it smaller, or delete it if Kafka did not write it.",
  );
}
