import { spawn } from "node:child_process";
import { once } from "node:events";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";

/** The developer's own settings may name a real cluster, and a login to it. */
const OWN_CLUSTER = /^PONTOON_(CONTROL|TLS_|USER|PASSWORD_FILE)/;

export interface CliOptions {
  readonly cwd?: string;
  /** Added to this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
  /** The command is killed after this long; 60 s by default. */
  readonly timeoutMs?: number;
  /** Through `script`, which joins stderr to stdout. */
  readonly inTerminal?: boolean;
}

/** Starts the real `pontoon` command, by default with no terminal. `output` grows while it runs. */
export function startCli(args: readonly string[], { cwd, env, timeoutMs = 60_000, inTerminal }: CliOptions = {}) {
  const command = inTerminal ? underTerminal(pontoonCommand(args)) : pontoonCommand(args);
  const child = spawn(command.program, command.args, {
    cwd,
    env: { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_CLUSTER.test(name))), ...env },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: timeoutMs,
    killSignal: "SIGKILL",
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, "close").then(() => ({ code: child.exitCode, ...output }));
  return { child, output, ended };
}

function underTerminal({ program, args }: { program: string; args: readonly string[] }) {
  const words = [program, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const line = `stty rows 50 cols 200; TERM=xterm exec ${words.join(" ")}`;
  return { program: "script", args: ["--quiet", "--return", "--flush", "--command", line, "/dev/null"] };
}

/** Runs the command to its end. `code` is null if a signal ended it. */
export function runCli(args: readonly string[], options?: CliOptions) {
  return startCli(args, options).ended;
}
