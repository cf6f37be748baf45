import assert from "node:assert/strict";
import { tcpDial } from "../../../src/network/client.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { BridgeProbe } from "../../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster, type Traffic } from "../../support/kafka.ts";
import { waitFor } from "../../support/wait.ts";

// One cluster goes through all of these in order, under traffic that the last test judges.
describeWithKafka("three legacy brokers under Pontoon", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let bridge: BridgeProbe;
  let traffic: Traffic;

  const isBroker = (id) => id <= 3;
  const restarts = () => cluster.brokers.map((broker) => broker.restarts);
  const partitionsOf = async (topic) => (await cluster.admin.describeTopic(topic)).partitions;
  const outOfIsrs = (id) => async () =>
    (await partitionsOf(traffic.topic)).every(({ isr, leader }) => leader > 0 && !isr.includes(id));

  before(async () => {
    const properties = { "default.replication.factor": "3", "num.partitions": "4" };
    const layout = { chroot: "/kafka", racks: ["a", "b", "c"], secondListener: "INTERNAL" };
    cluster = await kafka.cluster({ ...layout, properties });
    [traffic, controllers] = await Promise.all([kafka.traffic(cluster), kafka.controllers(cluster)]);
    bridge = await BridgeProbe.open(cluster, controllers);
  });
  after(() => bridge?.close());

  it("only reads until it is told to start", async () => {
    const status = await bridge.until("the brokers", ({ brokers }) => brokers.length === 3);
    assert.equal(status.phase, "zookeeper");
    assert.ok(isBroker((await bridge.json("/controller")).brokerid));
    assert.equal(await bridge.json("/pontoon"), undefined);
    assert.equal((await controllers.run("migrate", "verify")).exitCode, 3);
  });

  it("takes over with no restart, and leaves no scratch topic", async () => {
    const status = await controllers.json("migrate", "start", "--yes");
    assert.equal(status.phase, "bridged");
    assert.deepEqual(
      status.brokers.map(({ id, kind, alive }) => [id, kind, alive]),
      [1, 2, 3].map((id) => [id, "legacy", true]),
    );
    assert.equal((await bridge.json("/controller")).brokerid, status.activeController);
    assert.equal((await bridge.zookeeper.get("/controller")).ephemeral, true);
    assert.deepEqual(await cluster.admin.listTopics(), ["__consumer_offsets", traffic.topic]);
    assert.deepEqual(restarts(), [0, 0, 0]);
    await bridge.storesAgree();
  });

  it("refuses to finalize while legacy brokers run, even by force", async () => {
    const { exitCode, stderr } = await controllers.run("migrate", "finalize", "--force", "--yes");
    assert.equal(exitCode, 3);
    assert.match(stderr, /still count as legacy: 1, 2, 3/);
  });

  it("creates, grows and deletes a topic through the gateway, with ZooKeeper ahead of each reply", async () => {
    await cluster.admin.createTopic("orders", { partitions: 2, configs: { "cleanup.policy": "compact" } });
    assert.deepEqual((await bridge.json("/config/topics/orders")).config, { "cleanup.policy": "compact" });
    assert.equal((await cluster.admin.describeConfigs({ topic: "orders" }))["cleanup.policy"].value, "compact");
    await assert.rejects(cluster.admin.createTopic("orders"), { name: "TopicExistsException" });

    await cluster.admin.addPartitions("orders", 5);
    assert.equal(Object.keys((await bridge.json("/brokers/topics/orders")).partitions).length, 5);
    assert.ok(isBroker((await bridge.json("/brokers/topics/orders/partitions/4/state")).leader));

    await cluster.admin.deleteTopic("orders");
    await waitFor("the znodes to go", async () => !(await bridge.json("/brokers/topics/orders")));
    assert.equal(await bridge.zookeeper.get("/admin/delete_topics/orders"), undefined);
    const held = Object.values(await cluster.admin.describeLogDirs(1)).flat();
    assert.ok(!held.some((partition) => partition.startsWith("orders-")), String(held));
  });

  it("moves an auto-created topic's replicas off the gateway", async () => {
    await cluster.admin.send("made-by-a-producer", "hello");
    const partitions = await partitionsOf("made-by-a-producer");
    assert.deepEqual(
      partitions.map(({ replicas }) => replicas.toSorted()),
      Array(4).fill([1, 2, 3]),
    );
    assert.ok((await bridge.status()).directWrites > 0);
    await bridge.storesAgree();
  });

  it("answers what clients send to every broker", async () => {
    const { controller, brokers } = await cluster.admin.describeCluster();
    assert.ok(brokers.some(({ id, rack }) => id === controller && rack !== null));
    assert.equal((await cluster.admin.listGroups()).length, 1);
    assert.deepEqual(Object.values(await cluster.admin.describeLogDirs(controller)), [[]]);
    assert.deepEqual(await cluster.admin.describeConfigs({ broker: controller }), {});
  });

  it("moves leaders off a broker that shuts down cleanly, and takes it back", async () => {
    await cluster.broker(2).stop();
    assert.match(cluster.broker(2).process.log(), /Controlled shutdown request returned successfully/);
    await waitFor("broker 2 to leave the ISRs", outOfIsrs(2));
    const { stderr } = await controllers.run("migrate", "finalize", "--yes");
    assert.match(stderr, /legacy: 1, 2 \(down\), 3/);

    await cluster.broker(2).start();
    await cluster.admin.waitForFullIsrs();
    const outcomes = await cluster.admin.electLeaders("PREFERRED");
    assert.deepEqual([...new Set(Object.values(outcomes))], [null]);
    await waitFor("the preferred leaders", async () =>
      (await partitionsOf(traffic.topic)).every(({ leader, replicas }) => leader === replicas[0]),
    );
    await bridge.storesAgree();
  });

  it("relays only to brokers that know the topics, while one restarts", async () => {
    const { controller, brokers } = await cluster.admin.describeCluster();
    const clients = Array.from({ length: 20 }, () => tcpDial("test")(brokers.find(({ id }) => id === controller)));
    const listTopics = (client) => client.call(Metadata, { topics: null, allowAutoTopicCreation: false });
    const askAll = async () => {
      for (const { topics } of await Promise.all(clients.map(listTopics))) assert.notEqual(topics.length, 0);
    };
    try {
      await askAll();
      await cluster.broker(2).stop();
      await bridge.until("broker 2 to be down", (status) => !status.brokers[1].alive);
      await askAll();
      await cluster.broker(2).start();
      await askAll();
    } finally {
      for (const client of clients) client.close();
    }
    await cluster.admin.waitForFullIsrs();
  });

  it("routes around a killed broker, and finishes a deletion when it returns", async () => {
    await cluster.admin.createTopic("doomed");
    await cluster.broker(3).kill();
    await waitFor("broker 3 to leave the ISRs", outOfIsrs(3), 30_000);
    await cluster.admin.deleteTopic("doomed");
    await assert.rejects(cluster.admin.createTopic("doomed"), /marked for deletion.* 3/);
    assert.ok(await bridge.zookeeper.get("/admin/delete_topics/doomed"));
    assert.match((await bridge.status()).activity, /deletion of doomed waits for broker\(s\) 3/);

    await cluster.broker(3).start();
    await waitFor("the deletion to end", async () => !(await bridge.json("/brokers/topics/doomed")));
    await cluster.admin.createTopic("doomed");
    await cluster.admin.waitForFullIsrs();
    await bridge.storesAgree();
  });

  for (const how of ["kill", "stop"]) {
    it(`keeps the claim when the active controller is made to ${how}`, async () => {
      const old = await bridge.active();
      const epoch = await bridge.json("/controller_epoch");
      await old[how]();
      await bridge.controllerIs("another controller", (id) => id !== old.id);
      await cluster.admin.createTopic(`after-${how}`);
      await cluster.admin.send(`after-${how}`, "hello");
      assert.equal((await bridge.json("/controller")).brokerid, (await bridge.active()).id);
      assert.equal(await bridge.json("/controller_epoch"), epoch + 1);
      await old.start();
      await bridge.storesAgree();
    });
  }

  it("rolls back with no restart, and a second start keeps what Kafka did meanwhile", async () => {
    const before = restarts();
    assert.equal((await controllers.json("migrate", "rollback", "--yes")).phase, "zookeeper");
    await bridge.controllerIs("a broker", isBroker);
    assert.equal(await bridge.json("/pontoon"), undefined);
    await cluster.admin.createTopic("made-by-kafka");
    assert.ok(
      Object.values((await bridge.json("/brokers/topics/made-by-kafka")).partitions)
        .flat()
        .every(isBroker),
    );
    await cluster.admin.deleteTopic("after-kill");
    assert.deepEqual(restarts(), before);

    // Kafka's controller can shrink and grow these ISRs only if each znode's version is its partition's epoch.
    await cluster.broker(1).restart();
    await cluster.admin.waitForFullIsrs();

    await bridge.start();
    await bridge.storesAgree();
    const topics = await cluster.admin.listTopics();
    assert.ok(topics.includes("made-by-kafka") && topics.includes("after-stop") && !topics.includes("after-kill"));
  });

  it("lets Kafka take over by itself when every controller dies, and stands down on return", async () => {
    await controllers.kill();
    await bridge.controllerIs("a broker", isBroker);
    await waitFor(
      "the gateway to leave the list",
      async () => (await cluster.admin.describeCluster()).brokers.length === 3,
    );
    await cluster.admin.createTopic("made-while-dead");
    await cluster.admin.send("made-while-dead", "hello");

    await controllers.start();
    const { notice } = await bridge.until("Pontoon to stand down", ({ phase }) => phase === "zookeeper");
    assert.match(notice, /Kafka elected its own controller/);
    assert.ok(isBroker((await bridge.json("/controller")).brokerid));
  });

  it("takes over again from empty controllers, and stands down when /controller is deleted", async () => {
    await controllers.kill();
    await bridge.close();
    controllers = await kafka.controllers(cluster, { count: 1 });
    bridge = await BridgeProbe.open(cluster, controllers);
    await bridge.start();
    assert.equal((await bridge.verify()).topicsCompared, (await cluster.admin.listTopics()).length);

    await bridge.remove("/controller");
    await bridge.until("Pontoon to stand down", ({ phase }) => phase === "zookeeper");
    await bridge.controllerIs("a broker", isBroker);
  });

  it("lost, duplicated and failed no record through all of that", async () => {
    const report = await traffic.finish();
    assert.ok(report.intact && report.acknowledged > 1000, JSON.stringify(report));
  });
});
