import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { AdminClient } from "../../api/index.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { parseAddress } from "../../src/base/address.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { startDevCluster } from "../../src/node/dev-cluster.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { write } from "../node/writes.ts";
import { runCli, startCli } from "../support/cli.ts";
import { waitFor } from "../support/wait.ts";

describe("pontoon dev", function () {
  this.timeout(60_000);
  let workspace: Workspace;
  const cleanUps: (() => unknown)[] = [];
  beforeEach(() => {
    workspace = new Workspace();
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0)) await cleanUp();
    await workspace.close();
  });

  async function startDev(...args: string[]) {
    const { child, output, ended } = startCli(["dev", "--json", ...args], { env: { TMPDIR: workspace.dir } });
    const stop = (signal: NodeJS.Signals) => {
      child.kill(signal);
      return ended;
    };
    cleanUps.push(() => stop("SIGKILL"));
    const { bootstrap, directory } = await waitFor("its address", () => JSON.parse(output.stdout));
    const clients: Client[] = bootstrap
      .split(",")
      .map((text: string) => tcpDial("test")(parseAddress(text) ?? assert.fail()));
    cleanUps.push(() => clients.map((client) => client.close()));
    const partitionOf = (name: string) =>
      waitFor(name, async () => (await clients[0].call(Metadata, { topics: [{ name }] })).topics[0].partitions[0]);
    const writeTo = async (name: string) => write(clients[(await partitionOf(name)).leaderId - 1], name);
    return { bootstrap, directory, partitionOf, writeTo, stop };
  }

  it("takes writes on the port it is given, says so if that is taken, and removes its folder", async () => {
    const port = String(await workspace.ports.take());
    const dev = await startDev("--port", port);
    assert.equal(dev.bootstrap, `127.0.0.1:${port}`);
    assert.equal(await dev.writeTo("orders"), 0);

    const second = await runCli(["dev", "--port", port, "--data", workspace.path("unmade")]);
    assert.deepEqual([second.code, existsSync(workspace.path("unmade"))], [1, false]);
    assert.match(second.stderr, /^Error: Cannot listen on .* \(--port\): the port is in use/);

    const { code, stderr } = await dev.stop("SIGINT");
    assert.deepEqual([code, stderr, existsSync(dev.directory)], [0, "", false]);
  });

  it("gives its nodes the settings of --override, except those that are its own", async () => {
    const dev = await startDev("--port", "0", "--brokers", "2", "--override", "default.replication.factor=2");
    assert.equal((await dev.partitionOf("orders")).replicaNodes.length, 2);
    await dev.stop("SIGTERM");
    const { code, stderr } = await runCli(["dev", "--port", "0", "--override", "log.dirs=elsewhere"]);
    assert.equal(code, 2);
    assert.match(stderr, /sets log.dirs itself/);
  });

  it("serves gRPC on another port if the usual one is taken, but not if that port was asked for", async () => {
    const options = {
      port: 0,
      brokers: 1,
      signal: new AbortController().signal,
      logger: silentLogger,
      onFatal: assert.ifError,
    };
    const start = (more: object) => startDevCluster({ ...options, directory: undefined, controlPort: 0, ...more });
    const first = await start({});
    cleanUps.push(first.close);
    const controlPort = parseAddress(first.control)?.port;
    await assert.rejects(start({ controlPort }), /\(--control-port\): the port is in use/);
    const second = await start({ controlPort, controlMayMove: true });
    cleanUps.push(second.close);
    assert.deepEqual((await new AdminClient(second.control).listBrokers())[0].listeners, [
      `PLAINTEXT://${second.bootstrap}`,
    ]);
  });

  it("keeps its data and its brokers with --data, through a kill and on other ports", async () => {
    const data = ["--port", "0", "--data", workspace.path("a,b")];
    const first = await startDev(...data, "--brokers", "2");
    assert.equal((await first.partitionOf("__consumer_offsets")).replicaNodes.length, 2);
    assert.equal(await first.writeTo("orders"), 0);
    await first.stop("SIGKILL");

    const second = await startDev(...data);
    assert.equal(await second.writeTo("orders"), 1);
    assert.equal((await second.stop("SIGTERM")).code, 0);
    const fewer = await runCli(["dev", ...data, "--brokers", "1"]);
    assert.equal(fewer.code, 3);
    assert.match(fewer.stderr, /holds the data of 2 brokers/);
  });
});
