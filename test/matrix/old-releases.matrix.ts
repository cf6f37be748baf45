import assert from "node:assert/strict";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

// One cluster goes through all of these in order.
describeWithKafka(
  "Kafka 2.8.2 under Pontoon",
  (kafka) => {
    let cluster: KafkaCluster;
    let controllers: Controllers;
    let bridge: BridgeProbe;
    const registered = async () => (await bridge.zookeeper.children("/brokers/ids")).map(Number).sort((a, b) => a - b);

    before(async () => {
      cluster = await kafka.cluster({
        brokers: 2,
        release: "2.8.2",
        properties: { "default.replication.factor": "2" },
      });
      controllers = await kafka.controllers(cluster);
      bridge = await BridgeProbe.open(cluster, controllers);
      await bridge.start();
    });
    after(() => bridge?.close());

    it("lists only the active controller in /brokers/ids, where a broker finds it to shut down", async () => {
      const old = await bridge.active();
      assert.deepEqual(await registered(), [1, 2, old.id]);
      await old.kill();
      const { id } = await bridge.active();
      await waitFor("the entry to be replaced", async () => (await registered()).join() === `1,2,${id}`);

      await cluster.admin.send("auto-created", "hello");
      await cluster.broker(2).stop();
      assert.match(cluster.broker(2).process.log(), /Controlled shutdown succeeded/);
      await bridge.storesAgree();
    });

    it("offers no stock target, and serves nothing to a stock broker that is started anyway", async () => {
      const broker = cluster.broker(2);
      const legacyFile = broker.configFile;
      const configFile = cluster.workspace.path(broker.name, "next.properties");
      const swap = (to) =>
        controllers.run("migrate", "broker", "--config", legacyFile, "--to", to, "--out", configFile, "--yes");
      const { exitCode, stderr } = await swap("kafka");
      assert.equal(exitCode, 3);
      assert.match(stderr, /cannot replicate from Kafka 2\.8/);

      assert.equal((await swap("pontoon")).exitCode, 0);
      await broker.spawn({ release: "4.2.1", configFile });
      await (await bridge.active()).process.waitForLog(
        "the refusal",
        /cannot replicate from Kafka 2\.8.*refused a broker/,
      );
      await broker.kill();
      assert.doesNotMatch(broker.process.log(), /stray/);
      await broker.start({ release: "2.8.2", configFile: legacyFile });
      await cluster.admin.waitForFullIsrs();
    });

    it("takes its entry out before it hands back", async () => {
      await bridge.rollback();
      assert.deepEqual(await registered(), [1, 2]);
    });
  },
  { releases: ["2.8.2"] },
);
