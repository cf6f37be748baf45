import assert from "node:assert/strict";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { parseAddress } from "../../src/base/address.ts";
import { tcpDial } from "../../src/network/client.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { UnregisterBroker } from "../../src/protocol/messages/unregister-broker.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

// One cluster goes through all of these in order.
describeWithKafka("legacy brokers with two log directories and a control-plane listener", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let bridge: BridgeProbe;

  async function call(address, api, request) {
    const client = tcpDial("test")(address);
    return client.call(api, request).finally(() => client.close());
  }
  const listedBy = async (id) =>
    (await call(parseAddress(cluster.broker(id).address), Metadata, { topics: null, allowAutoTopicCreation: false }))
      .topics;
  const partitionsOf = async (id, topic) =>
    (await listedBy(id))
      .find(({ name }) => name === topic)
      .partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  const untilDown = (id) => bridge.until(`broker ${id} to be down`, ({ brokers }) => !brokers[id - 1].alive);

  before(async () => {
    cluster = await kafka.cluster({
      brokers: 2,
      logDirCount: 2,
      racks: ["a", "b"],
      secondListener: "INTERNAL",
      controlPlaneListener: "CONTROL",
      properties: { "replica.high.watermark.checkpoint.interval.ms": "200" },
    });
    // Its claim must outlast a restart on a busy machine.
    controllers = await kafka.controllers(cluster, {
      count: 1,
      overrides: { "zookeeper.session.timeout.ms": "30000" },
    });
    bridge = await BridgeProbe.open(cluster, controllers);
    await bridge.start();
  });
  after(() => bridge?.close());

  it("takes the replicas of a failed directory offline, across a failover too, until the broker has them again", async () => {
    const { admin } = cluster;
    await admin.createTopic("orders", { assignment: Array(4).fill([1, 2]) });
    await admin.waitForFullIsrs(["orders"]);
    const sendToAll = async () =>
      (await Promise.all([0, 1, 2, 3].map((at) => admin.send("orders", "v", at)))).map(({ offset }) => offset);
    assert.deepEqual(await sendToAll(), [0, 0, 0, 0]);
    const failing = `${cluster.broker(1).dataDir}-2`;
    const held = (await admin.describeLogDirs(1))[failing];
    const expected = [0, 1, 2, 3].map((at) => (held.includes(`orders-${at}`) ? [2, [2], [1]] : [1, [1, 2], []]));
    assert.ok(held.some((name) => name.startsWith("orders-")));
    const states = async () =>
      (await partitionsOf(2, "orders")).map(({ leaderId, isrNodes, offlineReplicas }) => [
        leaderId,
        isrNodes,
        offlineReplicas,
      ]);

    renameSync(failing, `${failing}.away`);
    writeFileSync(failing, "");
    await waitFor("those replicas to go offline", async () => String(await states()) === String(expected), 30_000);
    assert.deepEqual(await sendToAll(), [1, 1, 1, 1]);
    assert.deepEqual(await bridge.zookeeper.children("/log_dir_event_notification"), []);
    await controllers.nodes[0].restart();
    await bridge.storesAgree();
    assert.deepEqual(await states(), expected);

    await cluster.broker(1).stop();
    rmSync(failing);
    renameSync(`${failing}.away`, failing);
    await cluster.broker(1).start();
    await admin.waitForFullIsrs(["orders"]);
    assert.deepEqual(await sendToAll(), [2, 2, 2, 2]);
    await bridge.storesAgree();
  });

  it("makes a broker that was cut off forget a deleted topic, and learn the one that took another's name", async () => {
    const { admin } = cluster;
    await admin.createTopic("gone", { assignment: [[1]] });
    await admin.createTopic("reborn", { assignment: [[1], [1], [1]] });
    await admin.send("reborn", "old", 0);
    const { controller, brokers } = await admin.describeCluster();
    const gateway = brokers.find(({ id }) => id === controller);
    cluster.broker(2).process.signal("SIGSTOP");
    try {
      await untilDown(2);
      await bridge.write("/admin/delete_topics/gone");
      await bridge.write("/admin/delete_topics/reborn");
      await waitFor(
        "the deletions",
        async () => (await bridge.zookeeper.children("/admin/delete_topics")).length === 0,
      );
      await bridge.write("/brokers/topics/reborn", { version: 2, partitions: { 0: [1, 2] } });
      await waitFor("the new topic", async () =>
        (await call(gateway, Metadata, { topics: null })).topics.some(({ name }) => name === "reborn"),
      );
    } finally {
      cluster.broker(2).process.signal("SIGCONT");
    }
    const isCurrent = async () => {
      const listed = (await listedBy(2)).map(({ name, partitions }) => `${name}:${partitions.length}`);
      return listed.sort().join() === "orders:4,reborn:1";
    };
    await waitFor("broker 2 to list what exists", isCurrent, 30_000);
    await admin.waitForFullIsrs();
    assert.equal((await admin.send("reborn", "new", 0)).offset, 0);
  });

  it("keeps a deleted topic's data on a broker that was unregistered out of the next topic of that name", async () => {
    const { admin } = cluster;
    await admin.createTopic("reused", { assignment: [[2, 1]] });
    await admin.send("reused", "old", 0);
    const { controller, brokers } = await admin.describeCluster();
    await cluster.broker(2).stop();
    await untilDown(2);
    await bridge.write("/admin/delete_topics/reused");
    await bridge.until("the deletion to wait", ({ activity }) => activity.includes("reused"));
    const gateway = brokers.find(({ id }) => id === controller);
    assert.equal((await call(gateway, UnregisterBroker, { brokerId: 2 })).errorCode, 0);
    await waitFor("the name to be free", async () => !(await bridge.zookeeper.get("/brokers/topics/reused")));
    await bridge.write("/brokers/topics/reused", { version: 2, partitions: { 0: [1, 2], 1: [1, 2] } });
    await waitFor("the new topic", () => bridge.json("/brokers/topics/reused/partitions/1/state"));

    await cluster.broker(2).start();
    await admin.waitForFullIsrs(["orders", "reborn"]);
    await waitFor(
      "the partition that it never had",
      async () => (await partitionsOf(1, "reused"))[1].isrNodes.length === 2,
    );
    assert.deepEqual((await partitionsOf(1, "reused"))[0].isrNodes, [1]);
    assert.equal((await admin.send("reused", "new", 0)).offset, 0);
    assert.match(controllers.nodes[0].process.log(), /INCONSISTENT_TOPIC_ID/);
  });

  it("does not bring back a topic whose deletion Kafka's controller left waiting, and ends it when the broker returns", async () => {
    const { admin } = cluster;
    await admin.createTopic("doomed", { assignment: [[1, 2]] });
    await bridge.rollback();
    await cluster.broker(2).stop();
    await bridge.write("/admin/delete_topics/doomed");
    await bridge.write("/admin/delete_topics/reused");
    assert.match((await bridge.start([2])).activity, /deletion of \w+ waits for broker\(s\) 2/);
    await waitFor("broker 1 to drop it", async () => !(await listedBy(1)).some(({ name }) => name === "doomed"));

    await cluster.broker(2).start();
    await waitFor("the deletions", async () => (await bridge.zookeeper.children("/admin/delete_topics")).length === 0);
    await admin.waitForFullIsrs();
    assert.doesNotMatch(JSON.stringify(await admin.describeLogDirs(2)), /doomed/);
    await bridge.storesAgree();
  });

  it("gives a stock broker back the replicas that its legacy self had lost", async () => {
    const broker = cluster.broker(1);
    const failing = `${broker.dataDir}-2`;
    renameSync(failing, `${failing}.away`);
    writeFileSync(failing, "");
    const hasOffline = async () =>
      (await partitionsOf(2, "orders")).some(({ offlineReplicas }) => offlineReplicas.length);
    await waitFor("replicas to go offline", hasOffline, 30_000);
    await broker.stop();
    rmSync(failing);
    renameSync(`${failing}.away`, failing);
    const configFile = await controllers.migrateBroker(broker, "kafka");
    await broker.start({ release: "4.2.1", configFile });
    await cluster.admin.waitForFullIsrs();
    assert.equal((await cluster.admin.send("orders", "v", 1)).offset, 3);
    assert.doesNotMatch(broker.process.log(), /stray|metadata.version.*does not support/i);
    await bridge.storesAgree();
  });
});
