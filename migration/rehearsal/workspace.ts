import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { systemClock } from "../../src/base/clock.ts";
import { messageOf, OperatorError } from "../../src/base/errors.ts";
import { formatProperties } from "../../src/base/properties.ts";
import { Child, type Command } from "./child.ts";
import { PortPool } from "./ports.ts";

const RUN_TIMEOUT_MS = 180_000;
/** A terminal sends SIGQUIT to the children too, but a JVM answers it with a thread dump and runs on. */
const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

export interface WorkspaceOptions {
  /** Where the folder is made; the system's temporary folder by default. */
  readonly parent?: string;
  /** Leaves the folder in place. Processes are ended all the same. */
  readonly keep?: boolean;
}

export interface RunResult {
  /** Null if a signal ended the program. */
  readonly exitCode: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** A temporary folder, with the processes and ports that belong to it. None outlives this process, unless it gets SIGKILL. */
export class Workspace {
  static readonly #open = new Set<Workspace>();

  readonly dir: string;
  readonly ports = new PortPool();
  /** For the programs that `run` starts. The operator's own logins have no business here. */
  readonly commandEnv = {
    KAFKA_OPTS: "",
    PONTOON_TLS_CA: "",
    PONTOON_TLS_CERT: "",
    PONTOON_TLS_KEY: "",
    PONTOON_USER: "",
    PONTOON_PASSWORD_FILE: "",
  };
  readonly #keep: boolean;
  /** The latest run under each name. */
  readonly #services = new Map<string, Child>();
  readonly #children = new Set<Child>();
  readonly #nameCounts = new Map<string, number>();
  #closing = false;

  constructor({ parent = tmpdir(), keep = false }: WorkspaceOptions = {}) {
    this.#keep = keep;
    // Before the folder exists, so that no signal can fall between the two.
    if (Workspace.#open.size === 0) Workspace.#guardExit("on");
    Workspace.#open.add(this);
    try {
      this.dir = mkdtempSync(resolve(parent, "pontoon-"));
    } catch (error) {
      this.#forget();
      throw new OperatorError(
        `Cannot make a folder in ${parent}: ${messageOf(error)}.`,
        "Make that folder writable, or choose another with TMPDIR (or PONTOON_CACHE_DIR, for the cache).",
      );
    }
    mkdirSync(this.path("logs"));
  }

  static async use<T>(options: WorkspaceOptions, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const workspace = new Workspace(options);
    try {
      return await work(workspace);
    } finally {
      await workspace.close();
    }
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  /** Returns the file's full path. */
  write(name: string, content: string | Buffer, mode?: number): string {
    const file = this.path(name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    return file;
  }

  writeProperties(name: string, entries: Iterable<readonly [string, string]>, mode?: number): string {
    return this.write(name, Buffer.from(formatProperties(entries), "latin1"), mode);
  }

  /** The name itself at first, then with `.2`, `.3` and so on, so that two clusters can share a workspace. */
  uniqueName(name: string): string {
    const count = (this.#nameCounts.get(name) ?? 0) + 1;
    this.#nameCounts.set(name, count);
    return count === 1 ? name : `${name}.${count}`;
  }

  /** Starts a program that runs until it is told to stop. Runs under one name share a log. */
  spawn(name: string, command: Command): Child {
    const child = this.#launch(name, command);
    this.#services.set(name, child);
    return child;
  }

  /** Runs a program to its end. Only a timeout is a failure; the caller judges the exit code. */
  async run(name: string, command: Command, { input = "", timeoutMs = RUN_TIMEOUT_MS } = {}): Promise<RunResult> {
    const child = this.#launch(this.uniqueName(name), {
      ...command,
      env: { ...this.commandEnv, ...command.env },
      piped: true,
    });
    child.pipes.stdin.end(input);
    const cancel = systemClock.after(timeoutMs, () => void child.kill());
    const [stdout, exitCode] = await Promise.all([text(child.pipes.stdout).catch(() => ""), child.exited]);
    cancel();
    this.#requireOpen(name);
    if (!child.died) throw child.failure(`${name} did not finish within ${timeoutMs / 1000} s.`);
    return { exitCode, stdout, stderr: child.log() };
  }

  /** The latest run of everything that was spawned. */
  get services(): Child[] {
    return [...this.#services.values()];
  }

  async close(): Promise<void> {
    if (!Workspace.#open.has(this)) return;
    this.#closing = true;
    await Promise.all([...this.#children].map((child) => child.kill()));
    await this.ports.release();
    this.#removeFolder();
    this.#forget();
  }

  #requireOpen(name: string): void {
    if (this.#closing) throw new Error(`The workspace of ${name} is closed`);
  }

  #launch(name: string, command: Command): Child {
    this.#requireOpen(name);
    const child = new Child(name, command, { cwd: this.dir, logFile: this.path("logs", `${name}.log`) });
    this.#children.add(child);
    void child.exited.then(() => this.#children.delete(child));
    return child;
  }

  #removeFolder(): void {
    // A process that has just been killed may still finish creating a file.
    if (!this.#keep) rmSync(this.dir, { recursive: true, force: true, maxRetries: 10, retryDelay: 20 });
  }

  #forget(): void {
    Workspace.#open.delete(this);
    if (Workspace.#open.size === 0) Workspace.#guardExit("off");
  }

  static #guardExit(change: "on" | "off"): void {
    const events: NodeJS.EventEmitter = process;
    events[change]("exit", Workspace.#abandonAll);
    for (const signal of ENDING_SIGNALS) events[change](signal, Workspace.#exitOnSignal);
  }

  static #exitOnSignal(signal: NodeJS.Signals): void {
    process.exit(128 + constants.signals[signal]);
  }

  /** Synchronous, since nothing else runs once the process is exiting. */
  static #abandonAll(): void {
    for (const workspace of Workspace.#open) for (const child of workspace.#children) void child.kill();
    for (const workspace of Workspace.#open) workspace.#removeFolder();
  }
}
