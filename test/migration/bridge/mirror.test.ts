import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { FaultProxy } from "../../../migration/rehearsal/faults/proxy.ts";
import { parseAddress, parseListener } from "../../../src/base/address.ts";
import { readProperties } from "../../../src/base/properties.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/alter-configs.ts";
import { CreatePartitions } from "../../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { BridgeProbe } from "../../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../../support/kafka.ts";
import { waitFor } from "../../support/wait.ts";

describeWithKafka("the mirror", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let bridge: BridgeProbe;
  /** Each controller reaches ZooKeeper through its own. */
  const proxies = new Map<number, FaultProxy>();

  const startController = (node, overrides = {}) =>
    node.start({ "zookeeper.connect": proxies.get(node.id).hostPort, ...overrides });
  const configOf = async (entity) => (await bridge.json(`/config/${entity}`)).config;
  const liveConfig = async (topic, key) => (await cluster.admin.describeConfigs({ topic }))[key].value;
  const topicZnode = (partitions, id) => ({ version: 3, topic_id: id, partitions });

  /** On the active controller's own listener, where stock brokers send their requests. */
  async function call(api, request) {
    const { file } = await bridge.active();
    const client = tcpDial("test")(parseListener(readProperties(file).get("listeners")));
    return client.call(api, request).finally(() => client.close());
  }
  const create = async (name, numPartitions = 1) =>
    (await call(CreateTopics, { topics: [{ name, numPartitions, replicationFactor: 1 }] })).topics[0].errorCode;
  const alter = async (resourceType, resourceName, name, value) => {
    const resources = [{ resourceType, resourceName, configs: [{ name, value }] }];
    return (await call(IncrementalAlterConfigs, { resources })).responses[0].errorCode;
  };

  before(async () => {
    cluster = await kafka.cluster({ brokers: 1 });
    controllers = await kafka.configureControllers(cluster);
    for (const { id } of controllers.nodes) {
      proxies.set(id, await FaultProxy.start({ host: "127.0.0.1", port: cluster.zookeeper.port }));
    }
    await Promise.all([
      ...controllers.nodes.map((node) => startController(node)),
      cluster.admin.createTopic("events", { configs: { "message.format.version": "3.0", "retention.ms": "1000000" } }),
    ]);
    bridge = await BridgeProbe.open(cluster, controllers);
  });
  after(async () => {
    await bridge?.close();
    await Promise.all([...proxies.values()].map((proxy) => proxy.close()));
  });

  it("makes no change before the takeover", async () => {
    assert.equal(await create("too-early"), ErrorCode.NOT_CONTROLLER);
  });

  it("hands back by itself, saying why, when brokers cannot reach the gateway", async () => {
    const nowhere = `PLAINTEXT://127.0.0.1:${await kafka.workspace.ports.take()}`;
    const overrides = { "pontoon.gateway.advertised.listeners": nowhere, "pontoon.handshake.timeout.ms": "1500" };
    await controllers.kill();
    await Promise.all(controllers.nodes.map((node) => startController(node, overrides)));
    const { exitCode, stderr } = await controllers.run("migrate", "start", "--yes");
    assert.equal(exitCode, 1);
    assert.match(stderr, /handshake failed: broker 1 has not .*can reach each other/);
    await bridge.controllerIs("the broker", (id) => id === 1);
    await controllers.kill();
    await Promise.all(controllers.nodes.map((node) => startController(node)));
  });

  it("imports default configs, and partitions that never started, beside a broker that left long ago", async () => {
    await cluster.admin.alterConfigs({ broker: "default" }, { "log.cleaner.threads": "2" });
    await bridge.write("/brokers/topics/stranded", topicZnode({ 0: [7] }, "c3RyYW5kZWQtdG9waWMtMQ"));
    const refused = await controllers.run("migrate", "start", "--yes");
    assert.equal(refused.exitCode, 3);

    const { brokers, targets, closedTargets } = await bridge.start([7]);
    assert.deepEqual(
      brokers.map(({ id, alive }) => [id, alive]),
      [
        [1, true],
        [7, false],
      ],
    );
    assert.deepEqual(targets, ["pontoon"]);
    assert.match(closedTargets[0], /release is unknown/);
    assert.equal(await bridge.zookeeper.get("/brokers/topics/stranded/partitions/0/state"), undefined);
    await bridge.storesAgree();
  });

  it("gives a broker that is not registered nothing of the log", async () => {
    const { voters } = await bridge.status();
    const fetch = (currentLeaderEpoch) => {
      const partitions = [
        { partition: 0, currentLeaderEpoch, fetchOffset: 0n, lastFetchedEpoch: 0, partitionMaxBytes: 1e6 },
      ];
      const topics = [{ topicId: "AAAAAAAAAAAAAAAAAAAAAQ", partitions }];
      return call(Fetch, { replicaState: { replicaId: 1 }, topics }).then(
        ({ responses }) => responses[0].partitions[0],
      );
    };
    const { leaderId, leaderEpoch } = (await fetch(0)).currentLeader;
    assert.ok(voters.includes(`${leaderId}@`));
    const { errorCode, highWatermark, records, snapshotId } = await fetch(leaderEpoch);
    assert.deepEqual([errorCode, highWatermark, records?.length ?? 0, snapshotId.endOffset], [0, -1n, 0, -1n]);
  });

  it("adopts configs that a legacy broker writes, and announces those that it writes itself", async () => {
    const { directWrites } = await bridge.status();
    await cluster.admin.alterConfigs({ topic: "events" }, { "retention.bytes": "5000" });
    await cluster.admin.alterConfigs({ broker: 1 }, { "log.cleaner.threads": "1" });
    await bridge.until("both to be adopted", (status) => status.directWrites === directWrites + 2);

    assert.equal(await alter(2, "events", "retention.ms", "2000000"), ErrorCode.NONE);
    assert.equal(await alter(4, "", "log.cleaner.backoff.ms", "9000"), ErrorCode.NONE);
    assert.deepEqual(await configOf("topics/events"), {
      "message.format.version": "3.0",
      "retention.ms": "2000000",
      "retention.bytes": "5000",
    });
    assert.deepEqual(await configOf("brokers/<default>"), {
      "log.cleaner.threads": "2",
      "log.cleaner.backoff.ms": "9000",
    });
    await waitFor("the broker to apply it", async () => (await liveConfig("events", "retention.ms")) === "2000000");
    await bridge.storesAgree();
  });

  it("merges its own change with one that nothing announced", async () => {
    await bridge.write("/config/topics/events", { version: 1, config: { "segment.ms": "99999" } });
    assert.equal(await alter(2, "events", "flush.ms", "7"), ErrorCode.NONE);
    assert.deepEqual(await configOf("topics/events"), { "segment.ms": "99999", "flush.ms": "7" });
    await bridge.storesAgree();
  });

  it("writes a value that the log has already over one that it has yet to adopt", async () => {
    await bridge.write("/config/topics/events", { version: 1, config: { "flush.ms": "8" } });
    assert.equal(await alter(2, "events", "flush.ms", "7"), ErrorCode.NONE);
    assert.deepEqual(await configOf("topics/events"), { "flush.ms": "7" });
  });

  it("leaves a value that stock brokers could not read out of the log", async () => {
    await bridge.write("/config/topics/events", { version: 1, config: { "flush.ms": "7".repeat(40_000) } });
    assert.match((await bridge.verify()).differences[0].inZooKeeper, /malformed: .*32767 bytes/);
    await bridge.write("/config/topics/events", { version: 1, config: { "flush.ms": "7" } });
    await bridge.storesAgree();
  });

  it("refuses a broker's password when it lacks the secret to encrypt it with", async () => {
    assert.equal(await alter(4, "1", "listener.name.a.ssl.key.password", "hunter2"), ErrorCode.POLICY_VIOLATION);
  });

  it("restores a config that the loser of a race to create the topic blanked", async () => {
    await cluster.admin.createTopic("raced", { configs: { "cleanup.policy": "compact" } });
    await bridge.write("/config/topics/raced", { version: 1, config: {} });
    await bridge.storesAgree();
    assert.deepEqual(await configOf("topics/raced"), { "cleanup.policy": "compact" });

    await cluster.admin.alterConfigs({ topic: "raced" }, { "cleanup.policy": null });
    await bridge.storesAgree();
    assert.deepEqual(await configOf("topics/raced"), {});
  });

  it("serves old tools: a topic without an id, added partitions, and a deletion marker", async () => {
    await bridge.write("/admin/delete_topics/by-hand");
    await waitFor("the void marker to go", async () => !(await bridge.zookeeper.get("/admin/delete_topics/by-hand")));
    await bridge.write("/brokers/topics/by-hand", { version: 1, partitions: { 0: [1] } });
    const { topic_id } = await waitFor("an id", async () => {
      const topic = await bridge.json("/brokers/topics/by-hand");
      return topic.topic_id && topic;
    });
    await bridge.write("/brokers/topics/by-hand", topicZnode({ 0: [1], 1: [1] }, topic_id));
    await bridge.storesAgree();
    assert.equal((await cluster.admin.send("by-hand", "hello", 1)).partition, 1);

    await bridge.write("/admin/delete_topics/by-hand");
    await waitFor("the deletion", async () => !(await bridge.zookeeper.get("/brokers/topics/by-hand")));
    assert.ok(!(await cluster.admin.listTopics()).includes("by-hand"));
  });

  it("splits a change that is too large for one multi", async () => {
    const throttled = Array.from({ length: 4_000 }, (_, index) => `${index}:1`).join();
    const many = Array.from({ length: 40 }, (_, index) => ({
      numPartitions: 1,
      replicationFactor: 1,
      name: `heavy-${index}`,
      configs: ["leader", "follower"].map((role) => ({
        name: `${role}.replication.throttled.replicas`,
        value: throttled,
      })),
    }));
    const epoch = await bridge.json("/controller_epoch");
    const response = await call(CreateTopics, { topics: many });
    assert.deepEqual([...new Set(response.topics.map(({ errorCode }) => errorCode))], [ErrorCode.NONE]);
    assert.equal((await configOf("topics/heavy-39"))["leader.replication.throttled.replicas"], throttled);
    assert.equal(await bridge.json("/controller_epoch"), epoch);
  });

  it("holds a reply while ZooKeeper is silent, and the next leader delivers the change", async () => {
    const leader = await bridge.active();
    assert.equal(await create("held"), ErrorCode.NONE);
    const listedCount = async () => {
      const client = tcpDial("test")(parseAddress(cluster.bootstrap));
      const request = { topics: [{ name: "held" }], allowAutoTopicCreation: false };
      return (await client.call(Metadata, request).finally(() => client.close())).topics[0].partitions.length;
    };
    await waitFor("the broker to list it", listedCount);
    await bridge.until("the mirror to rest", ({ mirrorLag }) => mirrorLag === 0);
    proxies.get(leader.id).stall("requests");
    const reply = call(CreatePartitions, { topics: [{ name: "held", count: 2, assignments: null }] }).then(
      () => "answered",
      () => "cut off",
    );
    await bridge.until("the change to commit", ({ mirrorLag }) => mirrorLag > 0);
    assert.equal(await listedCount(), 1);
    await leader.kill();
    assert.equal(await reply, "cut off");
    proxies.get(leader.id).reset();
    proxies.get(leader.id).heal();

    await waitFor("the partition to reach ZooKeeper", () => bridge.json("/brokers/topics/held/partitions/1/state"));
    await cluster.admin.send("held", "hello", 1);
    await startController(leader);
  });

  it("hands over to a controller that can reach ZooKeeper, before the dead man's switch fires", async () => {
    const leader = await bridge.active();
    const epoch = await bridge.json("/controller_epoch");
    proxies.get(leader.id).cut();
    await bridge.controllerIs("another controller", (id) => id !== leader.id);
    assert.equal(await bridge.json("/controller_epoch"), epoch + 1);
    assert.equal((await bridge.json("/controller")).brokerid, (await bridge.active()).id);
    proxies.get(leader.id).heal();
    await bridge.storesAgree();
  });

  it("jumps past a state znode that someone else has written, before a broker hears of the partition again", async () => {
    const path = "/brokers/topics/events/partitions/0/state";
    const state = await bridge.json(path);
    for (let count = 0; count < 5; count++) await bridge.write(path, { ...state, leader_epoch: 40 });
    assert.equal((await bridge.verify()).differences[0].path, path);

    await cluster.broker(1).restart();
    await bridge.storesAgree();
    assert.ok((await bridge.json(path)).leader_epoch > 40);
    await cluster.admin.send("events", "hello");
  });

  it("stops with an explanation when a topic's znode vanishes, and can still roll back", async () => {
    const topic = "/brokers/topics/raced";
    await bridge.remove(`${topic}/partitions/0/state`, `${topic}/partitions/0`, `${topic}/partitions`, topic);
    const { notice } = await bridge.until("the bridge to stop", (status) => status.notice);
    assert.match(notice, /\/brokers\/topics\/raced was removed/);
    await bridge.rollback();
    await bridge.controllerIs("the broker", (id) => id === 1);
  });

  it("gives up /controller when only the marker is removed", async () => {
    await bridge.start([7]);
    await bridge.remove("/pontoon");
    await bridge.controllerIs("the broker", (id) => id === 1);
    assert.match((await bridge.until("Pontoon to stand down", ({ phase }) => phase === "zookeeper")).notice, /marker/);
  });

  it("does nothing, and erases nothing, when the controllers come back on empty disks", async () => {
    await bridge.start([7]);
    await controllers.kill();
    const marker = await bridge.json("/pontoon");
    // The broker is held still, so that the dead man's switch leaves the marker live.
    cluster.broker(1).process.signal("SIGSTOP");
    for (const { file } of controllers.nodes) rmSync(readProperties(file).get("metadata.log.dir"), { recursive: true });
    await Promise.all(controllers.nodes.map((node) => startController(node)));
    const { phase, notice } = await bridge.until("the notice", (status) => status.notice);
    cluster.broker(1).process.signal("SIGCONT");
    assert.equal(phase, "zookeeper");
    assert.match(notice, /Another metadata log/);
    assert.deepEqual(await bridge.json("/pontoon"), marker);
  });
});
