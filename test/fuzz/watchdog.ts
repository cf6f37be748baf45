// A loop that never ends cannot report itself, so another thread does, and then ends the process.
import { Worker } from "node:worker_threads";

const PROGRAM = `
  const { workerData: { beats, words, timeoutMs } } = require("node:worker_threads");
  for (let seen = 0; Atomics.wait(beats, 0, seen, timeoutMs) !== "timed-out" || beats[0] !== seen; ) seen = beats[0];
  require("node:fs").writeSync(2, Buffer.from(words).toString().split("\\0")[0] + "\\n");
  process.kill(process.pid, "SIGKILL");
`;

export class Watchdog {
  readonly #beats = new Int32Array(new SharedArrayBuffer(4));
  readonly #words = new Uint8Array(new SharedArrayBuffer(1024));
  readonly #worker: Worker;

  constructor(timeoutMs: number) {
    const workerData = { beats: this.#beats, words: this.#words, timeoutMs };
    this.#worker = new Worker(PROGRAM, { eval: true, execArgv: [], workerData });
  }

  /** The words are printed if no further call comes in time. */
  expectProgress(lastWords: string) {
    this.#words.set(Buffer.from(`${lastWords}\0`));
    Atomics.add(this.#beats, 0, 1);
  }

  async close() {
    await this.#worker.terminate();
  }
}
