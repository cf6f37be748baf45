import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { LOOPBACK, PortPool } from "../../../migration/rehearsal/ports.ts";
import { Steps } from "../../../migration/rehearsal/steps.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { waitFor } from "../../support/wait.ts";

const node = (script: string) => ({ program: process.execPath, args: ["-e", script] });
const STAY = "setInterval(() => {}, 1000);";
const LISTEN = `const server = net.createServer().listen(0, "${LOOPBACK}", () => console.log(String(server.address().port)));`;

function isFree(port: number) {
  const server = createServer().listen(port, LOOPBACK);
  return once(server, "listening").then(
    () => server.close(),
    () => false,
  );
}

describe("a workspace", () => {
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace();
  });
  afterEach(() => workspace.close());

  it("ends its processes and removes its folder when the work fails", async () => {
    let dir: string;
    let child: ReturnType<Workspace["spawn"]>;
    const failing = Workspace.use({}, async (used) => {
      dir = used.dir;
      child = used.spawn("server", node(STAY));
      throw new Error("planted");
    });
    await assert.rejects(failing, /planted/);
    assert.equal(child.running, false);
    assert.equal(existsSync(dir), false);
  });

  for (const signal of ["SIGINT", "SIGQUIT"] as const) {
    it(`ends a paused process too when its own gets ${signal}`, async () => {
      const script = `
        import { Workspace } from "${new URL("../../../migration/rehearsal/workspace.ts", import.meta.url)}";
        const child = new Workspace({ parent: "." }).spawn("paused", ${JSON.stringify(node(LISTEN))});
        await child.waitForLog("its port", /\\d+\\n/);
        child.signal("SIGSTOP");
        console.log(child.pid, child.log());`;
      const args = ["--import", import.meta.resolve("tsx"), "--input-type=module", "-e", script];
      const owner = spawn(process.execPath, args, { cwd: workspace.dir, stdio: ["ignore", "pipe", "inherit"] });
      const [pid, port] = String(await once(owner.stdout, "data"))
        .split(" ")
        .map(Number);
      owner.kill(signal);
      await waitFor("the paused process to let go of its port", () => isFree(port), 5_000).catch((error) => {
        process.kill(pid, "SIGKILL");
        throw error;
      });
    });
  }

  it("starts nothing once it is closed", async () => {
    await workspace.close();
    assert.throws(() => workspace.spawn("late", node(STAY)), /is closed/);
  });

  it("fails a wait as soon as the process dies, with only this run's log", async () => {
    await workspace.spawn("server", node("console.log('ready')")).exited;
    const child = workspace.spawn("server", node("console.error('no disk'); process.exit(3)"));
    await assert.rejects(child.waitForLog("it to be ready", /ready/), {
      name: "OperatorError",
      message: "server exited with code 3 during the wait for it to be ready. The log of server ends:\n    no disk",
    });
  });

  it("says so when a program cannot be run", async () => {
    const child = workspace.spawn("absent", { program: workspace.path("absent"), args: [] });
    await assert.rejects(child.waitForLog("it", /./), /absent could not be run .*ENOENT/);
  });

  it("kills a process that ignores SIGTERM, and calls that a failure", async () => {
    const child = workspace.spawn("stubborn", node(`process.on('SIGTERM', () => {}); console.log('ready'); ${STAY}`));
    await child.waitForLog("its handler", /ready/);
    await assert.rejects(child.stop(50), /did not stop within/);
    assert.equal(child.running, false);
  });

  it("runs a program to its end, or to its timeout", async () => {
    const script = "process.stdin.pipe(process.stdout); console.error('err'); process.exitCode = 4";
    const result = await workspace.run("echo", node(script), { input: "out" });
    assert.deepEqual(result, { exitCode: 4, stdout: "out", stderr: "err\n" });
    await assert.rejects(workspace.run("slow", node(STAY), { timeoutMs: 50 }), /did not finish/);
  });

  it("fails a rehearsal's step when a process dies unasked, but not when one is killed", async () => {
    const steps = new Steps(workspace, () => {});
    await steps.run("kill", () => workspace.spawn("victim", node(STAY)).kill());
    workspace.spawn("server", node("process.exit(1)"));
    await assert.rejects(
      steps.run("wait", () => new Promise(() => {})),
      /server exited with code 1/,
    );
    assert.deepEqual(
      steps.reports.map(({ name, passed }) => [name, passed]),
      [
        ["kill", true],
        ["wait", false],
      ],
    );
  });
});

describe("port pools", () => {
  it("give runs of free ports that no other pool gives, below the ephemeral range", async () => {
    const pools = Array.from({ length: 40 }, () => new PortPool());
    const firsts = await Promise.all(pools.flatMap((pool) => [pool.take(20), pool.take(20), pool.take(20)]));
    const ports = firsts.flatMap((first) => Array.from({ length: 20 }, (_, index) => first + index));
    const server = createServer().listen(ports[19], LOOPBACK);
    await once(server, "listening");
    server.close();
    await Promise.all(pools.map((pool) => pool.release()));

    assert.equal(new Set(ports).size, ports.length);
    assert.ok(ports.every((port) => port > 1024 && port < 32_768));
  });
});
