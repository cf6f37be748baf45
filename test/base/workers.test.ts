import assert from "node:assert/strict";
import { syncBuiltinESMExports } from "node:module";
import threads from "node:worker_threads";
import { WorkerPool } from "../../src/base/workers.ts";
import { exit, meet, readText } from "../support/worker-jobs.ts";

describe("the worker pool", function () {
  this.timeout(60_000);
  const pool = new WorkerPool(2);
  const counter = () => new Int32Array(new SharedArrayBuffer(4));

  it("runs jobs side by side, on no more threads than its limit", async () => {
    const arrivals = counter();
    const threadIds = await Promise.all([1, 2, 3, 4, 5].map(() => pool.run(meet, { arrivals, wanted: 2 })));
    assert.equal(new Set(threadIds).size, 2);
    assert.ok(!threadIds.includes(0));
  });

  it("passes on what a job throws, with its code", async () => {
    await assert.rejects(pool.run(readText, "/no/such/file"), { code: "ENOENT", message: /no such file/ });
  });

  it("fails only the job of a thread that dies", async () => {
    const lost = pool.run(exit, 7);
    const next = pool.run(meet, { arrivals: counter(), wanted: 1 });
    await assert.rejects(lost, /ended with code 7/);
    assert.ok((await next) > 0);
  });

  it("fails a job for which the system gives no thread, and never runs it later", async () => {
    const lone = new WorkerPool(1);
    const arrivals = counter();
    const { Worker } = threads;
    threads.Worker = class {
      constructor() {
        throw new Error("EAGAIN");
      }
    } as typeof Worker;
    syncBuiltinESMExports();
    const refused = lone.run(meet, { arrivals, wanted: 1 });
    threads.Worker = Worker;
    syncBuiltinESMExports();
    await assert.rejects(refused, /EAGAIN/);
    await lone.run(meet, { arrivals, wanted: 1 });
    assert.equal(arrivals[0], 1);
  });
});
