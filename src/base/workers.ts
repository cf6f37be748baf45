// Work that would hold up the event loop runs on a pool of threads, which the whole process shares.
import { availableParallelism } from "node:os";
import type { Worker } from "node:worker_threads";
import { startThread } from "./threads.ts";

/** Two at least, so that one long job does not hold up all the short ones. */
export const MAX_WORKER_THREADS = Math.min(Math.max(availableParallelism(), 2), 8);
/** A thread takes about 10 MB, so one that has had no job for this long ends. */
const IDLE_THREAD_MS = 30_000;

/**
 * Its module must export it under `name`. Input and output are cloned, so a Buffer arrives as a Uint8Array, with all the
 * memory that it is a view of. An error arrives without its class: return a failure that the caller must tell apart.
 */
export interface Job<Input, Output> {
  /** The `import.meta.url` of its module. */
  readonly module: string;
  readonly name: string;
  run(input: Input): Output;
}

/** All threads for jobs come through here, so that a simulation can do without them. */
export interface Workers {
  /** Jobs start in the order given, and may end in any. What is `moved` is not copied, and is the caller's no more. */
  run<Input, Output>(job: Job<Input, Output>, input: Input, moved?: readonly ArrayBuffer[]): Promise<Output>;
}

export interface Order {
  readonly module: string;
  readonly name: string;
  readonly input: unknown;
}

/** `properties` are those that cloning drops from an error, such as a system error's code. */
export type Outcome = { readonly output: unknown } | { readonly error: unknown; readonly properties: object };

interface Task {
  readonly order: Order;
  readonly moved: readonly ArrayBuffer[];
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

interface Thread {
  readonly worker: Worker;
  readonly idleTimer: NodeJS.Timeout;
  task: Task | undefined;
}

/** Threads start when they are needed, and keep the process alive only while they work. */
export class WorkerPool implements Workers {
  readonly #maxThreads: number;
  readonly #threads = new Set<Thread>();
  readonly #queue: Task[] = [];

  constructor(maxThreads: number) {
    this.#maxThreads = maxThreads;
  }

  run<Input, Output>(job: Job<Input, Output>, input: Input, moved: readonly ArrayBuffer[] = []): Promise<Output> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ order: { module: job.module, name: job.name, input }, moved, resolve, reject });
      this.#assign();
    });
  }

  #assign(): void {
    for (let task = this.#queue[0]; task; task = this.#queue[0]) {
      try {
        const thread = this.#freeThread();
        if (!thread) return;
        thread.worker.postMessage(task.order, task.moved);
        thread.task = task;
        thread.worker.ref();
      } catch (error) {
        task.reject(error);
      }
      this.#queue.shift();
    }
  }

  /** The oldest, whose code is warmest, so that the others can fall idle and end. */
  #freeThread(): Thread | undefined {
    for (const thread of this.#threads) if (!thread.task) return thread;
    return this.#threads.size < this.#maxThreads ? this.#start() : undefined;
  }

  #start(): Thread {
    const worker = startThread(import.meta.url, "worker-main");
    const endIfIdle = (): void => {
      if (!thread.task && this.#threads.delete(thread)) void worker.terminate();
    };
    const thread: Thread = { worker, idleTimer: setTimeout(endIfIdle, IDLE_THREAD_MS).unref(), task: undefined };
    worker.on("message", (outcome: Outcome) => this.#finish(thread, outcome));
    worker.on("error", (error) => this.#lose(thread, error));
    worker.on("exit", (code) => this.#lose(thread, new Error(`a worker thread ended with code ${code}`)));
    worker.unref();
    this.#threads.add(thread);
    return thread;
  }

  #finish(thread: Thread, outcome: Outcome): void {
    const { task } = thread;
    thread.task = undefined;
    this.#assign();
    if (!thread.task) thread.worker.unref();
    thread.idleTimer.refresh();
    if ("output" in outcome) task?.resolve(outcome.output);
    else task?.reject(Object.assign(Object(outcome.error), outcome.properties));
  }

  #lose(thread: Thread, error: Error): void {
    clearTimeout(thread.idleTimer);
    this.#threads.delete(thread);
    thread.task?.reject(error);
    this.#assign();
  }
}

export const systemWorkers: Workers = new WorkerPool(MAX_WORKER_THREADS);
