import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { FaultProxy } from "../../../migration/rehearsal/faults/proxy.ts";
import { LOOPBACK } from "../../../migration/rehearsal/ports.ts";
import { delay, systemClock } from "../../../src/base/clock.ts";
import { MAX_BLANK_ISR_CHANGES } from "../../../src/broker/replicas/blank-isrs.ts";
import { DescribeLogDirs } from "../../../src/protocol/messages/describe-log-dirs.ts";
import { DescribeProducers } from "../../../src/protocol/messages/describe-producers.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import {
  alterConfigs,
  batch,
  FOR_EVER_MS,
  fetchOne,
  listOffset,
  logBytes,
  produce,
  valuesIn,
  waitForIsr,
  write,
} from "./wire.ts";

describe("partitions that were never written", () => {
  let cluster: PontoonCluster;
  let proxy: FaultProxy | undefined;
  afterEach(async () => {
    proxy?.heal();
    await cluster?.close();
    await proxy?.close();
    proxy = undefined;
  });

  const valuesOn = (id: number, index = 0) => valuesIn(logBytes(cluster.broker(id).dataDir, "t", index));
  const partitions = () => Array.from(cluster.image().topics.get("t").partitions.entries(), ([, one]) => one);
  const heldOn = (id: number) => partitions().filter((_, index) => cluster.broker(id).logs.has("t", index)).length;

  /** The other brokers then reach broker 1 only through the proxy. */
  async function proxyLeader() {
    proxy = await FaultProxy.start({ host: LOOPBACK, port: cluster.broker(1).port });
    await cluster.broker(1).restart({ "advertised.listeners": `PLAINTEXT://${proxy.hostPort}` });
    return proxy;
  }

  it("are named to a follower's session at their first write, once, and again in its next session", async () => {
    cluster = await PontoonCluster.start({ brokers: 3 });
    const assignment = [2, 2, 3].map((follower) => [1, follower]);
    const topicId = await cluster.createTopic("t", { assignment });
    await cluster.broker(2).stop();
    const follower = cluster.client(1);
    const fetch = (fields: object) =>
      follower.call(Fetch, { replicaState: { replicaId: 2 }, acceptsInvitations: true, minBytes: 1, ...fields });

    const { sessionId, invitations } = await fetch({ sessionEpoch: 0 });
    assert.deepEqual([sessionId > 0, invitations.metadataOffset > 0n, invitations.topics], [true, true, []]);
    let sessionEpoch = 1;
    // Soon after a leader gains partitions it answers every follower, with or without news.
    const nextInvited = async () => {
      const { topics } = (await fetch({ sessionId, sessionEpoch: sessionEpoch++, maxWaitMs: FOR_EVER_MS })).invitations;
      return topics.length > 0 ? topics : nextInvited();
    };
    const waiting = nextInvited();
    for (const index of [2, 1]) await write(cluster.client(1), "t", ["a"], { index });
    assert.deepEqual(await waiting, [{ topicId, partitions: [1] }]);
    await write(cluster.client(1), "t", ["b"], { index: 1 });
    assert.deepEqual((await fetch({ sessionId, sessionEpoch })).invitations.topics, []);
    const renewed = await fetch({ sessionId, sessionEpoch: 0, maxWaitMs: FOR_EVER_MS });
    assert.deepEqual(renewed.invitations.topics, [{ topicId, partitions: [1] }]);
    for (const fields of [{ sessionEpoch: -1 }, { sessionEpoch: 0, acceptsInvitations: false }]) {
      assert.equal((await fetch(fields)).invitations.metadataOffset, -1n);
    }
  });

  it("acknowledge no first write that a member has not fetched, and invite it again if the reply is lost", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    const link = await proxyLeader();
    await cluster.createTopic("t", { assignment: Array(2).fill([1, 2]) });
    await write(cluster.client(1), "t", ["the session is open"], { index: 1 });
    link.stall("replies");
    assert.equal((await produce(cluster.client(1), "t", batch(["a"]), { timeoutMs: 50 })).error, "REQUEST_TIMED_OUT");
    assert.equal((await fetchOne(cluster.client(1), "t")).highWatermark, 0n);
    link.cut();
    link.heal();
    await write(cluster.client(1), "t", ["b"]);
    assert.deepEqual(
      [valuesOn(2), cluster.partition("t", 0).isr],
      [
        ["a", "b"],
        [1, 2],
      ],
    );
  });

  it("are copied by a follower that is invited before it has heard of the topic", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    proxy = await FaultProxy.start({ host: LOOPBACK, port: cluster.controllers[0].port });
    await cluster.broker(2).restart({ "controller.quorum.voters": `3000@${proxy.hostPort}` });
    await cluster.createTopic("old", { assignment: [[1, 2]] });
    proxy.stall("replies");
    const creating = cluster.createTopic("t", { assignment: [[1, 2]] });
    const client = cluster.client(1);
    await waitFor("the leader to know", () => cluster.broker(1).context.image().topics.has("t"));
    await write(client, "t", ["a"], { acks: 1 });
    proxy.heal();
    await creating;
    await write(client, "t", ["b"]);
    assert.deepEqual(
      [valuesOn(2), cluster.partition("t", 0).isr],
      [
        ["a", "b"],
        [1, 2],
      ],
    );
  });

  it("are copied by a follower that hears from no controller, and whose image is behind the leader's", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    proxy = await FaultProxy.start({ host: LOOPBACK, port: cluster.controllers[0].port });
    await cluster.broker(2).restart({ "controller.quorum.voters": `3000@${proxy.hostPort}` });
    await cluster.createTopic("t", { assignment: [[1, 2]] });
    proxy.stall("replies");
    const client = cluster.client(1);
    await alterConfigs(client, { topic: "t" }, { "min.insync.replicas": 2 });
    assert.equal((await produce(client, "t", batch(["a"]), { timeoutMs: 5_000 })).error, "NONE");
    assert.ok(cluster.broker(2).context.image().endOffset < cluster.broker(1).context.image().endOffset);
    assert.deepEqual(valuesOn(2), ["a"]);
  });

  it("leave no record on a former leader that rejoins the ISR of a leader which has none", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    const link = await proxyLeader();
    await cluster.createTopic("t", { assignment: [[1, 2]] });
    link.cut();
    await write(cluster.client(1), "t", ["never replicated"], { acks: 1 });
    await cluster.broker(1).stop();
    await waitFor("broker 2 to lead", () => cluster.partition("t", 0).leader === 2);
    link.heal();
    await cluster.broker(1).start();
    await waitForIsr(cluster, "t", [1, 2]);
    assert.equal(await write(cluster.client(2), "t", ["a"]), 0n);
    assert.deepEqual([valuesOn(1), valuesOn(2)], [["a"], ["a"]]);
  });

  it("take no follower back that cannot reach the leader, and drop one that misses the first write", async () => {
    cluster = await PontoonCluster.start({ brokers: 3, properties: { "replica.lag.time.max.ms": "200" } });
    const link = await proxyLeader();
    await cluster.createTopic("t", { assignment: [1, 3].map((leader) => [leader, 2]) });
    link.cut();
    await cluster.broker(2).restart();
    await waitForIsr(cluster, "t", [2, 3], 1);
    assert.deepEqual(cluster.partition("t", 0).isr, [1]);
    link.heal();
    await waitForIsr(cluster, "t", [1, 2]);
    link.cut();
    await write(cluster.client(1), "t", ["a"]);
    assert.deepEqual(cluster.partition("t", 0).isr, [1]);
  });

  it("cost no object or folder through a restart, which readmits a follower only with what was written", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    const count = MAX_BLANK_ISR_CHANGES + 1_000;
    await cluster.createTopic("t", { assignment: Array(count).fill([1, 2]) });
    const client = cluster.client(1);
    await write(client, "t", ["before"], { index: 1 });
    await cluster.broker(2).stop();
    rmSync(join(cluster.broker(2).dataDir, "t-1"), { recursive: true });
    await cluster.broker(2).start();
    const racing = [2, count >> 1, count - 1];
    for (const index of racing) await write(client, "t", ["during"], { index });
    await waitFor("every ISR to be full", () => partitions().every(({ isr }) => isr.length === 2));
    assert.deepEqual(
      [1, ...racing].flatMap((index) => valuesOn(2, index)),
      ["before", "during", "during", "during"],
    );

    assert.equal((await listOffset(client, "t", -1n)).offset, 0n);
    assert.equal((await client.call(DescribeLogDirs, { topics: null })).results[0].topics[0].partitions.length, count);
    for (const id of [1, 2]) {
      const asked = { topics: [{ name: "t", partitionIndexes: [3] }] };
      const [described] = (await cluster.client(id).call(DescribeProducers, asked)).topics[0].partitions;
      assert.deepEqual([described.errorCode, described.activeProducers], [0, []]);
      await waitFor(`broker ${id} to hold only the written`, () => heldOn(id) === 4);
      assert.equal(readdirSync(cluster.broker(id).dataDir).filter((name) => name.startsWith("t-")).length, 4);
    }
    assert.equal(await write(client, "t", ["after"]), 0n);
  });

  it("get their folders in turns with other work, on the leader and on a follower, in the order written", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    const count = 100;
    await cluster.createTopic("t", { assignment: Array(count).fill([1, 2]) });
    /** How many folders the broker has when this thread first sees more than that many. */
    async function foldersAfter(id: number, least: number) {
      const folders = () => readdirSync(cluster.broker(id).dataDir).filter((name) => name.startsWith("t-")).length;
      while (folders() <= least) await delay(systemClock, 1);
      return folders();
    }
    await cluster.broker(2).stop();
    const partitionData = [...Array(count).keys(), count - 1, 0].map((index, at) => ({
      index,
      records: batch([`${at}`]),
    }));
    const writing = cluster.client(1).call(Produce, { acks: 1, topicData: [{ name: "t", partitionData }] });
    assert.ok((await foldersAfter(1, 16)) < count);
    await writing;
    const [, copied] = await Promise.all([cluster.broker(2).start(), foldersAfter(2, 0)]);
    assert.ok(copied < count);
    await waitFor("every ISR to be full", () => partitions().every(({ isr }) => isr.length === 2));
    assert.deepEqual([...valuesOn(2, 0), ...valuesOn(2, count - 1)], ["0", "101", "99", "100"]);
  });

  it("are all fetched from a leader that sends no invitations", async () => {
    const brokerProperties = { 1: { "max.incremental.fetch.session.cache.slots": "0" } };
    cluster = await PontoonCluster.start({ brokers: 2, brokerProperties });
    await cluster.createTopic("t", { assignment: [1, 1, 2].map((leader) => [leader, 3 - leader]) });
    await write(cluster.client(1), "t", ["a"]);
    assert.deepEqual([valuesOn(2), heldOn(2), cluster.broker(1).logs.has("t", 2)], [["a"], 2, false]);
  });
});
