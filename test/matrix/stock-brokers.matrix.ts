import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readProperties } from "../../src/base/properties.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

// One cluster goes through all of these in order.
describeWithKafka("stock brokers on the bridge", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let bridge: BridgeProbe;

  const claimIsEphemeral = async () => (await bridge.zookeeper.get("/controller")).ephemeral;
  const kinds = async () => (await bridge.status()).brokers.map(({ kind }) => kind);

  async function restartAs(id, to, release) {
    const broker = cluster.broker(id);
    await broker.stop();
    const configFile = await controllers.migrateBroker(broker, to);
    await broker.start({ release, configFile });
    await cluster.admin.waitForFullIsrs();
  }

  before(async () => {
    cluster = await kafka.cluster({ brokers: 2, properties: { "default.replication.factor": "2" } });
    const overrides = { "metadata.log.max.record.bytes.between.snapshots": "2000" };
    [controllers] = await Promise.all([
      kafka.controllers(cluster, { count: 1, overrides }),
      cluster.admin.createTopic("events", {
        assignment: [
          [1, 2],
          [2, 1],
        ],
      }),
    ]);
    bridge = await BridgeProbe.open(cluster, controllers);
    await cluster.admin.send("events", "first", 0);
    await bridge.start();
  });
  after(() => bridge?.close());

  it("makes the claim persistent for the first of them, and sets none of its data aside", async () => {
    await cluster.admin.createTopic("made-just-before");
    await restartAs(1, "kafka", "4.2.1");
    assert.deepEqual([await kinds(), await claimIsEphemeral()], [["stock", "legacy"], false]);
    assert.deepEqual(
      readdirSync(cluster.broker(1).dataDir).filter((name) => name.endsWith("-stray")),
      [],
    );
    assert.deepEqual(
      (await bridge.json("/pontoon")).upgradedBrokers.map(({ id }) => id),
      [1],
    );
  });

  it("frees a deleted topic's name once both kinds have let go of it", async () => {
    await cluster.admin.deleteTopic("made-just-before");
    await waitFor("the znodes to go", async () => !(await bridge.json("/brokers/topics/made-just-before")));
    await cluster.admin.createTopic("made-just-before");
    await cluster.admin.waitForFullIsrs();
  });

  it("takes over again if Kafka elects a controller while one of them runs", async () => {
    await bridge.remove("/controller");
    const { notice } = await bridge.until(
      "the second takeover",
      (status) => status.notice || status.phase !== "bridged",
    );
    await bridge.until("the bridge", ({ takenOver }) => takenOver);
    assert.match(notice, /Upgraded brokers still run/);
    await cluster.admin.waitForFullIsrs();
    await bridge.storesAgree();
    assert.equal((await cluster.admin.send("events", "second", 0)).offset, 1);
  });

  it("stops, and imports nothing, if the marker is gone while one of them runs", async () => {
    const marker = await bridge.json("/pontoon");
    await bridge.remove("/pontoon");
    const { phase, notice } = await bridge.until("the bridge to stop", (status) => /backup/.test(status.notice));
    assert.equal(phase, "bridged", notice);
    await bridge.write("/pontoon", marker);
  });

  it("holds a rollback until that broker is legacy again", async () => {
    const { exitCode, stderr } = await controllers.run("migrate", "rollback", "--yes", "--timeout", "1");
    assert.equal(exitCode, 4, stderr);
    assert.match((await bridge.status()).next, /Restart broker\(s\) 1 in ZooKeeper mode/);
    await restartAs(1, "zookeeper", "3.9.1");
    await bridge.until("the rollback", ({ phase }) => phase === "zookeeper");
    await bridge.controllerIs("a broker", (id) => id <= 2);
    assert.equal((await cluster.admin.send("events", "third", 0)).offset, 2);
  });

  it("goes across again, and serves admin requests that stock brokers forward", async () => {
    await bridge.start();
    assert.equal(await claimIsEphemeral(), true);
    await restartAs(1, "kafka", "4.2.1");
    await restartAs(2, "kafka", "3.9.1");
    assert.equal((await bridge.status()).phase, "upgraded");

    await cluster.admin.alterConfigs({ topic: "events" }, { "retention.ms": "123456789" });
    await cluster.admin.addPartitions("events", 3);
    await assert.rejects(cluster.admin.alterConfigs({ topic: "events" }, { nonsense: "1" }), {
      name: "InvalidConfigurationException",
    });
    assert.deepEqual((await bridge.json("/config/topics/events")).config, { "retention.ms": "123456789" });
    assert.deepEqual((await cluster.admin.describeQuorum()).observers.map(({ id }) => id).sort(), [1, 2]);
    await bridge.storesAgree();
  });

  it("writes a log and snapshots that Apache's tool decodes", async () => {
    const directory = join(readProperties(controllers.nodes[0].file).get("metadata.log.dir"), "__cluster_metadata-0");
    const names = readdirSync(directory).sort();
    const paths = [".log", ".checkpoint"].map((suffix) =>
      join(
        directory,
        names.findLast((name) => name.endsWith(suffix)),
      ),
    );
    await controllers.stop();
    const { stdout, stderr } = await runTool("3.9.1", "kafka.tools.DumpLogSegments", [
      "--cluster-metadata-decoder",
      "--files",
      paths.join(),
    ]);
    await controllers.start();
    for (const type of [
      "FEATURE_LEVEL",
      "REGISTER_BROKER",
      "PARTITION",
      "PARTITION_CHANGE",
      "CONFIG",
      "PRODUCER_IDS",
    ]) {
      assert.ok(stdout.includes(`"type":"${type}_RECORD"`), `${type} is in the dump`);
    }
    assert.match(stdout, /SnapshotFooter/);
    assert.doesNotMatch(stdout + stderr, /Error at|Exception|isvalid: false/);
  });

  it("finalizes without ZooKeeper only by force, and then runs without it", async () => {
    await bridge.until("the bridge", ({ canFinalize }) => canFinalize);
    await cluster.zookeeper.stop();
    await bridge.until("the loss to be noticed", ({ activity }) => activity.includes("Waiting for ZooKeeper"));
    const refused = await controllers.run("migrate", "finalize", "--yes");
    assert.equal(refused.exitCode, 3);
    assert.match(refused.stderr, /--force/);

    assert.equal((await controllers.json("migrate", "finalize", "--force", "--yes")).phase, "finalized");
    assert.equal((await controllers.run("migrate", "rollback", "--yes")).exitCode, 3);
    await controllers.nodes[0].restart({ "zookeeper.connect": "" });
    await cluster.admin.createTopic("free");
    assert.equal((await cluster.admin.send("events", "fourth", 0)).offset, 3);
  });
});
