// Pontoon as a user has it: installed by npm into a project outside the checkout.
import assert from "node:assert/strict";
import type { Command } from "../../migration/rehearsal/child.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { packagePath } from "../../src/base/package.ts";

export const INSTALL_TIMEOUT_MS = 600_000;

/** Returns what it printed. */
export async function succeed(workspace: Workspace, command: Command, input = "") {
  const options = { input, timeoutMs: INSTALL_TIMEOUT_MS };
  const { exitCode, stdout, stderr } = await workspace.run("command", command, options);
  assert.equal(exitCode, 0, `${command.program} ${command.args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/** Returns the tarball's path. */
export async function pack(workspace: Workspace) {
  const printed = await succeed(workspace, { program: "npm", args: ["pack", "--silent", packagePath()] });
  return workspace.path(printed.trim().split("\n").at(-1));
}

/** Makes the workspace a project that depends on these. */
export async function install(workspace: Workspace, ...specs: string[]) {
  workspace.write("package.json", JSON.stringify({ name: "user", private: true, type: "module" }));
  const args = ["install", "--prefer-offline", "--no-audit", "--no-fund", ...specs];
  await succeed(workspace, { program: "npm", args });
}

export function installedPontoon(workspace: Workspace, ...args: string[]): Command {
  // PONTOON_BIN would send a rehearsal back to the checkout for its nodes.
  return { program: workspace.path("node_modules", ".bin", "pontoon"), args, env: { PONTOON_BIN: "" } };
}

export async function assertDevTakesWrite(workspace: Workspace) {
  const dev = workspace.spawn("dev", installedPontoon(workspace, "dev", "--port", "0"));
  const [, bootstrap] = await dev.waitUntil("its address", () => /Bootstrap servers: (\S+)\n/.exec(dev.log()));
  const kcat = (...args: string[]) => ({ program: "kcat", args: ["-b", bootstrap, "-t", "greetings", ...args] });
  await succeed(workspace, kcat("-P"), "hello\n");
  assert.equal(await succeed(workspace, kcat("-C", "-e")), "hello\n");
  await dev.stop();
  assert.equal(await dev.exited, 0);
}

/** By the step after it, a rehearsal has found, compiled and run its Java programs. */
export async function assertRehearsalStartsTraffic(workspace: Workspace) {
  const rehearsal = workspace.spawn("rehearse", installedPontoon(workspace, "rehearse"));
  try {
    await rehearsal.waitUntil("traffic", () => rehearsal.log().includes("Check the cluster"), INSTALL_TIMEOUT_MS);
  } finally {
    // A kill would leave its JVMs behind.
    await rehearsal.stop();
  }
}
