import assert from "node:assert/strict";
import { readProperties } from "../../src/base/properties.ts";
import { ApacheQuorum, CLUSTER_ID } from "../support/apache-quorum.ts";
import { type RunTool, startApacheTools } from "../support/apache-tools.ts";
import { runCli } from "../support/cli.ts";
import { describeWithKafka } from "../support/kafka.ts";
import type { PontoonNode } from "../support/pontoon-node.ts";
import { assertRefused } from "../support/refused-start.ts";
import { waitFor } from "../support/wait.ts";

function onDirectoryOf(quorum: ApacheQuorum) {
  return quorum.pontoonController(0, { "log.dirs": readProperties(quorum.controllers[0].file).get("log.dirs") });
}

// One cluster goes through all of these in order.
describeWithKafka("a Pontoon node at feature levels that it lacks", (kafka) => {
  let quorum: ApacheQuorum;
  let tool: RunTool;
  /** A broker that has run here, a new broker and a new controller. */
  let nodes: PontoonNode[];

  async function features(...args: string[]) {
    const { exitCode, stdout, stderr } = await tool("features", ["--bootstrap-controller", quorum.address, ...args]);
    assert.equal(exitCode, 0, stdout + stderr);
  }
  async function untilDescribed(level: RegExp) {
    const describe = () => tool("features", ["--bootstrap-controller", quorum.address, "describe"]);
    await waitFor(String(level), async () => level.test((await describe()).stdout));
  }

  before(async () => {
    [quorum, tool] = await Promise.all([
      ApacheQuorum.start(kafka.workspace, { release: "4.2.1", format: ["--release-version", "3.9"] }),
      startApacheTools(kafka.workspace),
    ]);
    nodes = [await quorum.pontoonBroker(1), await quorum.pontoonBroker(2), await quorum.pontoonController(1)];
    await nodes[0].start();
    await nodes[0].stop();
    const { exitCode, stderr } = await tool("cluster", [
      "unregister",
      "--bootstrap-controller",
      quorum.address,
      "--id",
      "1",
    ]);
    assert.equal(exitCode, 0, stderr);
  });
  after(() => quorum?.close());

  for (const [name, level] of [
    ["group.version", 1],
    ["transaction.version", 2],
  ]) {
    it(`refuses ${name} ${level}, and touches nothing`, async () => {
      await features("upgrade", "--feature", `${name}=${level}`);
      await untilDescribed(new RegExp(`${name}.*FinalizedVersionLevel: ${level}`));
      for (const node of nodes) {
        await assertRefused(node, new RegExp(`is at ${name} ${level},`), new RegExp(`disable --feature ${name}`));
      }
      await features("disable", "--feature", name);
    });
  }

  it("starts once the fix is made, although its log has been at those levels", async () => {
    await untilDescribed(/transaction.version.*FinalizedVersionLevel: 0/);
    await nodes[1].start();
    await nodes[1].stop();
    await tool("cluster", ["unregister", "--bootstrap-controller", quorum.address, "--id", "2"]);
  });

  it("names each feature of a cluster at Kafka 4's own levels, and exits with 3", async () => {
    await features("upgrade", "--feature", "metadata.version=29");
    await features("upgrade", "--feature", "eligible.leader.replicas.version=1", "--feature", "share.version=1");
    await untilDescribed(/share.version.*FinalizedVersionLevel: 1/);
    for (const node of nodes) {
      for (const named of [/metadata.version 29/, /eligible.leader.replicas.version 1/, /share.version 1/]) {
        await assertRefused(node, named, /Run Apache Kafka on this node/);
      }
    }
    const { configFile } = nodes[0];
    const swap = [
      "migrate",
      "broker",
      "--config",
      configFile,
      "--to",
      "pontoon",
      "--out",
      `${configFile}.next`,
      "--yes",
    ];
    for (const args of [["start", configFile], swap]) {
      const { code, stdout, stderr } = await runCli(args);
      assert.equal(code, 3);
      assert.match(stdout + stderr, /metadata.version 29/);
    }
  });

  it("reads the levels from Apache's directory when no other controller runs", async () => {
    await quorum.controllers[0].stop();
    await assertRefused(await onDirectoryOf(quorum), /data says that .*metadata.version 29/, /Run Apache Kafka/);
  });

  for (const release of ["3.9.1", "4.2.1"]) {
    it(`refuses kraft.version 1 under Kafka ${release}, running or not`, async () => {
      const format = ["--standalone", "--release-version", "3.9"];
      const dynamic = await ApacheQuorum.start(kafka.workspace, { release, format });
      await assertRefused(
        await dynamic.pontoonBroker(1, { "cluster.id": CLUSTER_ID }),
        /kraft.version 1/,
        /Run Apache/,
      );
      await assertRefused(await dynamic.pontoonController(1), /kraft.version 1/, /Run Apache/);
      const asApache = {
        "controller.quorum.voters": undefined,
        "controller.quorum.bootstrap.servers": dynamic.address,
      };
      await assertRefused(await dynamic.pontoonBroker(2, asApache), /kraft.version 1/, /set controller.quorum.voters/);
      await dynamic.controllers[0].stop();
      await assertRefused(await onDirectoryOf(dynamic), /kraft.version 1/, /Run Apache/);
    });
  }
});
