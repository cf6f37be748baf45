import assert from "node:assert/strict";
import { OperatorError } from "../../src/base/errors.ts";
import { startCli } from "../support/cli.ts";
import { requireProgram } from "../support/programs.ts";
import { CLUSTER_ID, ScriptedQuorum } from "../support/scripted-migration.ts";
import { waitFor } from "../support/wait.ts";

describe("the migrate verbs", () => {
  let quorum: ScriptedQuorum;
  let running: ReturnType<typeof startCli>;
  beforeEach(async () => {
    quorum = await ScriptedQuorum.start(2);
  });
  afterEach(async () => {
    running.child.kill();
    await running.ended;
    await quorum.close();
  });

  /** Through the standby, and with a proxy in the environment that would break the call if it were used. */
  function migrate(...args: string[]) {
    const proxy = { grpc_proxy: `http://${quorum.control(1)}`, no_grpc_proxy: "", no_proxy: "" };
    running = startCli(["migrate", ...args], { env: { PONTOON_CONTROL: quorum.control(1), ...proxy } });
    return running.ended;
  }
  const shown = (text: string) => waitFor(text, () => (running.output.stderr + running.output.stdout).includes(text));

  it("status shows the brokers and the next step, with control characters made harmless", async () => {
    quorum.update({ notice: "gone\u001b[2J\nNext: forged" });
    const { code, stdout } = await migrate("status");
    assert.equal(code, 0);
    assert.match(stdout, /^Phase +zookeeper$/m);
    assert.match(stdout, /^2 +legacy \(ZooKeeper mode\) +- +down +It has no INTERNAL listener\.$/m);
    assert.ok(stdout.endsWith("Notice: gone\\u001b[2J\\u000aNext: forged\nNext: Run `pontoon migrate start`.\n"));
  });

  it("status --watch --json prints a line for each change, and ends when its reader has gone", async () => {
    const first = quorum.status;
    const ended = migrate("status", "--watch", "--json");
    await shown('"zookeeper"');
    quorum.update({ phase: "importing", notice: "\u009b" });
    await shown('"importing"');
    assert.deepEqual(running.output.stdout.trimEnd().split("\n").map(JSON.parse), [first, quorum.status]);
    running.child.stdout.destroy();
    quorum.update({ phase: "bridged" });
    assert.equal((await ended).code, 0);
  });

  it("status --watch redraws itself on a terminal, and says when it is out of date", async function () {
    requireProgram(this, "script");
    running = startCli(["migrate", "status", "--watch", "--control", quorum.control(1)], { inTerminal: true });
    await shown("[ZOOKEEPER] > importing");
    quorum.update({ phase: "bridged" });
    await shown("importing > [BRIDGED] > upgraded");
    assert.ok(running.output.stdout.includes("\u001b[1A"), "it moves the cursor up");
    await quorum.close();
    await shown("OUT OF DATE. Looking for the active controller");
  });

  it("status --wait exits with 4 at the timeout, and says what the controller waits for", async () => {
    quorum.update({ activity: "Waiting for ZooKeeper." });
    const { code, stderr } = await migrate("status", "--wait", "bridged", "--timeout", "2");
    assert.equal(code, 4);
    assert.match(stderr, /Still waiting for the phase bridged.* Waiting for ZooKeeper\./);
  });

  it("status --wait gives up on a phase that cannot come", async () => {
    quorum.update({ phase: "finalized" });
    const { code, stderr } = await migrate("status", "--wait", "bridged");
    assert.equal(code, 1);
    assert.match(stderr, /will never be bridged/);
  });

  it("names the addresses and the fix when nothing answers", async () => {
    await quorum.close();
    const { code, stderr } = await migrate("start", "--yes", "--control", `${quorum.control(0)},${quorum.control(1)}`);
    assert.equal(code, 1);
    assert.ok(stderr.startsWith(`Error: No Pontoon controller answers at ${quorum.control(0)}, ${quorum.control(1)}.`));
    assert.match(stderr, /^Fix: Start the controllers/m);
  });

  it("start shows the warnings and the change, but without a terminal or --yes does not begin", async () => {
    const findings = [{ check: "clients", level: "warning", saw: "old ones", wanted: "new ones", fix: "Update." }];
    quorum.preflight = { ...quorum.preflight, findings };
    const { code, stderr } = await migrate("start");
    assert.equal(code, 2);
    assert.match(stderr, new RegExp(`WARNING +clients +old ones.*${CLUSTER_ID}.*again with --yes`, "s"));
    assert.deepEqual(quorum.commands, [["preflight", { allowDown: [] }]]);
  });

  it("start shows progress through a failover, and succeeds only when brokers can be upgraded", async () => {
    quorum.onCommand = () => quorum.update({ phase: "importing", activity: "Reading topics." });
    const ended = migrate("start", "--yes", "--json", "--allow-down", "2,7");
    await shown("Reading topics.");
    quorum.active = 1;
    quorum.update({ phase: "bridged", activity: "Making each broker call." });
    await shown("Making each broker call.");
    quorum.update({ takenOver: true, activity: "" });
    const { code, stdout } = await ended;
    assert.equal(code, 0);
    assert.deepEqual(JSON.parse(stdout), { ...quorum.status, activeController: 3001, preflight: quorum.preflight });
    assert.deepEqual(quorum.commands, [["start", { allowDown: [2, 7] }]]);
  });

  it("start exits with 3 and the findings when preflight fails", async () => {
    const findings = [{ check: "acls", level: "error", saw: "2 ACLs", wanted: "none", fix: "Remove them." }];
    quorum.preflight = { passed: false, findings, targets: [] };
    const { code, stdout } = await migrate("start", "--yes");
    assert.equal(code, 3);
    assert.match(stdout, /ERROR +acls +2 ACLs.*Fix: Remove them\..*Preflight failed: 1 error, 0 warnings/s);
  });

  it("start exits with 1 and the reason when the controller hands back", async () => {
    quorum.onCommand = () => quorum.update({ notice: "Broker 2 never called." });
    const { code, stderr } = await migrate("start", "--yes");
    assert.equal(code, 1);
    assert.match(stderr, /^Error: .*Broker 2 never called\.$/m);
  });

  it("verify shows progress, lists the differences and exits with 1", async () => {
    const differences = [
      { path: "/config/topics/orders", inZooKeeper: "retention.ms=1", inLog: "nothing" },
      { path: "/brokers/ids", inZooKeeper: "", inLog: "live brokers [1,2]", node: { id: 2, says: "live brokers [2]" } },
    ];
    quorum.verify = { ...quorum.verify, passed: false, differenceCount: 4, differences };
    quorum.update({ activity: "Comparing topics." });
    quorum.onCommand = () => shown("Comparing topics.");
    const { code, stdout } = await migrate("verify");
    assert.equal(code, 1);
    assert.match(
      stdout,
      /orders\n +in ZooKeeper: retention\.ms=1\n.*on node 2: +live brokers \[2\]\n.*and 2 more\nVerify failed: 4 differences/s,
    );
  });

  it("rollback lists the brokers still to swap back until the hand-back", async () => {
    const brokers = (...kinds) =>
      kinds.map((kind, index) => ({ id: index + 1, kind, alive: true, problem: "", release: "" }));
    quorum.update({ phase: "upgraded", brokers: brokers("stock", "stock") });
    quorum.onCommand = () => quorum.update({ phase: "rolling-back", brokers: brokers("legacy", "stock") });
    const ended = migrate("rollback", "--yes");
    await shown("Brokers still to swap back: 1, 2.");
    await shown("Brokers still to swap back: 2.");
    quorum.update({ phase: "zookeeper", brokers: brokers("legacy", "legacy") });
    const { code, stdout } = await ended;
    assert.equal(code, 0);
    assert.match(stdout, /is back on ZooKeeper/);
  });

  it("rollback resumes without asking again, and says so if a new start calls it off", async () => {
    const brokers = [{ id: 1, kind: "pontoon", alive: true, problem: "" }];
    quorum.update({ phase: "rolling-back", brokers });
    const ended = migrate("rollback");
    await shown("Brokers still to swap back: 1.");
    quorum.update({ phase: "upgraded", takenOver: true });
    const { code, stderr } = await ended;
    assert.equal(code, 1);
    assert.match(stderr, /called off by a new start/);
  });

  it("finalize exits with 3 when a guard refuses", async () => {
    quorum.onCommand = () => Promise.reject(new OperatorError("Broker 1 is legacy.", "Upgrade it.", "refused"));
    const { code, stdout } = await migrate("finalize", "--yes", "--json");
    assert.equal(code, 3);
    assert.deepEqual(JSON.parse(stdout).error, { kind: "refused", message: "Broker 1 is legacy.", fix: "Upgrade it." });
  });

  it("finalize says what cannot be undone, and passes --force on", async () => {
    quorum.onCommand = () => quorum.update({ phase: "finalized" });
    const { code, stdout, stderr } = await migrate("finalize", "--force", "--yes", "--json");
    const { phase, backup } = JSON.parse(stdout);
    assert.deepEqual([code, phase, backup], [0, "finalized", quorum.backup]);
    assert.match(stderr, new RegExp(`${CLUSTER_ID}.*cannot be undone.*With --force`, "s"));
    assert.deepEqual(quorum.commands, [["finalize", { force: true }]]);
  });
});
