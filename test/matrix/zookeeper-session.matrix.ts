import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { ANY_VERSION } from "../../migration/zookeeper/zookeeper.ts";
import { describeWithKafka, type ZooKeeperServer } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";
import { configFor, plantTree, sessionsPerTest } from "../support/znodes.ts";

const SHORT_SESSION = { sessionTimeoutMs: 2000, connectionTimeoutMs: 15_000 };
const claim = { type: "create", path: "/claim", mode: "ephemeral" } as const;
const touch = (path) => ({ type: "set", path, data: Buffer.from("x"), version: ANY_VERSION }) as const;

describeWithKafka("a ZooKeeper session under faults", (kafka) => {
  const open = sessionsPerTest();
  const proxies: FaultProxy[] = [];
  let server: ZooKeeperServer;
  before(async () => {
    server = await kafka.zookeeper();
  });
  afterEach(() => Promise.all(proxies.splice(0).map((proxy) => proxy.close())));

  async function startProxy() {
    proxies.push(await FaultProxy.start({ host: "127.0.0.1", port: server.port }));
    return proxies.at(-1);
  }

  /** A session through a proxy, and a witness that sees the same tree directly. */
  async function setUp({ tree = [], overrides = {} } = {}) {
    const connect = await plantTree(server.address, tree);
    const [proxy, witness] = [await startProxy(), await open(connect)];
    const zookeeper = await open(connect.replace(server.address, proxy.hostPort), overrides);
    const states = [];
    zookeeper.onStateChange((state) => states.push(state));
    const becomes = (state) => waitFor(`the session to be ${state}`, () => zookeeper.state === state);
    return { proxy, witness, zookeeper, states, becomes };
  }

  it("stops trusting a silent server before the session can expire, and then learns that it has", async () => {
    const { proxy, witness, zookeeper, becomes, states } = await setUp({ overrides: SHORT_SESSION });
    await zookeeper.multi([claim]);
    proxy.stall();
    await waitFor("the claim to expire", async () => !(await witness.get("/claim")));
    assert.equal(states.at(-1), "disconnected");

    const waiting = assert.rejects(zookeeper.get("/"), { name: "ZooKeeperError", reason: "expired" });
    proxy.reset();
    proxy.heal();
    await becomes("ended");
    await waiting;
    await assert.rejects(zookeeper.sync(), { reason: "expired" });
    assert.equal(states.at(-1), "ended");
  });

  it("is disconnected straight after a pause of its own process, and recovers", async () => {
    const { zookeeper, becomes } = await setUp({ overrides: { sessionTimeoutMs: 3000 } });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1050);
    assert.equal(zookeeper.state, "disconnected");
    await becomes("connected");
  });

  it("keeps an idle session for longer than its timeout", async () => {
    const { witness, zookeeper } = await setUp({ overrides: SHORT_SESSION });
    await zookeeper.multi([claim]);
    const rival = await open(server.address, { sessionTimeoutMs: 2500 });
    await rival.multi([{ ...claim, path: "/hourglass" }]);
    rival.abandon();
    const root = await open(server.address);
    assert.ok(await root.get("/hourglass"), "an abandoned session keeps its znodes for a while");
    await waitFor("a longer session to expire", async () => !(await root.get("/hourglass")));
    assert.ok(await witness.get("/claim"));
  });

  it("moves to another server when its own falls silent", async () => {
    const pair = [await startProxy(), await startProxy()];
    const zookeeper = await open(pair.map((proxy) => proxy.hostPort).join(), { sessionTimeoutMs: 4500 });
    await zookeeper.multi([{ ...claim, path: "/moved" }]);
    pair.find((proxy) => proxy.connections > 0).stall();
    await assert.rejects(zookeeper.get("/moved"), { reason: "unreachable" });
    assert.ok(await zookeeper.get("/moved"));
  });

  it("passes over a server that accepts and stays silent", async () => {
    const pair = [await startProxy(), await startProxy()];
    const zookeeper = await open(pair.map((proxy) => proxy.hostPort).join(), { sessionTimeoutMs: 4000 });
    const [used, spare] = pair[0].connections > 0 ? pair : pair.toReversed();
    spare.stall();
    used.reset();
    await waitFor("a return to the first server", () => used.connections > 1 && zookeeper.state === "connected");
    assert.equal(spare.connections, 1);
  });

  it("reports a write whose reply was lost, and does not send it again", async () => {
    const { proxy, witness, zookeeper } = await setUp();
    proxy.stall("replies");
    const write = zookeeper.multi([{ type: "create", path: "/n", mode: "sequential" }]);
    await waitFor("the write to be applied", async () => (await witness.children("/")).length > 0);
    proxy.reset();
    proxy.heal();
    await assert.rejects(write, { reason: "unreachable" });
    assert.deepEqual(await zookeeper.children("/"), ["n0000000000"]);
  });

  it("fails the writes that were queued behind a lost one", async () => {
    const { proxy, zookeeper } = await setUp({ tree: [["/a"]] });
    proxy.stall();
    const writes = Array.from({ length: 40 }, () => zookeeper.multi([{ ...touch("/a"), data: Buffer.alloc(800_000) }]));
    proxy.reset();
    proxy.heal();
    for (const { reason } of await Promise.allSettled(writes)) assert.equal(reason?.reason, "unreachable");
    assert.equal((await zookeeper.get("/a")).version, 0);
  });

  it("holds calls while disconnected, and sends them in order once it is back", async () => {
    const { proxy, zookeeper, becomes, states } = await setUp();
    proxy.cut();
    await becomes("disconnected");
    const calls = [zookeeper.multi([claim]), zookeeper.children("/")];
    proxy.heal();
    assert.deepEqual(await Promise.all(calls), [{ ok: true }, ["claim"]]);
    assert.deepEqual(states, ["disconnected", "connected"]);
  });

  it("fails a held call at its deadline, and gives the session up when no server returns", async () => {
    const { proxy, zookeeper, becomes } = await setUp({ overrides: { ...SHORT_SESSION, sessionTimeoutMs: 1500 } });
    proxy.cut();
    await becomes("disconnected");
    await assert.rejects(zookeeper.multi([claim]), { reason: "unreachable", message: /within 1500 ms/ });
    await becomes("ended");
  });

  it("restores more than 1 MiB of watches, and reports what changed meanwhile", async () => {
    const paths = Array.from({ length: 2500 }, (_, index) => `/${"w".repeat(500)}${index}`);
    const { proxy, witness, zookeeper, becomes } = await setUp({ tree: [["/parent"], ...paths.map((path) => [path])] });
    const fired = [];
    await Promise.all([...paths, "/new"].map((path) => zookeeper.get(path, () => fired.push(path))));
    await zookeeper.children("/parent", () => fired.push("/parent"));

    proxy.cut();
    await becomes("disconnected");
    await witness.multi([touch(paths[0]), { type: "create", path: "/new" }, { type: "create", path: "/parent/a" }]);
    proxy.heal();
    await zookeeper.sync();
    await witness.multi([touch(paths.at(-1))]);
    await waitFor("the last watcher", () => fired.includes(paths.at(-1)));
    assert.deepEqual(fired.sort(), ["/new", "/parent", paths[0], paths.at(-1)]);
  });

  it("asks for a watch and the data in one round trip, and bounds a bulk read", async () => {
    const { proxy, zookeeper } = await setUp();
    const path = `/${"p".repeat(199)}`;
    async function pathsSentBeforeAnyReply(read, least) {
      const before = proxy.bytes.requests;
      const sent = () => Math.floor((proxy.bytes.requests - before) / path.length);
      proxy.stall("replies");
      const reading = read();
      await waitFor("the requests", () => sent() >= least);
      const count = sent();
      proxy.heal();
      await reading;
      return count;
    }
    assert.equal(await pathsSentBeforeAnyReply(() => zookeeper.get(path, () => {}), 2), 2);
    assert.ok((await pathsSentBeforeAnyReply(() => zookeeper.getMany(Array(20_000).fill(path)), 2000)) < 3000);
  });

  it("keeps its session and its watches across a restart of the server", async () => {
    const { witness, zookeeper } = await setUp();
    let fired = false;
    await zookeeper.multi([claim]);
    await zookeeper.get("/claim", () => {
      fired = true;
    });
    await server.restart();
    await waitFor("the witness to write", async () => (await witness.multi([touch("/claim")])).ok);
    await waitFor("the watcher", () => fired);
  });

  it("removes its ephemeral znodes on close, and fails the calls after it", async () => {
    const { witness, zookeeper, states } = await setUp();
    await zookeeper.multi([claim]);
    await zookeeper.close();
    assert.equal(await witness.get("/claim"), undefined);
    await assert.rejects(zookeeper.get("/"), { reason: "expired" });
    assert.deepEqual(states, ["ended"]);
  });

  it("leaves nothing to keep the process alive, however it ends", async () => {
    const script = `
      import { openZooKeeper } from "${new URL("../../migration/zookeeper/connect.ts", import.meta.url)}";
      import { FaultProxy } from "${new URL("../../migration/rehearsal/faults/proxy.ts", import.meta.url)}";
      const config = ${JSON.stringify(configFor(server.address))};
      for (const ending of ["close", "abandon"]) {
        for (const isCut of [false, true]) {
          const proxy = await FaultProxy.start(config.servers[0]);
          const zookeeper = await openZooKeeper({ ...config, servers: [proxy.address] });
          if (isCut) await Promise.all([new Promise((resolve) => zookeeper.onStateChange(resolve)), proxy.cut()]);
          await Promise.allSettled([zookeeper.get("/", () => {}), zookeeper[ending]()]);
          await proxy.close();
        }
      }
      const timers = process.getActiveResourcesInfo().filter((name) => name === "Timeout");
      console.log(timers.length);`;
    const args = ["--import", "tsx", "--input-type=module", "--eval", script];
    const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 60_000 });
    assert.equal(stdout.trim(), "0");
  });
});
