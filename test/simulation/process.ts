import { type Clock, delay } from "../../src/base/clock.ts";
import { type Logger, silentLogger } from "../../src/base/logger.ts";
import { type Dial, dialOver } from "../../src/network/client.ts";
import type { World } from "./world.ts";

export const START_WALL_MS = 1_700_000_000_000;

/** One run of a program. Timers and packets reach it only through `run`, so a killed one never moves again. */
export class Process {
  isAlive = true;
  /** What its kernel does when it dies. */
  readonly onExit = new Set<() => void>();
  readonly clock: Clock;
  readonly logger: Logger;
  readonly dial: Dial;
  /** What arrived during a pause, in order. */
  #backlog: (() => void)[] | undefined;

  constructor(
    readonly host: string,
    readonly world: World,
  ) {
    const { timeline, network } = world;
    this.clock = {
      nowMs: () => timeline.nowMs,
      wallMs: () => START_WALL_MS + timeline.nowMs,
      after: (delayMs, action) => {
        let isCancelled = false;
        const cancel = timeline.after(delayMs, () => this.run(() => isCancelled || action()));
        return () => {
          isCancelled = true;
          cancel();
        };
      },
    };
    const note = (fields: object, message: string) => world.note(host, message, fields);
    this.logger = { ...silentLogger, info: note, warn: note, error: note, child: () => this.logger };
    this.dial = dialOver((address) => network.connect(this, address), host);
  }

  /** What production code is given in place of the real thing. */
  get surroundings() {
    const { clock, logger, dial } = this;
    return { clock, logger, dial, random: this.world.random };
  }

  run(action: () => void) {
    if (this.#backlog) this.#backlog.push(action);
    else if (this.isAlive) action();
  }

  /** A task that fails, fails the simulation. */
  spawn(task: Promise<unknown>) {
    task.catch((error) => this.isAlive && this.world.fail(error));
  }

  sleep(delayMs: number, signal?: AbortSignal) {
    return delay(this.clock, delayMs, signal);
  }

  pause(forMs: number) {
    if (this.#backlog) return;
    const backlog: (() => void)[] = [];
    const resume = () => {
      const action = this.isAlive ? backlog.shift() : undefined;
      if (action) this.world.timeline.after(0, resume);
      else this.#backlog = undefined;
      action?.();
    };
    this.#backlog = backlog;
    this.world.timeline.after(forMs, resume);
  }

  kill() {
    if (!this.isAlive) return;
    this.isAlive = false;
    for (const action of [...this.onExit]) action();
  }
}
