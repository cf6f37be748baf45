// The cluster as it is before the migration, and how to read its tree.
import { Paths } from "../../migration/zookeeper/paths.ts";
import {
  decodeConfig,
  decodePartitionState,
  decodeTopic,
  encodeConfig,
  encodeTopic,
} from "../../migration/zookeeper/znodes.ts";
import type { Operation } from "../../migration/zookeeper/zookeeper.ts";
import type { Random } from "../../src/base/random.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { BARE_TREE, CLUSTER_ID } from "../support/znodes.ts";
import type { ZnodeTree } from "./znode-tree.ts";

export { CLUSTER_ID };

export const BROKER_IDS = [1, 2, 3];

export const MAX_LAG_MS = 3000;
export const REBALANCE_KEY = "leader.imbalance.check.interval.seconds";

/** Of every node. Times are short, so that a run of a minute sees each run out. */
export const PROPERTIES = new Map([
  ["broker.heartbeat.interval.ms", "1000"],
  ["broker.session.timeout.ms", "4000"],
  ["replica.lag.time.max.ms", String(MAX_LAG_MS)],
  ["replica.socket.timeout.ms", "3000"],
  [REBALANCE_KEY, "10"],
]);

/** These are never deleted. They hold the records that are checked, and are reconfigured and moved. */
export const LASTING_TOPICS = {
  orders: [
    [1, 2, 3],
    [2, 3, 1],
  ],
  payments: [[3, 1]],
};

export const MOVED_TOPIC = "payments";
export const CREATED_CONFIG = { name: "retention.ms", value: "-1" };

/** These are created, auto-created and deleted, again and again. */
export const PASSING_TOPICS = ["alpha", "beta", "gamma"];

export function plantCluster(tree: ZnodeTree, random: Random) {
  tree.multi(BARE_TREE.map(([path, text]) => ({ type: "create", path, data: Buffer.from(text) })));
  for (const [name, assignment] of Object.entries(LASTING_TOPICS)) {
    tree.multi([configWrite(tree, `topics/${name}`, []), topicCreation(name, randomUuid(random), assignment)]);
  }
}

export function topicCreation(name: string, topicId: string, assignment: number[][]): Operation {
  return { type: "create", path: Paths.topic(name), data: encodeTopic({ topicId, assignment }) };
}

/** Of the whole config, and blind. An entity is like `topics/orders` or `users/alice`. */
export function configWrite(tree: ZnodeTree, entity: string, config: Iterable<[string, string]>): Operation {
  const path = Paths.config(entity);
  return { type: tree.get(path) ? "set" : "create", path, data: encodeConfig(config), version: -1 };
}

/** The invariants read the same znodes after every write. A znode's data is replaced, never changed. */
function once<T>(decode: (path: string, data: Buffer) => T) {
  const decoded = new WeakMap<Buffer, T>();
  return (path: string, data: Buffer) => {
    if (!decoded.has(data)) decoded.set(data, decode(path, data));
    return decoded.get(data) as T;
  };
}

const [configOf, stateOf, topicOf] = [once(decodeConfig), once(decodePartitionState), once(decodeTopic)];
const NO_DATA = Buffer.alloc(0);

export function configIn(tree: ZnodeTree, entity: string) {
  const path = Paths.config(entity);
  return new Map(configOf(path, tree.get(path)?.data ?? NO_DATA));
}

export function stateIn(tree: ZnodeTree, name: string, index: number) {
  const path = Paths.partitionState(name, index);
  const znode = tree.get(path);
  return znode && { partitionEpoch: znode.version, ...stateOf(path, znode.data) };
}

export function topicIn(tree: ZnodeTree, name: string) {
  const znode = tree.get(Paths.topic(name));
  if (!znode) return undefined;
  return { name, ...topicOf(Paths.topic(name), znode.data), isDeleted: Boolean(tree.get(Paths.deleteTopic(name))) };
}

export function topicsIn(tree: ZnodeTree) {
  return (tree.children(Paths.topics) ?? []).flatMap((name) => topicIn(tree, name) ?? []);
}

/** Those that have started. */
export function partitionsIn(tree: ZnodeTree, { name, topicId, assignment }) {
  return assignment.flatMap((replicas: number[], index: number) => {
    const state = stateIn(tree, name, index);
    return state ? [{ topicName: name, topicId, index, replicas, ...state }] : [];
  });
}
