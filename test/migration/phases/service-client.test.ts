import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { MigrationClient } from "../../../migration/phases/service-client.ts";
import { systemClock } from "../../../src/base/clock.ts";
import { OperatorError } from "../../../src/base/errors.ts";
import { ScriptedQuorum } from "../../support/scripted-migration.ts";
import { waitFor } from "../../support/wait.ts";

const inMs = (ms = 15_000) => systemClock.nowMs() + ms;

describe("the migration's gRPC client", () => {
  let quorum: ScriptedQuorum;
  beforeEach(async () => {
    quorum = await ScriptedQuorum.start(3);
  });
  afterEach(() => quorum.close());

  function clientOf(servers = quorum.servers, onRetry = undefined) {
    const addresses = servers.map(({ port }) => ({ host: "127.0.0.1", port }));
    return new MigrationClient({ addresses, clock: systemClock, onRetry });
  }

  it("carries every request and reply across unchanged", async () => {
    quorum.preflight = {
      passed: false,
      targets: ["3.9"],
      findings: [
        { check: "brokers", level: "ok", saw: "3 are up" },
        { check: "acls", level: "error", saw: "2 ACLs", wanted: "none", fix: "Remove them." },
      ],
    };
    const differences = [{ path: "/brokers/topics/é", inZooKeeper: "a", inLog: "b" }];
    quorum.verify = { ...quorum.verify, passed: false, differenceCount: 4, differences };
    const client = clientOf();
    assert.deepEqual(await client.status(inMs()), quorum.status);
    assert.deepEqual(await client.preflight([], inMs()), quorum.preflight);
    assert.deepEqual(await client.start([4, 1001], inMs()), quorum.preflight);
    assert.deepEqual(await client.verify(inMs()), quorum.verify);
    await client.rollback(inMs());
    await client.finalize({ force: true }, inMs());
    assert.deepEqual(quorum.commands, [
      ["preflight", { allowDown: [] }],
      ["start", { allowDown: [4, 1001] }],
      ["verify"],
      ["rollback"],
      ["finalize", { force: true }],
    ]);
  });

  it("follows a standby's redirect to a controller that it was not given", async () => {
    quorum.active = 2;
    assert.equal((await clientOf([quorum.servers[0]]).status(inMs())).activeController, 3002);
  });

  it("passes over a controller that is down, and hangs up on one that stays silent", async () => {
    const silent = createServer((socket) => socket.resume().on("error", () => {}));
    const hungUp = once(silent, "connection").then(([socket]) => new Promise((resolve) => socket.on("close", resolve)));
    await once(silent.listen(0, "127.0.0.1"), "listening");
    await quorum.servers[0].close();
    quorum.active = 1;
    try {
      const client = clientOf([silent.address(), ...quorum.servers]);
      assert.equal((await client.status(inMs())).activeController, 3001);
      await hungUp;
    } finally {
      silent.close();
    }
  });

  it("waits out an election", async () => {
    quorum.active = undefined;
    const client = clientOf(quorum.servers, () => {
      quorum.active = 1;
    });
    assert.equal((await client.status(inMs())).activeController, 3001);
  });

  it("times out when no controller becomes active", async () => {
    quorum.active = undefined;
    await assert.rejects(clientOf().status(inMs(1_000)), { name: "OperatorError", kind: "timeout" });
  });

  it("repeats a command on the next controller when the active one dies under it", async () => {
    quorum.onCommand = async () => {
      if (quorum.active !== 0) return;
      quorum.active = 1;
      await quorum.servers[0].close();
    };
    await clientOf().rollback(inMs());
    assert.deepEqual(quorum.commands, [["rollback"], ["rollback"]]);
  });

  it("watches only changes, through a hand-over and a death", async () => {
    const watch = clientOf().watch(inMs());
    const next = async () => {
      const { value } = await watch.next();
      return [value.activeController, value.phase];
    };
    assert.deepEqual(await next(), [3000, "zookeeper"]);
    await waitFor("several reads of the same status", () => quorum.statusReads > 2);
    quorum.update({ phase: "importing" });
    assert.deepEqual(await next(), [3000, "importing"]);
    quorum.active = 1;
    assert.deepEqual(await next(), [3001, "importing"]);
    await quorum.servers[1].close();
    quorum.active = 2;
    quorum.update({ phase: "bridged" });
    assert.deepEqual(await next(), [3002, "bridged"]);
    await watch.return();
  });

  for (const kind of ["failed", "usage", "refused", "timeout"] as const) {
    it(`keeps the message, fix and kind of an operator's error that is ${kind}`, async () => {
      const error = new OperatorError("Topic «é» is 100% odd.\nReally.", "Mend «é».", kind);
      quorum.onCommand = () => Promise.reject(error);
      await assert.rejects(clientOf().verify(inMs()), { message: error.message, fix: error.fix, kind });
      assert.equal(quorum.commands.length, 1);
    });
  }

  it("cuts a huge message short rather than lose it", async () => {
    quorum.onCommand = () => Promise.reject(new OperatorError(`x${"😀".repeat(100_000)}`, "Mend it.", "refused"));
    await assert.rejects(clientOf().verify(inMs()), { message: /^x😀.*\.\.\.$/u, kind: "refused" });
  });

  it("reports a bug in the controller once, without its details", async () => {
    quorum.onCommand = () => Promise.reject(new TypeError("hunter2"));
    await assert.rejects(clientOf().verify(inMs()), { message: "The controller met an internal error." });
    assert.equal(quorum.commands.length, 1);
  });
});
