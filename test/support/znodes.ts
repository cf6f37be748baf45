// Sessions and znode trees for tests on a real ZooKeeper.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { openZooKeeper, type ZooKeeperConfig, zooKeeperConfigOf } from "../../migration/zookeeper/connect.ts";
import type { Operation, ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import { Settings } from "../../src/base/settings.ts";

export type Tree = Iterable<readonly [path: string, data?: string | Buffer]>;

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
