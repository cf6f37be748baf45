import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { delay, systemClock } from "../../src/base/clock.ts";
import { invariant, messageOf, OperatorError } from "../../src/base/errors.ts";

/** A long wait polls less often, since its checks take CPU from what it waits for. */
const POLL = { minMs: 25, maxMs: 250, shareOfWait: 0.04 };
const WAIT_TIMEOUT_MS = 90_000;
const STOP_TIMEOUT_MS = 60_000;
/** Only this much of the end of a log is ever read. */
const LOG_READ_BYTES = 4 * 1024 * 1024;
const TAIL_LINES = 25;
const TAIL_LINE_LENGTH = 400;

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Opens stdin and stdout to the caller, so that only stderr is logged. */
  readonly piped?: boolean;
}

/** Polls until the check returns something truthy. A check that throws ends the wait. */
export async function waitUntil<T>(
  what: string,
  check: () => T | Promise<T>,
  timeoutMs: number = WAIT_TIMEOUT_MS,
): Promise<NonNullable<T>> {
  const beganMs = systemClock.nowMs();
  do {
    const value = await check();
    if (value) return value;
    const shareMs = (systemClock.nowMs() - beganMs) * POLL.shareOfWait;
    await delay(systemClock, Math.min(Math.max(POLL.minMs, shareMs), POLL.maxMs));
  } while (systemClock.nowMs() < beganMs + timeoutMs);
  throw new OperatorError(`Waited ${timeoutMs / 1000} s for ${what}.`, KEEP_LOGS);
}

export const KEEP_LOGS = "Run again with PONTOON_KEEP=1 to keep every log.";

/** One run of a program, with its output appended to a log file. */
export class Child {
  readonly name: string;
  readonly logFile: string;
  /** Gives the exit code, or null after a signal or a failure to launch. Never rejects. */
  readonly exited: Promise<number | null>;
  readonly #process: ChildProcess;
  readonly #logStartBytes: number;
  #ending: string | undefined;
  #toldToEnd = false;
  /** While this is set, its end is for the caller to judge, and is no death. */
  mayEnd = false;

  constructor(name: string, command: Command, { cwd, logFile }: { cwd: string; logFile: string }) {
    this.name = name;
    this.logFile = logFile;
    const log = openSync(logFile, "a");
    this.#logStartBytes = fstatSync(log).size;
    this.#process = spawn(command.program, command.args, {
      cwd,
      env: { ...process.env, ...command.env },
      stdio: command.piped ? ["pipe", "pipe", log] : ["ignore", log, log],
    });
    closeSync(log);
    // A write to a dead child fails with EPIPE; its exit is what gets reported.
    this.#process.stdin?.on("error", () => {});
    this.exited = new Promise((resolve) => {
      this.#process.on("error", (error) => {
        this.#ending ??= `could not be run (${error.message})`;
        resolve(null);
      });
      this.#process.on("close", (code, signal) => {
        this.#ending ??= signal ? `was ended by ${signal}` : `exited with code ${code}`;
        resolve(code);
      });
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get running(): boolean {
    return this.#ending === undefined;
  }

  /** It ended although nobody stopped or killed it. */
  get died(): boolean {
    return !this.running && !this.#toldToEnd && !this.mayEnd;
  }

  get pipes(): { stdin: Writable; stdout: Readable } {
    const { stdin, stdout } = this.#process;
    invariant(stdin && stdout, `${this.name} was started with pipes`);
    return { stdin, stdout };
  }

  /** What this run has logged. */
  log(): string {
    const file = openSync(this.logFile, "r");
    try {
      const endBytes = fstatSync(file).size;
      const startBytes = Math.max(this.#logStartBytes, endBytes - LOG_READ_BYTES);
      const bytes = Buffer.alloc(endBytes - startBytes);
      return bytes.toString("utf8", 0, readSync(file, bytes, 0, bytes.length, startBytes));
    } finally {
      closeSync(file);
    }
  }

  /** The last lines of the log. A failing JVM logs a long shutdown, so earlier errors are shown before them. */
  tail(): string {
    const lines = this.log().trimEnd().split("\n");
    const errors = lines.slice(0, -TAIL_LINES).filter((line) => /\b(ERROR|FATAL)\b|^\S+(Exception|Error)\b/.test(line));
    const shown = [...errors.slice(-5), ...(errors.length > 0 ? ["..."] : []), ...lines.slice(-TAIL_LINES)];
    return shown.map((line) => `    ${line.slice(0, TAIL_LINE_LENGTH)}`).join("\n");
  }

  failure(what = `${this.name} ${this.#ending ?? "is still running"}.`): OperatorError {
    return new OperatorError(`${what} The log of ${this.name} ends:\n${this.tail()}`, KEEP_LOGS);
  }

  /** Fails at once, with the end of the log, if the process ends first. */
  async waitUntil<T>(what: string, check: () => T | Promise<T>, timeoutMs?: number): Promise<NonNullable<T>> {
    const checkWhileRunning = async (): Promise<T> => {
      const ending = this.#ending;
      const value = await check();
      if (!value && ending) throw new Error(`${this.name} ${ending} during the wait for ${what}.`);
      return value;
    };
    try {
      return await waitUntil(what, checkWhileRunning, timeoutMs);
    } catch (error) {
      throw this.failure(messageOf(error));
    }
  }

  async waitForLog(what: string, pattern: RegExp): Promise<void> {
    await this.waitUntil(what, () => pattern.test(this.log()));
  }

  /** For pausing and resuming; `stop` and `kill` end the process. */
  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    this.#process.kill(signal);
  }

  /** Sends SIGTERM and waits. A process that does not end in time is killed, and that is a failure. */
  async stop(timeoutMs: number = STOP_TIMEOUT_MS): Promise<void> {
    this.#toldToEnd ||= this.running;
    this.#process.kill("SIGTERM");
    let late = false;
    const cancel = systemClock.after(timeoutMs, () => {
      late = this.#process.kill("SIGKILL");
    });
    await this.exited;
    cancel();
    if (late) throw this.failure(`${this.name} did not stop within ${timeoutMs / 1000} s and was killed.`);
  }

  /** The signal is sent before this returns, so it also serves where nothing can be awaited. */
  async kill(): Promise<void> {
    this.#toldToEnd ||= this.running;
    this.#process.kill("SIGKILL");
    await this.exited;
  }
}
