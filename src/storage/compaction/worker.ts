// The entry point of the compaction thread. An error ends the thread, which the cleaner hears of.
import { parentPort } from "node:worker_threads";
import { systemClock } from "../../base/clock.ts";
import { Throttle } from "../../base/throttle.ts";
import { systemLogDisk } from "../data/log-disk.ts";
import { Pass } from "./pass.ts";
import type { Step } from "./thread.ts";

const neverSet = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
let pass: Pass | undefined;

parentPort?.on("message", (step: Step) => {
  if ("baseOffsets" in step) return parentPort?.postMessage(pass?.rewrite(step.baseOffsets));
  const throttle = new Throttle(systemClock, () => step.plan.maxBytesPerSecond);
  // Lets go of the last pass's keys first.
  pass = undefined;
  pass = new Pass(systemLogDisk, step.plan, (sizeBytes) => {
    throttle.spend(sizeBytes);
    for (let waitMs = throttle.waitMs(); waitMs > 0; waitMs = throttle.waitMs()) Atomics.wait(neverSet, 0, 0, waitMs);
  });
  parentPort?.postMessage(pass.mappedOffset);
});
