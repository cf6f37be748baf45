import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import type { SwapTarget } from "../../migration/preflight/broker-guards.ts";
import { runPontoon } from "../../migration/rehearsal/pontoon-command.ts";
import { readProperties } from "../../src/base/properties.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";

// One cluster goes through all of these in order. Each write's offset shows that no earlier one was lost.
describeWithKafka("the way back", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let bridge: BridgeProbe;
  let written = 0;

  const pontoon = (...args: string[]) => runPontoon(cluster.workspace, args);
  const release = () => pontoon("migrate", "release", "--config", cluster.broker(1).configFile, "--yes", "--json");
  const write = async () => assert.equal((await cluster.admin.send("events", "more", 0)).offset, written++);

  async function prepare(id: number, to: SwapTarget) {
    const configFile = await controllers.migrateBroker(cluster.broker(id), to);
    return { configFile, ...(to === "pontoon" ? { pontoon: true } : { release: "3.9.1" }) };
  }

  async function swap(id: number, to: SwapTarget) {
    await cluster.broker(id).stop();
    await cluster.broker(id).start(await prepare(id, to));
    await cluster.admin.waitForFullIsrs();
  }

  async function useEmptyControllers() {
    await controllers?.kill();
    await bridge?.close();
    controllers = await kafka.controllers(cluster, { count: 1 });
    bridge = await BridgeProbe.open(cluster, controllers);
  }

  before(async () => {
    cluster = await kafka.cluster({ brokers: 2, chroot: "/kafka", properties: { "default.replication.factor": "2" } });
    await Promise.all([useEmptyControllers(), cluster.admin.createTopic("events", { assignment: [[1, 2]] })]);
    await write();
  });
  after(() => bridge?.close());

  it("is open during the import, and is nothing to do before it", async () => {
    await bridge.rollback();
    await bridge.begin();
    await bridge.rollback();
    await bridge.controllerIs("a broker", (id) => id <= 2);
    await write();
  });

  it("tells, in status, a broker that is down from one with the wrong cluster id, which is logged once", async () => {
    await bridge.start();
    const broker = cluster.broker(1);
    const legacy = { release: "3.9.1", configFile: broker.configFile };
    await broker.stop();
    await bridge.until("a broker that is down", ({ brokers }) =>
      /not registered in ZooKeeper. Start it/.test(brokers[0].problem),
    );

    const foreignId = "MkU3OEVBNTcwNTJENDM2Qg";
    cluster.workspace.write("foreign/meta.properties", `version=1\nnode.id=1\ncluster.id=${foreignId}\n`);
    const text = `${readFileSync((await prepare(1, "kafka")).configFile, "latin1")}log.dirs=${cluster.workspace.path("foreign")}\n`;
    await broker.spawn({ configFile: cluster.workspace.write("foreign.properties", text) });
    await broker.process.waitForLog("several refusals", /(INCONSISTENT_CLUSTER_ID.*){5}/s);
    await broker.kill();
    const bothIds = new RegExp(
      `refused. .*meta.properties names cluster ${foreignId}, but the controllers run ${controllers.clusterId}`,
    );
    assert.match((await bridge.status()).brokers[0].problem, bothIds);
    assert.equal(controllers.nodes[0].process.log().match(/has another cluster id/g).length, 1);

    await broker.start(legacy);
    await cluster.admin.waitForFullIsrs();
    assert.equal((await bridge.status()).brokers[0].problem, "");
  });

  it("starts the legacy release on a disk that was replaced while the broker was upgraded", async () => {
    await bridge.start();
    await swap(1, "pontoon");
    await cluster.broker(1).stop();
    rmSync(cluster.broker(1).dataDir, { recursive: true });
    await cluster.broker(1).start();
    await cluster.admin.waitForFullIsrs();
    await swap(1, "zookeeper");
    assert.equal(readProperties(`${cluster.broker(1).dataDir}/meta.properties`).get("version"), "0");
    await write();
  });

  it("keeps a rollback going through a restart of the controller, and through the loss of the claim", async () => {
    await swap(1, "pontoon");
    const { exitCode, stderr } = await controllers.run("migrate", "rollback", "--yes", "--timeout", "1");
    assert.equal(exitCode, 4);
    assert.match(stderr, /Brokers still to swap back: 1\./);
    await controllers.kill();
    await bridge.remove("/controller");
    await bridge.controllerIs("a broker", (id) => id === 2);
    await controllers.start();
    await bridge.until("a second import", ({ phase, notice }) => phase === "rolling-back" && /over again/.test(notice));
    await cluster.admin.waitForFullIsrs();
    await swap(1, "zookeeper");
    assert.equal((await controllers.json("migrate", "rollback")).phase, "zookeeper");
    await write();
  });

  it("is refused by `release` while an upgraded broker runs, though every controller is dead", async () => {
    await bridge.start();
    await swap(1, "pontoon");
    await cluster.admin.createTopic("first-attempt");
    await write();
    await controllers.kill();
    const { exitCode, stderr } = await release();
    assert.equal(exitCode, 3);
    assert.match(stderr, /upgraded broker\(s\) 1 still run/);
  });

  it("is taken by `release` once that broker has stopped, which is swapped back without a controller", async () => {
    await cluster.broker(1).kill();
    const { exitCode, stdout, stderr } = await release();
    assert.equal(exitCode, 0, stderr);
    assert.deepEqual(JSON.parse(stdout), {
      clusterId: controllers.clusterId,
      released: true,
      controller: 2,
      swapBack: [1],
    });
    await swap(1, "zookeeper");
    await cluster.admin.createTopic("made-by-kafka");
    await write();
  });

  it("leaves the old controllers standing down when they return", async () => {
    await controllers.start();
    const { notice } = await bridge.until("Pontoon to stand down", ({ phase }) => phase === "zookeeper");
    assert.match(notice, /stood down/);
    assert.ok((await bridge.json("/controller")).brokerid <= 2);
  });

  it("keeps every topic in a second attempt by empty controllers, and never applies the first one's log", async () => {
    assert.ok(readdirSync(cluster.broker(1).dataDir).includes("__cluster_metadata-0"));
    await useEmptyControllers();
    await bridge.start();
    await swap(1, "pontoon");
    await swap(2, "pontoon");
    assert.deepEqual(await cluster.admin.listTopics(), ["events", "first-attempt", "made-by-kafka"]);
    await bridge.storesAgree();
    await write();
  });

  it("stays open through restarts of the controller: only the command finalizes", async () => {
    for (const how of ["stop", "kill"]) {
      await controllers[how]();
      await controllers.start();
      const { phase, canRollBack } = await bridge.until("the bridge", ({ canFinalize }) => canFinalize);
      assert.deepEqual([phase, canRollBack], ["upgraded", true]);
    }
  });

  it("stays open while a swap has changed a default, which `verify` names, until the file is mended", async () => {
    const broker = cluster.broker(1);
    const { configFile } = broker;
    const edited = `${readFileSync(configFile, "latin1")}min.insync.replicas=2\nlog.retention.ms=${168 * 3_600_000}\n`;
    await broker.restart({ configFile: cluster.workspace.write("edited.properties", edited) });
    await controllers.nodes[0].restart({ "default.replication.factor": "1" });
    await bridge.until("the bridge", ({ canFinalize }) => canFinalize);
    const [verified, refused] = await Promise.all([bridge.verify(), controllers.run("migrate", "finalize", "--yes")]);
    assert.deepEqual(
      verified.differences.map(({ inLog, node }) => [node.id, inLog, node.says]),
      [
        [
          3000,
          "the default default.replication.factor=2 in ZooKeeper mode",
          "the default default.replication.factor=1",
        ],
        [1, "the default min.insync.replicas=1 in ZooKeeper mode", "the default min.insync.replicas=2"],
      ],
    );
    assert.equal(refused.exitCode, 3);
    await broker.restart({ configFile });
    await cluster.admin.waitForFullIsrs();
  });

  it("stays open if finalize cannot save the tree", async () => {
    await controllers.nodes[0].restart({ "pontoon.zookeeper.backup.dir": cluster.workspace.path("no-such-folder") });
    await bridge.until("the bridge", ({ canFinalize }) => canFinalize);
    const { exitCode, stderr } = await controllers.run("migrate", "finalize", "--yes");
    assert.equal(exitCode, 1);
    assert.match(stderr, /Cannot save ZooKeeper's tree to .*no-such-folder/);
    assert.equal((await bridge.status()).phase, "upgraded");
    await controllers.nodes[0].restart();
    await bridge.until("the bridge", ({ canFinalize }) => canFinalize);
  });

  it("is closed by finalize, whose saved tree the legacy release can run on", async () => {
    const { backup } = await controllers.json("migrate", "finalize", "--yes");
    assert.equal(statSync(backup.file).mode & 0o777, 0o600);
    assert.deepEqual((await controllers.json("migrate", "finalize")).backup, backup);
    await Promise.all(cluster.brokers.map((broker) => broker.kill()));
    await controllers.kill();
    assert.match((await release()).stderr, /is finalized/);
    await assert.rejects(prepare(1, "zookeeper"), /is finalized/);

    const restored = `${cluster.zookeeper.address}/restored`;
    assert.equal(
      (await pontoon("migrate", "restore", "--from", backup.file, "--zookeeper", restored, "--yes")).exitCode,
      0,
    );
    const startOnRestored = (broker) => {
      const text = readFileSync(cluster.workspace.path(broker.name, "server.properties"), "latin1");
      const configFile = cluster.workspace.write(
        `${broker.name}/restored.properties`,
        `${text}zookeeper.connect=${restored}\n`,
      );
      return broker.start({ release: "3.9.1", configFile });
    };
    await Promise.all(cluster.brokers.map(startOnRestored));
    await cluster.admin.waitForFullIsrs();
    await write();
  });
});
