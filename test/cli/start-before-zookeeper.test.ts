import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { runCli, startCli } from "../support/cli.ts";
import { waitFor } from "../support/wait.ts";

describe("a new controller with pontoon.zookeeper.wait.ms, and no ZooKeeper", () => {
  let workspace: Workspace;
  let start: (waitMs: number) => string[];
  beforeEach(async () => {
    workspace = new Workspace();
    const port = await workspace.ports.take(5);
    const properties = {
      "process.roles": "controller",
      "node.id": "3000",
      "controller.quorum.voters": `3000@127.0.0.1:${port}`,
      "metadata.log.dir": workspace.path("data"),
      "pontoon.gateway.listeners": `PLAINTEXT://127.0.0.1:${port + 3}`,
      "zookeeper.connect": `127.0.0.1:${port + 4}`,
    };
    const file = workspace.writeProperties("controller.properties", Object.entries(properties));
    start = (waitMs) => ["start", file, "--override", `pontoon.zookeeper.wait.ms=${waitMs}`];
  });
  afterEach(() => workspace.close());

  it("gives up at the end of the wait, and has written nothing", async () => {
    const { code, stdout, stderr } = await runCli(start(500));
    assert.equal(code, 1);
    assert.match(stdout, /waiting for a cluster in ZooKeeper/);
    assert.match(stderr, /^Error: Cannot reach ZooKeeper/);
    assert.equal(existsSync(workspace.path("data")), false);
  });

  it("stops cleanly on SIGTERM", async () => {
    const { child, output, ended } = startCli(start(600_000));
    await waitFor("its warning", () => output.stdout.includes("waiting for a cluster")).finally(() => child.kill());
    const { code, stderr } = await ended;
    assert.deepEqual([code, stderr], [0, ""]);
  });
});
