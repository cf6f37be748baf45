import assert from "node:assert/strict";
import { once } from "node:events";
import { systemClock } from "../../src/base/clock.ts";
import { ByteBudget, STALL_TIMEOUT_MS } from "../../src/network/byte-budget.ts";
import { MAX_COSTLY_ENTRIES, MAX_FETCH_ENTRIES, MAX_REQUEST_ENTRIES } from "../../src/network/entry-limits.ts";
import { Seats } from "../../src/network/seats.ts";
import { READERS_PER_TURN, SLICE_MS, Turns } from "../../src/network/turns.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { BrokerHeartbeat } from "../../src/protocol/messages/broker-heartbeat.ts";
import { DeleteGroups } from "../../src/protocol/messages/delete-groups.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { DescribeGroups } from "../../src/protocol/messages/describe-groups.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { FOR_EVER_MS, fetchOne, write } from "../broker/replicas/wire.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { RawPeers, requestBytes, sizePrefix } from "../support/raw-peers.ts";
import { waitFor } from "../support/wait.ts";

const MIB = 1024 * 1024;

describe("a node's limits, on real sockets", () => {
  const peers = new RawPeers();
  let cluster: PontoonCluster;
  afterEach(() => {
    peers.close();
    return cluster?.close();
  });

  async function start(properties = {}, controllerProperties = {}) {
    cluster = await PontoonCluster.start({ properties, controllerProperties });
    return cluster.broker(1);
  }
  const hasLogged = (node, problem: RegExp) =>
    waitFor(String(problem), () => node.lines.some((line) => problem.test(line.problem)));
  const closed = (socket) => socket.closed || new Promise((resolve) => socket.resume().on("close", resolve));

  it("close a connection as soon as it announces too large a request, and say which limit", async () => {
    const limit = { "socket.request.max.bytes": "50000" };
    for (const node of [await start(limit, limit), ...cluster.controllers]) {
      const socket = await peers.connect(node.port);
      socket.write(sizePrefix(50_001));
      await closed(socket);
      await hasLogged(node, /claims 50001 bytes, and the limit is 50000/);
    }
  });

  it("refuse a request that lists too many entries", async () => {
    const broker = await start();
    const socket = await peers.connect(broker.port);
    socket.write(requestBytes(DescribeGroups, { groups: Array(MAX_REQUEST_ENTRIES + 1).fill("") }));
    await closed(socket);
    await hasLogged(broker, /1000001 entries or more, and the limit is 1000000/);
  });

  it("let a Fetch list more entries than other requests, up to its own limit", async () => {
    const broker = await start();
    // The topic is an entry too.
    const fetchOf = (entries: number) =>
      requestBytes(Fetch, { forgottenTopicsData: [{ topic: "t", partitions: Array(entries - 1).fill(0) }] }, 12);
    const socket = await peers.connect(broker.port);
    socket.write(fetchOf(MAX_FETCH_ENTRIES));
    await waitFor("a reply", () => socket.read());
    socket.write(fetchOf(MAX_FETCH_ENTRIES + 1));
    await closed(socket);
    await hasLogged(broker, /2500001 entries or more, and the limit is 2500000/);
  });

  it("refuse fewer entries where each is costly: in a broker's writes, and on a controller, forwarded or not", async () => {
    const broker = await start();
    const [controller] = cluster.controllers;
    const names = Array(MAX_COSTLY_ENTRIES + 1).fill("t");
    const deletion = requestBytes(DeleteTopics, { topicNames: names }, 5);
    for (const [receiver, request, refuser] of [
      [broker, requestBytes(DeleteGroups, { groupsNames: names }), broker],
      [controller, deletion, controller],
      [broker, deletion, controller],
    ]) {
      refuser.lines.length = 0;
      const socket = await peers.connect(receiver.port);
      socket.write(request);
      await closed(socket);
      await hasLogged(refuser, /200001 entries or more, and the limit is 200000/);
    }
  });

  it("spend a silent connection on a new one at max.connections, and refuse when none is silent", async () => {
    const broker = await start({ "max.connections": "3" });
    await waitFor("a first seat", () => peers.isAdmitted(broker.port));
    const silent = await peers.connect(broker.port);
    await waitFor("a second seat", () => peers.isAdmitted(broker.port));
    assert.equal(await peers.isAdmitted(broker.port), true);
    await closed(silent);
    assert.equal(await peers.isAdmitted(broker.port), false);
    await hasLogged(broker, /max.connections allows 3 connections/);
    peers.close();
    await waitFor("a seat to be free again", () => peers.isAdmitted(broker.port));
  });

  it("follow max.connections.per.ip and its overrides as they are changed", async () => {
    const broker = await start();
    const client = cluster.client(1);
    const set = (name: string, value: string) =>
      client.call(IncrementalAlterConfigs, {
        resources: [{ resourceType: ResourceType.BROKER, resourceName: "1", configs: [{ name, value }] }],
      });
    await set("max.connections.per.ip", "1");
    await waitFor("a refusal", async () => !(await peers.isAdmitted(broker.port)));
    await hasLogged(broker, /max.connections.per.ip allows its address 1 connections/);
    await set("max.connections.per.ip.overrides", `${broker.host}:100`);
    await waitFor("the override", () => peers.isAdmitted(broker.port));
  });

  it("close a connection that is idle", async () => {
    const broker = await start();
    await broker.restart({ "connections.max.idle.ms": "100" });
    await once((await peers.connect(broker.port)).resume(), "close");
  });

  it("close the oldest unfinished request to bound memory, and charge nothing for a size alone", async () => {
    const broker = await start({ "queued.max.request.bytes": String(3 * MIB) });
    await cluster.createTopic("t");
    const announcer = await peers.connect(broker.port);
    announcer.write(sizePrefix(100 * MIB));
    const stalled = [];
    for (let count = 0; count < 4; count++) {
      const socket = await peers.connect(broker.port);
      await new Promise((resolve) => socket.write(Buffer.concat([sizePrefix(100 * MIB), Buffer.alloc(MIB)]), resolve));
      stalled.push(socket);
    }
    await closed(stalled[0]);
    await hasLogged(broker, /unfinished request is the oldest of those that fill queued.max.request.bytes/);
    await write(cluster.client(1), "t", ["x".repeat(900_000)]);
    assert.deepEqual([announcer.resume().closed, stalled[3].resume().closed], [false, false]);
  });

  it("hold little for consumers that never read, while another gets every record", async () => {
    const broker = await start({ "pontoon.queued.max.response.bytes": String(32 * MIB) });
    await cluster.createTopic("t");
    const client = cluster.client(1);
    for (let count = 0; count < 40; count++) await write(client, "t", ["x".repeat(500_000)]);
    const all = { minBytes: 1, topics: [{ topic: "t", partitions: [{ partitionMaxBytes: 100 * MIB }] }] };
    const queued = () => broker.servers[0].traffic().queuedResponseBytes;
    for (let count = 0; count < 6; count++) {
      (await peers.connect(broker.port)).write(Buffer.concat(Array(30).fill(requestBytes(Fetch, all, 12))));
    }
    await waitFor("replies to be held", () => queued() > 2 * MIB);
    for (let fetchOffset = 0n; fetchOffset < 40n; ) {
      fetchOffset += BigInt((await fetchOne(client, "t", { fetchOffset })).values.length);
      assert.ok(queued() <= 17 * MIB, `${queued()} bytes are held`);
    }
    peers.close();
    await waitFor("the memory to be given back", () => queued() === 0);
  });

  it("answer early a fetch that waits for more, when what it has gathered must make room", async () => {
    const broker = await start({ "pontoon.queued.max.response.bytes": String(8 * MIB) });
    await cluster.createTopic("t");
    const value = "x".repeat(600_000);
    await write(cluster.client(1), "t", [value]);
    const waiting = fetchOne(cluster.client(1), "t", { minBytes: MIB, maxWaitMs: FOR_EVER_MS });
    await waitFor("it to gather", () => broker.servers[0].traffic().queuedResponseBytes > value.length);
    const groups = Array.from({ length: 300 }, (_, index) => String(index).padEnd(30_000, "g"));
    await cluster.client(1).call(DescribeGroups, { groups });
    assert.ok((await waiting).values[0] === value);
  });
});

