import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { restartAsPontoon } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

const MOVES = "/admin/reassign_partitions";
const ELECTIONS = "/admin/preferred_replica_election";
const PATIENCE_MS = 60_000;
const OLDEST = "2.8.2";

describeWithKafka(
  "reassignment while bridged, among brokers of the oldest and the newest release",
  (kafka) => {
    let cluster: KafkaCluster;
    let controllers: Controllers;
    let bridge: BridgeProbe;

    const hasLog = (id, topic) => existsSync(join(cluster.broker(id).dataDir, `${topic}-0`));
    const gone = (path) => waitFor(`${path} to go`, async () => !(await bridge.json(path)), PATIENCE_MS);
    const request = (topic, replicas) => ({ topic, partition: 0, replicas });
    const placementOf = async (topic) => {
      const { partitions, adding_replicas, removing_replicas } = await bridge.json(`/brokers/topics/${topic}`);
      return [partitions[0], adding_replicas[0], removing_replicas[0]];
    };
    async function create(topic, replicas) {
      await cluster.admin.createTopic(topic, { assignment: [replicas] });
      await cluster.admin.waitForFullIsrs([topic]);
      await cluster.admin.send(topic, "first");
    }
    /** The record that was written before the move must have come along. */
    async function arrives(topic, replicas) {
      const isThere = async () => {
        const [partition] = (await cluster.admin.describeTopic(topic)).partitions;
        return String(partition.replicas) === String(replicas) && partition.isr.length === replicas.length;
      };
      await waitFor(`${topic} to be on ${replicas}`, isThere, PATIENCE_MS);
      assert.deepEqual(await placementOf(topic), [replicas, undefined, undefined]);
      assert.equal((await cluster.admin.send(topic, "second")).offset, 1);
    }
    const leaves = (id, topic) => waitFor(`broker ${id} to delete ${topic}`, () => !hasLog(id, topic), PATIENCE_MS);

    before(async function () {
      this.timeout(300_000);
      cluster = await kafka.cluster({ release: [LEGACY_VERSION, OLDEST, LEGACY_VERSION] });
      controllers = await kafka.controllers(cluster, { count: 1 });
      bridge = await BridgeProbe.open(cluster, controllers);
    });
    after(() => bridge?.close());

    it("finishes a move that Kafka's controller began, and one that sits in the request znode", async () => {
      await Promise.all([create("running", [1]), create("asked", [2]), create("left", [3, 1])]);
      await cluster.broker(3).stop();
      await bridge.write(MOVES, { version: 1, partitions: [request("running", [3])] });
      await waitFor("Kafka to begin", async () => (await placementOf("running"))[1]);
      // Kafka's controller reads the znode only when it is created.
      await bridge.write(MOVES, { version: 1, partitions: [request("asked", [3])] });
      await bridge.start([3]);
      await bridge.storesAgree();
      assert.deepEqual(await placementOf("running"), [[3, 1], [3], [1]]);
      assert.deepEqual((await bridge.json(MOVES)).partitions, [request("asked", [3])]);

      // Broker 3 is down, and the controller restarts, so only the log can remember that it must delete this.
      await cluster.admin.reassign("left", 0, [1]);
      await controllers.nodes[0].restart();
      await cluster.broker(3).start();
      await Promise.all([arrives("running", [3]), arrives("asked", [3]), arrives("left", [1]), gone(MOVES)]);
      await Promise.all([leaves(1, "running"), leaves(2, "asked"), leaves(3, "left")]);
    });

    it("moves a partition under traffic, through every broker, and loses nothing", async () => {
      const traffic = await kafka.traffic(cluster, { partitions: 1 });
      for (const replicas of [
        [1, 2],
        [2, 3],
        [3, 1],
      ]) {
        await cluster.admin.reassign(traffic.topic, 0, replicas);
        const isDone = async () => String((await placementOf(traffic.topic))[0]) === String(replicas);
        await waitFor(`the move to ${replicas}`, isDone, PATIENCE_MS);
        const mark = await traffic.mark();
        await waitFor("more records", async () => (await traffic.since(mark)).acknowledged > 20);
      }
      assert.ok((await traffic.finish()).intact);
      await leaves(2, traffic.topic);
      await bridge.storesAgree();
    });

    it("serves the old tools' znodes, and drops the entries that cannot be served", async () => {
      await create("old", [1]);
      const partitions = [request("old", [2, 1]), request("missing", [1]), request("left", [9])];
      await bridge.write(MOVES, { version: 1, partitions });
      await gone(MOVES);
      await arrives("old", [2, 1]);
      await bridge.write(ELECTIONS, { version: 1, partitions: [{ topic: "old", partition: 0 }] });
      await gone(ELECTIONS);
      assert.equal((await bridge.json("/brokers/topics/old/partitions/0/state")).leader, 2);
    });

    it("moves a partition onto a Pontoon broker and off it", async () => {
      await Promise.all([create("in", [2]), create("out", [1])]);
      await restartAsPontoon(cluster, controllers, 1);
      await Promise.all([cluster.admin.reassign("in", 0, [1]), cluster.admin.reassign("out", 0, [2])]);
      await Promise.all([arrives("in", [1]), arrives("out", [2]), leaves(2, "in"), leaves(1, "out")]);
      await bridge.storesAgree();
    });
  },
  { releases: [OLDEST] },
);

describeWithKafka("a throttled reassignment while bridged", (kafka) => {
  it("can be cancelled, and after a rollback Kafka's controller finishes another", async () => {
    const cluster = await kafka.cluster({ brokers: 2, properties: { "replica.fetch.max.bytes": "1000" } });
    const bridge = await BridgeProbe.open(cluster, await kafka.controllers(cluster, { count: 1 }));
    try {
      await bridge.start();
      const { admin } = cluster;
      const replicasOf = async (topic) => String((await admin.describeTopic(topic)).partitions[0].replicas);
      const throttle = (rate) => admin.alterConfigs({ broker: 2 }, { "follower.replication.throttled.rate": rate });
      await throttle("1");
      for (const topic of ["cancelled", "resumed"]) {
        await admin.createTopic(topic, { assignment: [[1]] });
        await admin.waitForFullIsrs([topic]);
        await admin.alterConfigs({ topic }, { "follower.replication.throttled.replicas": "0:2" });
        for (let count = 0; count < 5; count++) await admin.send(topic, "x".repeat(2_000));
      }
      const partitions = ["cancelled", "resumed"].map((topic) => ({ topic, partition: 0, replicas: [2] }));
      await bridge.write(MOVES, { version: 1, partitions });
      const copy = join(cluster.broker(2).dataDir, "cancelled-0");
      await waitFor("the copy to begin", () => existsSync(copy));

      await admin.reassign("cancelled", 0, null);
      await waitFor("the copy to be deleted", () => !existsSync(copy));
      await waitFor("the entry to go", async () => (await bridge.json(MOVES)).partitions.length === 1);
      await bridge.storesAgree();
      await bridge.rollback();
      await bridge.controllerIs("a broker", (id) => id <= 2);
      assert.equal(await replicasOf("resumed"), "2,1");

      await throttle(null);
      await waitFor("Kafka to finish the move", async () => (await replicasOf("resumed")) === "2", PATIENCE_MS);
      assert.deepEqual([await replicasOf("cancelled"), (await admin.send("resumed", "last")).offset], ["1", 5]);
    } finally {
      await bridge.close();
    }
  });
});
