import assert from "node:assert/strict";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Directory } from "../../src/metadata/directories.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { write } from "./writes.ts";

for (const metadataLevel of [8, 21]) {
  describe(`a broker with two log directories, at metadata.version ${metadataLevel}`, () => {
    let cluster: PontoonCluster;
    let second: string;
    /** Partitions of `orders` on each directory. */
    let spared: number;
    let struck: number;

    beforeEach(async () => {
      const controllerProperties = { "metadata.log.max.record.bytes.between.snapshots": "1" };
      cluster = await PontoonCluster.start({ brokers: 0, metadataLevel, controllerProperties });
      second = cluster.workspace.path("second");
      await (await cluster.addBroker({ "log.dirs": `${cluster.workspace.path("first")},${second}` })).start();
      await (await cluster.addBroker()).start();
      await cluster.createTopic("orders", { assignment: Array(2).fill([1, 2]) });
      await cluster.createTopic("unwritten", { assignment: Array(2).fill([1]) });
      for (const index of [0, 1]) await write(cluster.client(1), "orders", index);
      struck = existsSync(join(second, "orders-0")) ? 0 : 1;
      spared = 1 - struck;
      assert.ok(existsSync(join(second, `orders-${struck}`)) && !existsSync(join(second, `orders-${spared}`)));
    });
    afterEach(() => cluster.close());

    const breakDisk = () => {
      renameSync(second, `${second}.away`);
      writeFileSync(second, "");
    };
    const mendDisk = () => {
      rmSync(second);
      renameSync(`${second}.away`, second);
    };

    it("loses only the leaderships on one that fails, and is back in sync once it is mended", async () => {
      breakDisk();
      for (const index of [0, 1]) await write(cluster.client(1), "unwritten", index);
      await waitFor("the leadership to move", async () => (await write(cluster.client(2), "orders", struck)) === 1);
      assert.equal(await write(cluster.client(1), "orders", spared), 1);

      // A new controller and a new broker learn of it from a snapshot.
      await cluster.controllers[0].restart();
      await (await cluster.addBroker()).start();
      const { topics } = await cluster.client(3).call(Metadata, { topics: [{ name: "orders" }] });
      assert.deepEqual(topics[0].partitions[struck].offlineReplicas, [1]);
      assert.deepEqual(topics[0].partitions[spared].offlineReplicas, []);

      await cluster.broker(1).stop();
      mendDisk();
      await cluster.broker(1).start();
      await waitFor("a full ISR", () => cluster.partition("orders", struck).isr.length === 2);
    });

    it("starts without one, leaves offline what may be on it, and still takes new topics", async () => {
      await cluster.broker(2).stop();
      await cluster.broker(1).stop();
      breakDisk();
      await cluster.broker(1).start();
      assert.equal(cluster.partition("orders", struck).leader, -1);
      assert.equal(await write(cluster.client(1), "orders", spared), 1);
      await cluster.createTopic("new", { assignment: [[1]] });
      assert.equal(await write(cluster.client(1), "new"), 0);

      await cluster.broker(1).stop();
      mendDisk();
      await cluster.broker(1).start();
      await waitFor("its record", async () => (await write(cluster.client(1), "orders", struck)) === 1);
    });

    it("logs where a replica is only if the log has directory ids, and the replica has records", async () => {
      await cluster.broker(1).restart();
      const logged = (topic: string) => [0, 1].map((index) => cluster.partition(topic, index).directories[0]);
      const undecided = Array(2).fill(metadataLevel === 8 ? Directory.MIGRATING : Directory.UNASSIGNED);
      assert.deepEqual(logged("unwritten"), undecided);
      if (metadataLevel === 8) assert.deepEqual(logged("orders"), undecided);
      else
        assert.deepEqual([logged("orders")[spared], logged("orders")[struck]], cluster.image().brokers.get(1)?.logDirs);
    });
  });
}