describe("a listener's seats", () => {
  it("are kept for other nodes when clients have taken max.connections", () => {
    const settings = { "max.connections": "1", "listener.name.internal.max.connections": "1" };
    const seats = new Seats({ setting: (key) => settings[key], reservedListener: "INTERNAL" });
    seats.take("CLIENT", "10.0.0.1");
    assert.match(seats.refusalOf("CLIENT", "10.0.0.2").problem, /^max.connections/);
    assert.equal(seats.refusalOf("INTERNAL", "10.0.0.2"), undefined);
    seats.take("INTERNAL", "10.0.0.2");
    assert.match(seats.refusalOf("INTERNAL", "10.0.0.2").problem, /^listener.name.internal.max.connections/);
  });
});

describe("a budget of bytes", () => {
  it("gives consumers nothing past its half, until those who stall are closed", () => {
    let nowMs = 0;
    const budget = new ByteBudget(100 * MIB, { nowMs: () => nowMs });
    const evicted: number[] = [];
    for (const id of [1, 2, 3]) budget.hold({ evict: () => evicted.push(id) }, 20 * MIB);
    assert.deepEqual([budget.shareBytes(), evicted], [0, []]);
    nowMs = STALL_TIMEOUT_MS;
    assert.deepEqual([budget.shareBytes(), evicted], [7.5 * MIB, [1, 2]]);
  });
});

describe("a listener's turns", () => {
  it("let timers run between slices, and a heartbeat pass a line of slow requests", async () => {
    let nowMs = 0;
    const turns = new Turns({ ...systemClock, nowMs: () => nowMs });
    const order: string[] = [];
    const serve = async (name: string, key: number) => {
      const turn = turns.take(Buffer.of(0, key));
      if (turn !== undefined) await turn;
      nowMs += SLICE_MS;
      order.push(name);
    };
    setImmediate(() => order.push("timer"));
    const slow = ["a", "b", "c"].map((name) => serve(name, DescribeGroups.key));
    await Promise.all([...slow, serve("heartbeat", BrokerHeartbeat.key)]);
    assert.deepEqual(order, ["a", "timer", "heartbeat", "b", "c"]);
  });

  it("let only a few long reads go on in each turn, once the slice is spent", async () => {
    let nowMs = 0;
    const turns = new Turns({ ...systemClock, nowMs: () => nowMs });
    assert.equal(turns.takeToRead(), undefined);
    nowMs += SLICE_MS;
    let started = 0;
    const reads = Array.from({ length: 3 * READERS_PER_TURN }, () => turns.takeToRead().then(() => started++));
    await new Promise(setImmediate);
    assert.equal(started, READERS_PER_TURN);
    await Promise.all(reads);
  });
});
