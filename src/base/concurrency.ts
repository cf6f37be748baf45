import { setMaxListeners } from "node:events";
import type { Clock } from "./clock.ts";

/** Waits for the task, but no longer than the timeout. The task goes on. */
export function within(clock: Clock, timeoutMs: number, task: Promise<unknown>): Promise<void> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(timeoutMs, resolve);
    task.finally(cancel).then(() => resolve(), reject);
  });
}

/** Runs tasks one at a time, in the order given. */
export class Lane {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }
}

/** Tells one loop that there is work. Raising it many times before the loop looks wakes it once. */
export class Wakeup {
  #raised = false;
  #wake: (() => void) | undefined;

  readonly raise = (): void => {
    this.#raised = true;
    this.#wake?.();
  };

  /** Throws the signal's reason once it aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    if (!this.#raised && !signal.aborted) {
      signal.addEventListener("abort", this.raise);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      signal.removeEventListener("abort", this.raise);
    }
    this.#raised = false;
    signal.throwIfAborted();
  }

  /** Looks at the condition each time this is raised. False if the time runs out first. */
  async until(condition: () => boolean, signal: AbortSignal, clock: Clock, timeoutMs?: number): Promise<boolean> {
    let timedOut = false;
    const giveUp = (): void => {
      timedOut = true;
      this.raise();
    };
    const cancel = timeoutMs === undefined ? undefined : clock.after(timeoutMs, giveUp);
    try {
      while (!condition() && !timedOut) await this.wait(signal);
      return condition();
    } finally {
      cancel?.();
    }
  }
}

/** Tasks that live and die together: the first failure, or the parent's end, aborts them all. */
export class Scope {
  readonly #ending = new AbortController();
  readonly #tasks = new Set<Promise<void>>();

  constructor(parent: AbortSignal) {
    setMaxListeners(0, this.signal);
    const follow = (): void => this.end(parent.reason);
    if (parent.aborted) follow();
    else parent.addEventListener("abort", follow);
    this.onEnd(() => parent.removeEventListener("abort", follow));
  }

  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  /** Only the first reason counts. */
  readonly end = (reason?: unknown): void => this.#ending.abort(reason);

  onEnd(action: () => void): void {
    if (this.signal.aborted) action();
    else this.signal.addEventListener("abort", action);
  }

  spawn(task: Promise<unknown>): void {
    const watched = task.then(() => {}, this.end).finally(() => this.#tasks.delete(watched));
    this.#tasks.add(watched);
  }

  /** Runs the task as the scope's last. Returns once all have stopped, and throws what ended them if the task did not. */
  async finishWith<T>(task: Promise<T>): Promise<T> {
    try {
      return await task;
    } catch (error) {
      this.end(error);
      throw this.signal.reason;
    } finally {
      this.end();
      while (this.#tasks.size > 0) await Promise.all(this.#tasks);
    }
  }
}
