import { readFileSync } from "node:fs";
import { threadId } from "node:worker_threads";
import type { Job } from "../../src/base/workers.ts";

const module = import.meta.url;

/** Returns its thread's id once `wanted` jobs have counted themselves in. */
export const meet: Job<{ arrivals: Int32Array; wanted: number }, number> = {
  module,
  name: "meet",
  run({ arrivals, wanted }) {
    Atomics.add(arrivals, 0, 1);
    Atomics.notify(arrivals, 0);
    for (let seen = Atomics.load(arrivals, 0); seen < wanted; seen = Atomics.load(arrivals, 0)) {
      Atomics.wait(arrivals, 0, seen);
    }
    return threadId;
  },
};

export const readText: Job<string, string> = { module, name: "readText", run: (path) => readFileSync(path, "utf8") };

export const exit: Job<number, never> = { module, name: "exit", run: (code) => process.exit(code) };
