// Sessions and znode trees for tests on a real ZooKeeper.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { openZooKeeper, type ZooKeeperConfig, zooKeeperConfigOf } from "../../migration/zookeeper/connect.ts";
import type { Operation, ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import { Settings } from "../../src/base/settings.ts";

export type Tree = Iterable<readonly [path: string, data?: string | Buffer]>;

export const CLUSTER_ID = "gM-8d-YyQLyzmdXArhjAAQ";

/** What a first broker leaves in an empty ZooKeeper. */
export const BARE_TREE = [
  ...["/admin", "/admin/delete_topics", "/brokers", "/brokers/ids", "/brokers/topics", "/cluster", "/config"],
  ...["changes", "topics", "brokers", "users", "clients"].map((name) => `/config/${name}`),
  ...["/latest_producer_id_block", "/log_dir_event_notification"],
]
  .map((path): [string, string] => [path, ""])
  .concat([["/cluster/id", JSON.stringify({ version: "1", id: CLUSTER_ID })]]);

export function configFor(connect: string, overrides: Partial<ZooKeeperConfig> = {}) {
  return { ...zooKeeperConfigOf(new Settings(new Map([["zookeeper.connect", connect]]), "the test")), ...overrides };
}

/** Call inside a `describe`. Whatever the result opens is closed when the test ends. */
export function sessionsPerTest() {
  const sessions: ZooKeeper[] = [];
  afterEach(() => Promise.all(sessions.splice(0).map((session) => session.close())));
  return async (connect: string, overrides?: Partial<ZooKeeperConfig>) => {
    const session = await openZooKeeper(configFor(connect, overrides));
    sessions.push(session);
    return session;
  };
}

/** The znodes of a real cluster of this release; see test/fixtures/zookeeper. */
export function fixtureZnodes(release: "2.8.2" | "3.3.2" | "3.9.1") {
  const text = readFileSync(new URL(`../fixtures/zookeeper/kafka-${release}.jsonl`, import.meta.url), "utf8");
  const lines = text.trim().split("\n");
  return lines.map((line) => JSON.parse(line)).map((znode) => ({ ...znode, data: znode.data ?? "" }));
}

export function fixtureTree(release: "2.8.2" | "3.3.2" | "3.9.1") {
  return new Map<string, Buffer>(fixtureZnodes(release).map(({ path, data }) => [path, Buffer.from(data)]));
}

/** The text and version of every znode, by path. */
export async function readTree(zookeeper: ZooKeeper, parent = "", tree = new Map()) {
  const paths = ((await zookeeper.children(parent || "/")) ?? []).sort().map((name) => `${parent}/${name}`);
  const znodes = await zookeeper.getMany(paths);
  const visit = (path, at) => {
    tree.set(path, { data: znodes[at].data.toString(), version: znodes[at].version });
    return znodes[at].childCount > 0 && readTree(zookeeper, path, tree);
  };
  await Promise.all(paths.map(visit));
  return tree;
}

/** Creates the znodes in order, each with `prefix` before its path. */
export async function createTree(zookeeper: ZooKeeper, tree: Tree, prefix = "") {
  const creates = [...tree].map(
    ([path, data]): Operation => ({ type: "create", path: prefix + path, data: data ? Buffer.from(data) : undefined }),
  );
  for (let start = 0; start < creates.length; start += 1000) {
    assert.deepEqual(await zookeeper.multi(creates.slice(start, start + 1000)), { ok: true });
  }
}

let chroots = 0;

/** Puts the tree under a chroot of its own, and gives the `zookeeper.connect` for it. */
export async function plantTree(address: string, tree: Tree = []) {
  const chroot = `/tree-${++chroots}`;
  const root = await openZooKeeper(configFor(address));
  try {
    await createTree(root, [[""], ...tree], chroot);
  } finally {
    await root.close();
  }
  return address + chroot;
}

const textOf = (value: object | string = "") => (typeof value === "string" ? value : JSON.stringify(value));

/** Parents first. Objects become JSON. */
export function withParents(znodes: Iterable<readonly [path: string, value?: object | string]>) {
  const tree = new Map<string, string>();
  for (const [path, value] of znodes) {
    for (let end = path.indexOf("/", 1); end > 0; end = path.indexOf("/", end + 1)) {
      if (!tree.has(path.slice(0, end))) tree.set(path.slice(0, end), "");
    }
    tree.set(path, textOf(value));
  }
  return tree;
}

/** Reads and writes as an old tool or a legacy broker would. */
export class ZnodeTool {
  readonly zookeeper: ZooKeeper;

  constructor(zookeeper: ZooKeeper) {
    this.zookeeper = zookeeper;
  }

  /** Undefined if there is no such znode. */
  async json(path: string) {
    const znode = await this.zookeeper.get(path);
    return znode && JSON.parse(znode.data.toString());
  }

  /** Blindly, and creating the znode and its parents if need be. */
  async write(path: string, value?: object | string) {
    for (const [at, text] of withParents([[path, value]])) {
      const data = text ? Buffer.from(text) : undefined;
      const exists = await this.zookeeper.get(at);
      const operation = exists ? { type: "set", path: at, data, version: -1 } : { type: "create", path: at, data };
      if (!exists || at === path) assert.deepEqual(await this.zookeeper.multi([operation]), { ok: true });
    }
  }

  /** Adds to a queue, whose entries begin with the prefix. */
  async announce(prefix: string, value: object | string) {
    const queue = prefix.slice(0, prefix.lastIndexOf("/"));
    if (!(await this.zookeeper.get(queue))) await this.write(queue);
    const notice = { type: "create", path: prefix, data: Buffer.from(textOf(value)), mode: "sequential" };
    assert.deepEqual(await this.zookeeper.multi([notice]), { ok: true });
  }

  async remove(...paths: string[]) {
    const operations = paths.map((path) => ({ type: "delete", path, version: -1 }));
    assert.deepEqual(await this.zookeeper.multi(operations), { ok: true });
  }
}
