import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { logFolderIn } from "../../src/raft/metadata-log.ts";
import { write } from "../node/writes.ts";
import { runCli } from "../support/cli.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("recovery beside Apache Kafka", (kafka) => {
  let cluster: PontoonCluster;
  afterEach(() => cluster?.close());

  it("restores the only controller from a running stock broker's copy, which then follows it", async () => {
    cluster = await PontoonCluster.start({ workspace: kafka.workspace });
    const [controller] = cluster.controllers;
    const stock = await cluster.addStockBroker();
    await cluster.createTopic("orders", { assignment: [[stock.id, 1]] });
    await waitFor("a write", async () => (await write(cluster.client(stock.id), "orders")) === 0);
    await controller.stop();
    rmSync(controller.dataDir, { recursive: true });

    const backup = kafka.workspace.path("backup");
    const saved = await runCli(["quorum", "backup", "--config", stock.configFile, "--out", backup]);
    assert.equal(saved.code, 0, saved.stderr);
    const segment = readdirSync(logFolderIn(backup)).find((name) => name.endsWith(".log"));
    const dump = ["--cluster-metadata-decoder", "--files", join(logFolderIn(backup), segment)];
    assert.match((await runTool(STOCK_VERSION, "kafka.tools.DumpLogSegments", dump)).stdout, /"orders"/);
    const restored = await runCli(["quorum", "restore", "--config", controller.configFile, "--from", backup, "--yes"]);
    assert.equal(restored.code, 0, restored.stderr);
    await controller.start();

    await cluster.createTopic("after", { replicationFactor: 2 });
    assert.equal(await write(cluster.client(stock.id), "orders"), 1);
    assert.deepEqual(cluster.partition("orders", 0).isr.toSorted(), [1, stock.id]);
  });
});

describe("`quorum status`", () => {
  let cluster: PontoonCluster;
  afterEach(() => cluster?.close());

  it("marks a follower that has stopped fetching as silent, and no other node", async () => {
    cluster = await PontoonCluster.start({ controllers: 3 });
    const leader = cluster.activeController();
    const follower = cluster.controllers.find((node) => node !== leader);
    const silentIds = async () => {
      const { code, stdout, stderr } = await runCli([
        "quorum",
        "status",
        "--control",
        `${leader.host}:${leader.port + 1}`,
      ]);
      assert.equal(code, 0, stderr);
      return [...stdout.matchAll(/^(\d+) .* silent$/gm)].map(([, id]) => id).join();
    };
    await waitFor("every node to fetch", async () => (await silentIds()) === "");
    await follower.stop();
    await waitFor("it alone to be marked", async () => (await silentIds()) === String(follower.id));
    await follower.start();
    await waitFor("the mark to go", async () => (await silentIds()) === "");
  });
});
