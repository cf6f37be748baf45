import assert from "node:assert/strict";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { restartAsPontoon } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("a Pontoon broker that loses a directory while the cluster is bridged", (kafka) => {
  it("moves those leaderships to a legacy broker, and can go back", async () => {
    const [first, second] = ["first", "second"].map((name) => kafka.workspace.path(name));
    const cluster = await kafka.cluster({ brokers: 2, brokerProperties: { 1: { "log.dirs": first } } });
    const { admin } = cluster;
    const controllers = await kafka.controllers(cluster, { count: 1 });
    await controllers.json("migrate", "start", "--yes");
    const { restartAsLegacy } = await restartAsPontoon(cluster, controllers, 1, { "log.dirs": `${first},${second}` });
    const { brokers } = await controllers.json<MigrationStatus>("migrate", "status");
    assert.deepEqual(
      brokers.map(({ kind }) => kind),
      ["pontoon", "legacy"],
    );

    const assignment = [
      [1, 2],
      [1, 2],
      [2, 1],
      [2, 1],
    ];
    await admin.createTopic("orders", { assignment });
    const sendToAll = async () => {
      const offsets: number[] = [];
      for (const index of assignment.keys()) offsets.push((await admin.send("orders", "value", index)).offset);
      return offsets;
    };
    assert.deepEqual(await sendToAll(), [0, 0, 0, 0]);

    renameSync(second, `${second}.away`);
    writeFileSync(second, "");
    const isrs = async () => (await admin.describeTopic("orders")).partitions.map(({ isr }) => isr.toSorted().join());
    await waitFor("half of the ISRs to shrink", async () => (await isrs()).sort().join(" ") === "1,2 1,2 2 2", 30_000);
    assert.deepEqual(await sendToAll(), [1, 1, 1, 1]);
    await controllers.json("migrate", "verify");

    await cluster.broker(1).stop();
    rmSync(second);
    renameSync(`${second}.away`, second);
    await restartAsLegacy();
    await admin.waitForFullIsrs(["orders"]);
    assert.deepEqual(await sendToAll(), [2, 2, 2, 2]);
    await controllers.json("migrate", "verify");
  });
});
