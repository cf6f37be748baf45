import assert from "node:assert/strict";
import { promisify } from "node:util";
import library from "node-zookeeper-client";
import { ANY_VERSION, MAX_MULTI_BYTES, operationBytes } from "../../../migration/zookeeper/zookeeper.ts";
import { describeWithKafka, type ZooKeeperServer } from "../../support/kafka.ts";
import { waitFor } from "../../support/wait.ts";
import { createTree, plantTree, sessionsPerTest } from "../../support/znodes.ts";

const data = Buffer.from("é");
const set = (path, version = ANY_VERSION) => ({ type: "set", path, data, version }) as const;

describeWithKafka("the ZooKeeper adapter's calls", (kafka) => {
  const open = sessionsPerTest();
  let server: ZooKeeperServer;
  before(async () => {
    server = await kafka.zookeeper({ jvmArgs: ["-Dzookeeper.enforceQuota=true"] });
  });
  const openTree = async (tree?) => open(await plantTree(server.address, tree));

  it("reads the same znode singly and in bulk, under a chroot", async () => {
    const connect = await plantTree(server.address, [["/a"]]);
    const zookeeper = await open(connect);
    await zookeeper.multi([{ type: "create", path: "/a/ü", data, mode: "ephemeral" }]);
    await zookeeper.multi([set("/a/ü")]);
    await zookeeper.sync();

    const paths = ["/a", "/missing", "/a/ü", "/"];
    const [parent, missing, child, root] = await zookeeper.getMany(paths);
    assert.deepEqual([parent, missing, child, root], await Promise.all(paths.map((path) => zookeeper.get(path))));
    assert.deepEqual([parent.data.length, parent.childCount, parent.ephemeral, missing], [0, 1, false, undefined]);
    assert.deepEqual([child.data, child.version, child.ephemeral], [data, 1, true]);
    assert.equal(child.modifiedZxid, child.createdZxid + 1n);
    assert.ok(child.createdMs > Date.UTC(2020, 0) && child.createdMs <= child.modifiedMs);
    assert.deepEqual(await zookeeper.children("/"), ["a"]);
    assert.equal(await zookeeper.children("/missing"), undefined);
    assert.deepEqual(await (await open(server.address)).get(`${connect.slice(server.address.length)}/a/ü`), child);
  });

  it("holds a check, a set and a delete to version 0", async () => {
    const zookeeper = await openTree([["/fence"]]);
    assert.deepEqual(await zookeeper.multi([set("/fence", 0)]), { ok: true });
    for (const type of ["check", "set", "delete"] as const) {
      const result = await zookeeper.multi([{ ...set("/fence", 0), type }]);
      assert.deepEqual(result, { ok: false, index: 0, conflict: "BAD_VERSION" }, type);
    }
  });

  it("names the operation that a multi failed on, and applies none", async () => {
    const zookeeper = await openTree([["/a"], ["/a/b"]]);
    for (const [operation, conflict] of [
      [set("/missing"), "NO_NODE"],
      [{ type: "create", path: "/a" }, "NODE_EXISTS"],
      [{ type: "delete", path: "/a", version: ANY_VERSION }, "NOT_EMPTY"],
    ] as const) {
      assert.deepEqual(await zookeeper.multi([set("/a"), operation, set("/a")]), { ok: false, index: 1, conflict });
    }
    assert.equal((await zookeeper.get("/a")).version, 0);
    assert.deepEqual(await zookeeper.multi([]), { ok: true });
  });

  it("numbers sequential znodes", async () => {
    const zookeeper = await openTree();
    const create = { type: "create", path: "/change_", data, mode: "sequential" } as const;
    await zookeeper.multi([create, create]);
    assert.deepEqual((await zookeeper.children("/")).sort(), ["change_0000000000", "change_0000000001"]);
  });

  it("sends a multi of the largest size, and refuses a larger one without losing the connection", async () => {
    const zookeeper = await openTree([["/a"]]);
    const sized = (bytes) => ({ ...set("/a"), data: Buffer.alloc(bytes - operationBytes(set("/a")) + data.length) });
    const states = [];
    zookeeper.onStateChange((state) => states.push(state));
    await assert.rejects(zookeeper.multi([sized(MAX_MULTI_BYTES + 1)]), { name: "ZooKeeperError", reason: "refused" });
    assert.deepEqual(await zookeeper.multi([sized(MAX_MULTI_BYTES)]), { ok: true });
    assert.deepEqual(states, []);
  });

  it("reads thousands of znodes in order, though their paths and their list pass 1 MiB", async () => {
    const paths = Array.from({ length: 3000 }, (_, index) => `/${"n".repeat(400)}${index}`);
    const zookeeper = await openTree(paths.map((path, index) => [path, String(index)]));
    const read = await zookeeper.getMany(paths);
    assert.deepEqual(
      read.map((znode) => Number(znode.data)),
      [...paths.keys()],
    );
    assert.equal((await zookeeper.children("/")).length, paths.length);
    assert.deepEqual(await zookeeper.getMany([]), []);
  });

  it("fires a watcher once, on creation, change, deletion or a new child", async () => {
    const zookeeper = await openTree();
    let fired = 0;
    const watcher = () => fired++;
    for (const [read, change] of [
      ["get", { type: "create", path: "/a" }],
      ["get", set("/a")],
      ["get", { type: "delete", path: "/a", version: ANY_VERSION }],
      ["children", { type: "create", path: "/a" }],
      ["children", { type: "create", path: "/a/b" }],
    ] as const) {
      fired = 0;
      await zookeeper[read]("/a", watcher);
      await zookeeper[read]("/a", watcher);
      await zookeeper.multi([change]);
      await waitFor("the watcher", () => fired);
      await zookeeper.multi([set("/a")]);
      await new Promise(setImmediate);
      assert.equal(fired, 1, `${read}, then ${change.type}`);
    }
  });

  it("watches thousands of znodes at once, under a chroot, and names each one that changes or goes", async () => {
    const names = Array.from({ length: 2000 }, (_, at) => [`/n${at}`]);
    const watching = await openTree(names);
    const fired = [];
    await watching.watchMany(
      names.map(([path]) => path),
      (path) => fired.push(path),
    );
    await watching.multi([set("/n7"), set("/n7"), { type: "delete", path: "/n1999", version: -1 }]);
    await waitFor("the watches", () => fired.includes("/n1999"));
    assert.deepEqual(fired, ["/n7", "/n1999"]);
  });

  it("reports every write below a tree, and only there, before it answers a later call", async () => {
    const connect = await plantTree(server.address, [["/a"], ["/a/b"], ["/ab"]]);
    const [watching, writing] = [await open(connect), await open(connect)];
    const heard = [];
    assert.equal(await watching.watchTrees(["/a", "/missing"], (path) => heard.push(path)), true);
    await writing.multi([set("/a/b"), set("/a/b"), set("/ab"), { type: "create", path: "/missing" }]);
    await writing.multi([{ type: "delete", path: "/a/b", version: ANY_VERSION }]);
    await watching.sync();
    assert.deepEqual(heard, ["/a/b", "/a/b", "/missing", "/a/b"]);
  });

  it("refuses a bad path, and carries on", async () => {
    const zookeeper = await openTree();
    for (const path of ["/a//b", "/a/"]) await assert.rejects(zookeeper.get(path), { reason: "refused" });
    await assert.rejects(zookeeper.multi([{ type: "create", path: "/😀" }]), { reason: "refused" });
    assert.deepEqual(await zookeeper.children("/"), []);
  });

  it("survives an error code that the library does not know", async () => {
    const zookeeper = await open(server.address);
    await createTree(zookeeper, [
      ["/limited"],
      ["/zookeeper/quota/limited"],
      ["/zookeeper/quota/limited/zookeeper_limits", "count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=1"],
      ["/zookeeper/quota/limited/zookeeper_stats", "count=1,bytes=0"],
    ]);
    await assert.rejects(zookeeper.multi([{ type: "create", path: "/limited/a" }]), {
      reason: "refused",
      message: /\/limited\/a: QUOTA_EXCEEDED/,
    });
    assert.deepEqual(await zookeeper.children("/limited"), []);
  });

  it("never takes a znode that it may not read for a missing one", async () => {
    const owner = library.createClient(server.address);
    owner.connect();
    const acl = new library.ACL(library.Permission.ALL, new library.Id("digest", "kafka:unknown"));
    await promisify(owner.create.bind(owner))("/private", data, [acl]).finally(() => owner.close());

    const zookeeper = await open(server.address);
    const refusal = { reason: "refused", message: /read \/private: it demands a login/ };
    await assert.rejects(zookeeper.get("/private"), refusal);
    await assert.rejects(zookeeper.getMany(["/", "/private"]), refusal);
    await assert.rejects(zookeeper.children("/private"), refusal);
  });

  it("says that a server demands SASL", async () => {
    const secured = await kafka.zookeeper({
      jvmArgs: [
        "-Dzookeeper.sessionRequireClientSASLAuth=true",
        "-Dzookeeper.authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
      ],
    });
    await assert.rejects(open(secured.address), { name: "OperatorError", message: /demands a login/, fix: /SASL/ });
  });
});
