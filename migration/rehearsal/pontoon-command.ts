import { createRequire } from "node:module";
import { extname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { OperatorError } from "../../src/base/errors.ts";
import { type Command, KEEP_LOGS } from "./child.ts";
import type { RunResult, Workspace } from "./workspace.ts";

/** The script that PONTOON_BIN names, or else the `pontoon` that this code belongs to, built or not. */
export function pontoonCommand(args: readonly string[]): Command {
  const own = fileURLToPath(new URL(`../../cli/main${extname(import.meta.url)}`, import.meta.url));
  const main = resolve(process.env["PONTOON_BIN"] || own);
  const fromSource = main.endsWith(".ts");
  const loader = fromSource ? ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href] : [];
  return { program: process.execPath, args: [...loader, main, ...args] };
}

/** Runs in the workspace's folder, and leaves the exit code to the caller. */
export function runPontoon(workspace: Workspace, args: readonly string[]): Promise<RunResult> {
  return workspace.run("pontoon", pontoonCommand(args));
}

/** Runs a command with `--json` and returns what it printed. Any exit code but 0 is a failure. */
export async function pontoonJson<Output>(workspace: Workspace, args: readonly string[]): Promise<Output> {
  const { exitCode, stdout, stderr } = await runPontoon(workspace, [...args, "--json"]);
  if (exitCode === 0) return JSON.parse(stdout);
  const output = `${stderr}${stdout}`.trimEnd().replace(/^/gm, "    ");
  throw new OperatorError(`\`pontoon ${args.join(" ")}\` exited with code ${exitCode}:\n${output}`, KEEP_LOGS);
}
