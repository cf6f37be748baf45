import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { Admin } from "../../migration/rehearsal/admin.ts";
import { KafkaBroker } from "../../migration/rehearsal/broker.ts";
import { PontoonController } from "../../migration/rehearsal/controllers.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { runCli } from "../support/cli.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { fixtureTree, plantTree } from "../support/znodes.ts";

async function controllerIn(workspace: Workspace, extra: Record<string, string> = {}) {
  const port = await workspace.ports.take(4);
  const directory = workspace.path(workspace.uniqueName("data"));
  const properties = {
    "process.roles": "controller",
    "node.id": "3000",
    "controller.quorum.voters": `3000@127.0.0.1:${port}`,
    "metadata.log.dir": directory,
    "pontoon.gateway.listeners": `PLAINTEXT://127.0.0.1:${port + 3}`,
    ...extra,
  };
  const file = workspace.writeProperties(workspace.uniqueName("controller.properties"), Object.entries(properties));
  const node = new PontoonController(workspace, { id: 3000, file, controlAddress: `127.0.0.1:${port + 1}` });
  const assertRefused = async (message: RegExp, ...overrides: string[]) => {
    const existed = existsSync(directory);
    const { code, stderr } = await runCli([
      "start",
      file,
      ...overrides.flatMap((override) => ["--override", override]),
    ]);
    assert.equal(code, 1, stderr);
    assert.match(stderr, /^Error: [^\n]+\nFix: [^\n]+\n$/);
    assert.match(stderr, message);
    assert.equal(existsSync(directory), existed);
  };
  return { port, node, assertRefused };
}

describe("pontoon start", function () {
  this.timeout(60_000);
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace();
  });
  afterEach(() => workspace.close());

  it("names a key that is missing or cannot be parsed, and makes no directory", async () => {
    const { assertRefused } = await controllerIn(workspace);
    await assertRefused(/has no node\.id/, "node.id=");
    await assertRefused(/sets controller\.quorum\.voters to "host:1"/, "controller.quorum.voters=host:1");
    await assertRefused(/node\.id 7, which is not in controller\.quorum\.voters/, "node.id=7");
  });

  it("names a port that is in use, and makes no directory", async () => {
    const { port, assertRefused } = await controllerIn(workspace);
    const squatter = createServer().listen(port + 1, "127.0.0.1");
    await once(squatter, "listening");
    await assertRefused(/pontoon\.control\.listener\): the port is in use/).finally(() => squatter.close());
  });

  it("refuses a directory that is in use or is another cluster's, and stops cleanly", async () => {
    const { node, assertRefused } = await controllerIn(workspace);
    await node.start();
    const status = await runCli(["migrate", "status", "--json", "--control", node.controlAddress]);
    assert.equal(JSON.parse(status.stdout).phase, "finalized");
    await assertRefused(
      /in use by another process/,
      `controller.quorum.voters=3000@127.0.0.1:${await workspace.ports.take(3)}`,
    );
    await node.stop();
    assert.match(node.process.log(), /"msg":"stopped"/);
    await assertRefused(/belongs to another cluster/, "cluster.id=other");
  });
});

describeWithKafka("pontoon start beside real servers", (kafka) => {
  it("refuses a wrong ZooKeeper address, chroot or cluster id, and an id that a broker has", async () => {
    const { address } = await kafka.zookeeper();
    const connect = await plantTree(address, fixtureTree("3.9.1"));
    const { port, assertRefused } = await controllerIn(kafka.workspace, { "zookeeper.connect": connect });
    await assertRefused(/Cannot reach ZooKeeper/, `zookeeper.connect=127.0.0.1:${port + 2}`);
    await assertRefused(/chroot \/wrong does not exist.*has a cluster at/s, `zookeeper.connect=${address}/wrong`);
    await assertRefused(/cluster\.id other, but ZooKeeper .* has gM-8d/, "cluster.id=other");
    await assertRefused(
      /the id 1, which a running broker has/,
      "node.id=1",
      `controller.quorum.voters=1@127.0.0.1:${port}`,
    );
  });

  it("runs a cluster that never had ZooKeeper, for a stock broker with two log directories", async () => {
    const { workspace } = kafka;
    const clusterId = "bm8tem9va2VlcGVyLWhlcg";
    const { port, node } = await controllerIn(workspace, { "cluster.id": clusterId });
    const properties = {
      "process.roles": "broker",
      "controller.quorum.voters": `3000@127.0.0.1:${port}`,
      "controller.listener.names": "CONTROLLER",
      "log.dirs": ["a", "b"].map((name) => workspace.path(name)).join(),
    };
    const ports = { PLAINTEXT: await workspace.ports.take() };
    const broker = new KafkaBroker(workspace, { id: 1, release: await resolveRelease("4.2.1"), ports, properties });
    await Promise.all([
      node.start(),
      runTool("4.2.1", "kafka.tools.StorageTool", ["format", "-t", clusterId, "-c", broker.configFile]),
    ]);
    await broker.start();

    const admin = new Admin(workspace, "3.9.1", broker.address);
    await admin.createTopic("orders", { partitions: 4 });
    await node.restart();
    await admin.addPartitions("orders", 6);
    await admin.waitForFullIsrs();
    assert.equal((await admin.send("orders", "hello", 5)).offset, 0);
    assert.deepEqual(
      Object.values(await admin.describeLogDirs(1)).map((held) => held.length),
      [3, 3],
    );
    assert.equal(broker.process.log().match(/Encountered .*fault.*/), null);
  });
});
