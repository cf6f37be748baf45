import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { logBytes, write } from "../broker/replicas/wire.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("kafka-reassign-partitions with log_dirs", (kafka) => {
  let cluster: PontoonCluster;
  let disks: string[];

  before(async () => {
    disks = ["a", "b"].map((name) => kafka.workspace.path(name));
    const brokerProperties = { 1: { "log.dirs": disks.join() } };
    cluster = await PontoonCluster.start({ brokers: 2, brokerProperties, workspace: kafka.workspace });
  });
  after(() => cluster?.close());

  it("moves one replica to another disk and another to a broker's chosen disk, and then clears its throttles", async () => {
    await cluster.createTopic("t", { assignment: [[1], [2]] });
    for (const index of [0, 1]) await write(cluster.client(index + 1), "t", ["value"], { index });
    const [from, to] = existsSync(join(disks[0], "t-0")) ? disks : disks.toReversed();
    const before = [logBytes(from, "t"), logBytes(cluster.broker(2).dataDir, "t", 1)];

    const plan = kafka.workspace.path("plan.json");
    const partitions = [0, 1].map((partition) => ({ topic: "t", partition, replicas: [1], log_dirs: [to] }));
    writeFileSync(plan, JSON.stringify({ version: 1, partitions }));
    const reassign = async (flags: string) => {
      const args = ["--bootstrap-server", cluster.bootstrap, "--reassignment-json-file", plan, ...flags.split(" ")];
      const tool = "org.apache.kafka.tools.reassign.ReassignPartitionsCommand";
      const { exitCode, stdout, stderr } = await runTool(STOCK_VERSION, tool, args);
      assert.equal(exitCode, 0, stdout + stderr);
      return stdout;
    };
    await reassign("--execute --throttle 100000 --replica-alter-log-dirs-throttle 100000");
    await waitFor("both moves", () => ["t-0", "t-1"].every((name) => existsSync(join(to, name))));
    await waitFor("the reassignment", () => cluster.partition("t", 1).replicas.join() === "1");
    const report = await reassign("--verify");
    assert.equal(report.match(/Reassignment of replica t-\d-1 completed successfully/g)?.length, 2, report);
    assert.match(report, /Clearing broker-level throttles/);
    assert.deepEqual([logBytes(to, "t"), logBytes(to, "t", 1)], before);
  });
});
