import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { readTree } from "../../../migration/zookeeper/tree.ts";
import { runCli } from "../../support/cli.ts";
import { describeWithKafka, type ZooKeeperServer } from "../../support/kafka.ts";
import { fixtureTree, plantTree, sessionsPerTest } from "../../support/znodes.ts";

describeWithKafka("a rehearsal on a copy of a cluster's tree", (kafka) => {
  const open = sessionsPerTest();
  let server: ZooKeeperServer;
  let calls = 0;
  const brokers = createServer((socket) => socket.destroy()).on("connection", () => calls++);
  before(async () => {
    server = await kafka.zookeeper({ properties: { "4lw.commands.whitelist": "srvr,cons" } });
    await once(brokers.listen(0, "127.0.0.1"), "listening");
  });
  after(() => brokers.close());

  /** Its brokers are registered at a port of this test's. */
  function plant(release, changes = {}) {
    const tree = new Map([...fixtureTree(release), ...Object.entries(changes)]);
    for (const [path, data] of tree) {
      if (path.startsWith("/brokers/ids/"))
        tree.set(path, String(data).replace(/:\/\/[^"]+/g, `://127.0.0.1:${brokers.address().port}`));
    }
    return plantTree(server.address, tree);
  }

  async function everythingIn(zookeeper) {
    const znodes = [];
    for await (const some of readTree(zookeeper, "/its-chroot")) znodes.push(...some);
    return znodes;
  }

  it("reports the findings, the import time and verify, changes no znode, and calls no broker", async () => {
    const connect = await plant("2.8.2");
    const [zookeeper, brokerSession] = [await open(connect), await open(connect)];
    const { data } = await zookeeper.get("/brokers/ids/1");
    await brokerSession.multi([
      { type: "delete", path: "/brokers/ids/1", version: -1 },
      { type: "create", path: "/brokers/ids/1", data, mode: "ephemeral" },
    ]);
    const before = await everythingIn(zookeeper);
    const { code, stdout, stderr } = await runCli(["rehearse", "--copy-of", connect, "--allow-down", "3", "--json"]);
    assert.equal(code, 0, stderr + stdout);
    const { preflight, importMs, verify } = JSON.parse(stdout);
    const saw = (name) => preflight.findings.find(({ check }) => check === name).saw;
    assert.match(saw("brokers-reachable"), /were not asked/);
    assert.match(saw("zookeeper-clients"), /: 1 from 127.0.0.1$/);
    assert.ok(importMs > 0);
    assert.deepEqual([verify.passed, verify.topicsCompared], [true, 5]);
    assert.deepEqual([await everythingIn(zookeeper), calls], [before, 0]);
  });

  it("carries a secured cluster's tokens and passwords, with the secret from --config, and prints none", async () => {
    const config = kafka.workspace.write("server.properties", "password.encoder.secret=encoder-secret\n");
    const flags = ["--copy-of", await plant("3.9.1"), "--config", config, "--allow-down", "3"];
    const { code, stdout, stderr } = await runCli(["rehearse", ...flags]);
    assert.equal(code, 0, stderr + stdout);
    assert.match(stdout, /tokens: 1\n.*^Verify +passed: 0 differences/ms);
    assert.doesNotMatch(stdout + stderr, /-secret|salt=/);
  });

  it("names a znode that the import cannot read, and fails", async () => {
    const connect = await plant("2.8.2", { "/config/topics/payments": "{" });
    const { code, stdout, stderr } = await runCli(["rehearse", "--copy-of", connect]);
    assert.equal(code, 1);
    assert.match(stderr, /^Error: The import failed. The znode \/config\/topics\/payments cannot be read/m);
    assert.match(stdout, /ERROR +znodes .*\/config\/topics\/payments.*Import +not done.*FAILED\.\n$/s);
  });
});
