import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { ElectionType, ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { write } from "./writes.ts";

for (const metadataLevel of [8, 21]) {
  describe(`the last in-sync broker, back on an empty disk, at metadata.version ${metadataLevel}`, () => {
    let cluster: PontoonCluster;
    let disk: string;
    const leaders = () => [0, 1].map((index) => cluster.partition("orders", index).leader);

    beforeEach(async () => {
      cluster = await PontoonCluster.start({ brokers: 2, metadataLevel });
      disk = cluster.broker(2).dataDir;
      // The second partition is never written, and so is on no disk.
      await cluster.createTopic("orders", { assignment: Array(2).fill([2, 1]) });
      assert.equal(await write(cluster.client(2), "orders"), 0);
      for (const id of [1, 2]) await cluster.broker(id).stop();
      renameSync(disk, `${disk}.away`);
      for (const id of [2, 1]) await cluster.broker(id).start();
      assert.deepEqual(leaders(), [-1, -1]);
    });
    afterEach(() => cluster.close());

    it("says why it does not lead, however often it starts, and leads once the disk is back", async () => {
      assert.ok(cluster.broker(2).lines.some(({ msg }) => /stay offline/.test(msg)));
      await cluster.broker(2).restart();
      assert.deepEqual(leaders(), [-1, -1]);

      await cluster.broker(2).stop();
      rmSync(disk, { recursive: true });
      renameSync(`${disk}.away`, disk);
      await cluster.broker(2).start();
      await waitFor("both to be led", () => leaders().join() === "2,2");
      await waitFor("the next offset", async () => (await write(cluster.client(2), "orders")) === 1);
    });

    it("is passed over by an unclean election, catches up, and then does not trust the old disk", async () => {
      await cluster.client(1).call(ElectLeaders, { electionType: ElectionType.UNCLEAN, topicPartitions: null });
      assert.deepEqual(leaders(), [1, 1]);
      await waitFor("a full ISR", () => cluster.partition("orders", 0).isr.length === 2);
      assert.equal(await write(cluster.client(1), "orders"), 1);

      for (const id of [1, 2]) await cluster.broker(id).stop();
      rmSync(disk, { recursive: true });
      renameSync(`${disk}.away`, disk);
      await cluster.broker(2).start();
      await cluster.broker(2).restart();
      assert.equal(leaders()[0], -1);
    });
  });
}
