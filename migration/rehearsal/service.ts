import { invariant } from "../../src/base/errors.ts";
import type { Child, Command } from "./child.ts";
import type { Workspace } from "./workspace.ts";

/** A server that can be stopped and started again, on the same ports and data. */
export abstract class Service {
  readonly name: string;
  readonly #workspace: Workspace;
  #process: Child | undefined;
  #starts = 0;

  constructor(workspace: Workspace, name: string) {
    this.#workspace = workspace;
    this.name = workspace.uniqueName(name);
  }

  /** The latest run: its log, its exit, and signals to pause it. */
  get process(): Child {
    invariant(this.#process, `${this.name} has been started`);
    return this.#process;
  }

  get running(): boolean {
    return this.#process?.running ?? false;
  }

  get restarts(): number {
    return Math.max(0, this.#starts - 1);
  }

  /** A clean shutdown, by SIGTERM. */
  async stop(): Promise<void> {
    await this.#process?.stop();
  }

  async kill(): Promise<void> {
    await this.#process?.kill();
  }

  protected launch(command: Command): Child {
    invariant(!this.running, `${this.name} is stopped before it is started again`);
    this.#process = this.#workspace.spawn(this.name, command);
    this.#starts++;
    return this.#process;
  }
}
