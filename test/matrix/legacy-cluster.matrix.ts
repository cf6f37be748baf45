import assert from "node:assert/strict";
import { describeWithKafka, type KafkaCluster, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("a legacy cluster", (kafka) => {
  let cluster: KafkaCluster;
  before(async () => {
    cluster = await kafka.cluster({ racks: ["a", "b", "c"], chroot: "/kafka", secondListener: "INTERNAL" });
  });

  it("has the brokers, racks and listeners that were asked for", async () => {
    const brokers = await waitFor("three brokers", async () => {
      const described = await cluster.admin.describeCluster();
      return described.brokers.length === 3 && described.brokers;
    });
    assert.deepEqual(
      brokers,
      cluster.brokers.map(({ id, ports }) => ({ id, host: "127.0.0.1", port: ports.PLAINTEXT, rack: "abc"[id - 1] })),
    );
    const configs = await cluster.admin.describeConfigs({ broker: 2 });
    assert.equal(configs["inter.broker.listener.name"].value, "INTERNAL");
    assert.equal(configs["zookeeper.connect"].value, `${cluster.zookeeper.address}/kafka`);
  });

  it("is administered through Apache's client, with refusals named as Kafka names them", async () => {
    const { admin } = cluster;
    await admin.createTopic("orders", { assignment: [[2, 1]], configs: { "retention.ms": "5000" } });
    await assert.rejects(admin.createTopic("orders"), { name: "TopicExistsException" });
    await admin.addPartitions("orders", 2);
    await admin.alterConfigs({ topic: "orders" }, { "retention.ms": null, "cleanup.policy": { append: "compact" } });
    await admin.alterConfigs({ broker: "default" }, { "log.retention.ms": "7200000" });
    await waitFor("the changes to show", async () => {
      const configs = await admin.describeConfigs({ topic: "orders" });
      assert.deepEqual(configs["retention.ms"], { value: "7200000", source: "DYNAMIC_DEFAULT_BROKER_CONFIG" });
      assert.match(configs["cleanup.policy"].value, /compact/);
      const { partitions } = await admin.describeTopic("orders");
      assert.deepEqual(partitions[0], { partition: 0, leader: 2, replicas: [2, 1], isr: [2, 1] });
      assert.ok((await admin.describeLogDirs(2))[cluster.broker(2).dataDir].includes("orders-0"));
      return partitions.length === 2;
    });
    assert.deepEqual(await admin.electLeaders("PREFERRED", [{ topic: "orders", partition: 0 }]), {
      "orders-0": "ElectionNotNeededException",
    });
    await assert.rejects(admin.describeQuorum(), { name: "UnsupportedVersionException" });

    assert.deepEqual(await admin.send("made-by-a-send", "hello"), { partition: 0, offset: 0 });
    await admin.deleteTopic("orders");
    await admin.deleteTopic("made-by-a-send");
    await waitFor("the topics to go", async () => (await admin.listTopics()).length === 0);
  });

  it("loses nothing while a broker restarts under traffic", async () => {
    const traffic = await kafka.traffic(cluster);
    assert.deepEqual(await cluster.admin.listGroups(), [`${traffic.topic}-readers`]);
    const window = await traffic.during(async () => {
      await cluster.broker(2).restart();
      await cluster.admin.waitForFullIsrs([traffic.topic]);
    });
    const report = await traffic.finish();

    assert.ok(report.intact, JSON.stringify(report));
    assert.ok(window.acknowledged > 0 && window.acknowledged < report.acknowledged);
    assert.ok(window.longestStallMs > 0 && window.longestStallMs <= report.longestStallMs);
    assert.deepEqual(
      cluster.brokers.map((broker) => broker.restarts),
      [0, 1, 0],
    );
  });

  it("keeps its state, under the chroot, across a restart of ZooKeeper", async () => {
    const { clusterId } = await cluster.admin.describeCluster();
    await cluster.zookeeper.restart();
    const args = ["-server", cluster.zookeeper.address, "get", "/kafka/cluster/id"];
    const { stdout } = await runTool("3.9.1", "org.apache.zookeeper.ZooKeeperMain", args);
    assert.ok(stdout.includes(clusterId), stdout);
  });
});
