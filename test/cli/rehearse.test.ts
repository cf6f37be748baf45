import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { renderRehearsal } from "../../cli/rehearse-summary.ts";
import { FaultyRehearsal } from "../../migration/rehearsal/faults/rehearsal.ts";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import { judgeTraffic } from "../../migration/rehearsal/verdict.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const workspacesIn = (dir: string) =>
  existsSync(dir) ? readdirSync(dir).filter((name) => name.startsWith("pontoon-")) : [];

describe("pontoon rehearse", () => {
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace();
  });
  afterEach(() => workspace.close());

  const install = (program: string, script: string) =>
    chmodSync(workspace.write(`bin/${program}`, `#!/bin/sh\n${script}\n`), 0o755);
  const installJava = (version: string, modules = "jdk.compiler") =>
    install("java", `echo 'openjdk version "${version}"' >&2; echo ${modules}`);

  /** Runs with only what the test installed on PATH, and expects one error with its fix and nothing left behind. */
  async function assertRefused(args: string[], exitCode: number, error: RegExp) {
    const env = { PATH: workspace.path("bin"), PONTOON_CACHE_DIR: workspace.path("cache") };
    const run = await workspace.run("rehearse", { ...pontoonCommand(["rehearse", ...args]), env });
    assert.match(run.stderr, /^(Fetching .*\n)?Error: .+\nFix: .+\n$/);
    assert.match(run.stderr, error);
    assert.equal(run.exitCode, exitCode);
    assert.deepEqual(existsSync(env.PONTOON_CACHE_DIR) ? readdirSync(env.PONTOON_CACHE_DIR) : [], []);
  }

  it("refuses a report that it could not write, before it begins", () =>
    assertRefused(["--report", workspace.path("missing", "report.html")], 1, /Cannot write the report to .*missing/));

  it("refuses a target that the source cannot reach", () =>
    assertRefused(["--from", "2.8.2", "--to", "4.2.1"], 2, /cannot replicate/));

  it("says that java is missing", () => assertRefused([], 1, /no `java` on PATH.*\nFix: Install a JDK/));

  it("says that java is too old", async () => {
    installJava("1.8.0_392");
    await assertRefused([], 1, /is Java 8, which is too old/);
  });

  it("says that java has no compiler", async () => {
    installJava("21.0.2", "java.base");
    await assertRefused([], 1, /has no compiler/);
  });

  it("says that Maven is missing, and how to do without", async () => {
    installJava("17.0.9");
    await assertRefused([], 1, /no `mvn` on PATH.*\nFix: .*--kafka-home/);
  });

  it("gives Maven's reason when a release does not resolve", async () => {
    installJava("17.0.9");
    install("mvn", "echo '[ERROR] Could not find artifact -> [Help 1]'; echo '[ERROR] Re-run Maven'; exit 1");
    await assertRefused(["--from", "3.9.99"], 1, /could not fetch Kafka 3.9.99: Could not find artifact\n/);
  });

  it("prints each step, the restarts and what became of the records", () => {
    const seen = { acknowledged: [0, 1], failed: [], stored: [[0]], consumed: [0, 1], longestStallMs: 90, errors: [] };
    const steps = [
      { name: "Take over", passed: true, ms: 1250, longestStallMs: 90 },
      { name: "Finalize", passed: false, ms: 40, longestStallMs: null },
    ];
    const report = { passed: false, from: "3.9.1", to: "4.2.1", steps, restartsPerBroker: 1, failure: null };
    const text = renderRehearsal({ ...report, traffic: judgeTraffic(seen) }).join("\n");
    for (const line of [/Take over +1.3 s +90 ms/, /Finalize \(FAILED\) +0.0 s +-/, /per broker +1/, /Lost +1/]) {
      assert.match(text, line);
    }
    assert.match(text, /FAILED\.$/);
  });

  it("lists the seed and each fault, and ends a failure with the command that replays it", () => {
    const { report } = new FaultyRehearsal(
      { seed: 7, to: "4.2.1", rollback: true, kafkaHome: ["/my kafka"] },
      () => {},
    );
    const injected = [{ atMs: 9_000, phase: "bridged", description: "SIGSTOP ZooKeeper", forMs: 5_200 }];
    const failed = { passed: false, from: "3.9.1", to: "4.2.1", steps: [], faults: { ...report, injected } };
    const lines = renderRehearsal({ ...failed, restartsPerBroker: 1, traffic: null });
    assert.match(lines.join("\n"), /9.0 s +bridged +SIGSTOP ZooKeeper +5.2 s\n+Seed +7\n/);
    assert.equal(
      lines.at(-1),
      "Replay it with: pontoon rehearse --faults --seed 7 --to 4.2.1 --rollback --kafka-home '/my kafka'",
    );
  });
});

describeWithKafka("a rehearsal that is cut short", (kafka) => {
  const processesIn = (dir: string) =>
    execFileSync("ps", ["-Aww", "-o", "args="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => line.includes(dir));

  function temporaryEnv() {
    const TMPDIR = kafka.workspace.path("tmp");
    mkdirSync(TMPDIR);
    return { TMPDIR, PONTOON_KEEP: "" };
  }

  // A terminal sends Ctrl-C to the whole process group, and a supervisor sends SIGTERM to the command alone.
  for (const [signal, target, exitCode] of [
    ["SIGINT", -1, 130],
    ["SIGTERM", 1, 143],
  ] as const) {
    it(`leaves no process and no folder after ${signal}`, async () => {
      const env = temporaryEnv();
      const { program, args } = pontoonCommand(["rehearse"]);
      const rehearsal = spawn(program, args, { env: { ...process.env, ...env }, detached: true, stdio: "ignore" });
      const exited = once(rehearsal, "exit");
      try {
        await waitFor("ZooKeeper and three brokers", () => processesIn(env.TMPDIR).length === 4, 60_000);
        assert.equal(workspacesIn(env.TMPDIR).length, 1);
      } finally {
        process.kill(target * rehearsal.pid, signal);
      }
      assert.deepEqual(await exited, [exitCode, null]);
      assert.deepEqual(workspacesIn(env.TMPDIR), []);
      await waitFor("the processes to go", () => processesIn(env.TMPDIR).length === 0);
    });
  }

  it("reports the step that failed, with the log of the process that died", async () => {
    const env = temporaryEnv();
    const home = kafka.workspace.path("home-without-zookeeper");
    mkdirSync(`${home}/libs`, { recursive: true });
    for (const jar of (await resolveRelease("3.9.1")).jars) {
      if (!basename(jar).startsWith("zookeeper")) symlinkSync(jar, `${home}/libs/${basename(jar)}`);
    }
    const command = pontoonCommand(["rehearse", "--kafka-home", home, "--json"]);
    const { exitCode, stdout, stderr } = await kafka.workspace.run("rehearse", { ...command, env });

    assert.equal(exitCode, 1);
    assert.match(stderr, /Error: zookeeper exited with code 1.*\n +Error: Could not find or load main class/);
    const { passed, steps, traffic } = JSON.parse(stdout);
    assert.deepEqual([passed, steps.map((step) => step.passed), traffic], [false, [false], null]);
    assert.deepEqual(workspacesIn(env.TMPDIR), []);
  });
});
