import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { silentLogger } from "../../src/base/logger.ts";
import { systemWorkers, type Workers } from "../../src/base/workers.ts";
import { MIN_STOPPED_LOGS_FOR_THREADS } from "../../src/storage/data/load-on-threads.ts";
import type { LogStore } from "../../src/storage/log-store.ts";
import { batchOf } from "../support/batches.ts";
import { FIRST_SEGMENT, filesIn, ORDERS, useStores, valuesOf } from "./test-store.ts";

const CLEAN_STOP = ".kafka_cleanshutdown";

/** As threads do, it passes only copies. */
function copyingWorkers(onJob: () => void = () => {}): Workers {
  return {
    async run(job, input) {
      await new Promise(setImmediate);
      onJob();
      return structuredClone(job.run(structuredClone(input)));
    },
  };
}

describe("loading logs on worker threads", () => {
  const stores = useStores();
  const logOf = (store: LogStore, index: number) => store.log({ ...ORDERS, index });
  const byProducer = (value: string, sequence: number) => batchOf([{ value }], { producer: { id: 7, sequence } });

  function written(count: number) {
    const path = stores.newPath();
    const store = stores.open(path);
    for (let index = 0; index < count; index++) {
      for (const at of [0, 1]) logOf(store, index).appendAsLeader(byProducer(`${index}.${at}`, at), 3 + at);
      logOf(store, index).setHighWatermark(1n);
    }
    store.checkpoint();
    return { path, store };
  }

  function damage(path: string) {
    const bytes = readFileSync(join(path, FIRST_SEGMENT));
    bytes[70] ^= 1;
    writeFileSync(join(path, FIRST_SEGMENT), bytes);
  }

  it("recovers offsets, epochs and producers after a crash, and logs what it cut", async () => {
    const path = stores.killedCopy(written(3).path);
    appendFileSync(join(path, FIRST_SEGMENT), byProducer("torn", 2).subarray(0, 40));
    const warnings: string[] = [];
    const logger = { ...silentLogger, warn: (_fields: object, message: string) => void warnings.push(message) };
    const store = await stores.openOnThreads(path, systemWorkers, { logger });
    for (const index of [0, 1, 2]) {
      const log = logOf(store, index);
      assert.deepEqual([log.highWatermark, log.endOffset, log.epochAt(0n), log.lastEpoch], [1n, 2n, 3, 4]);
      assert.ok(log.appendAsLeader(byProducer("again", 1), 5).isDuplicate);
      log.appendAsLeader(byProducer("next", 2), 5);
      assert.deepEqual(valuesOf(log), [`${index}.0`, `${index}.1`, "next"]);
    }
    assert.match(warnings.join(), /cut an unfinished write/);
    assert.equal(filesIn(join(path, "orders-0"), ".cut").length, 1);
    assert.match(readFileSync(join(path, "recovery-point-offset-checkpoint"), "utf8"), /^orders 2 2$/m);
  });

  it("refuses to start on damage, cuts nothing, and lets go of the directory", async () => {
    const path = stores.killedCopy(written(2).path);
    damage(path);
    for (const _ of [0, 1]) {
      await assert.rejects(stores.openOnThreads(path, copyingWorkers()), {
        name: "OperatorError",
        message: /00\.log is damaged: at byte 0/,
      });
    }
    assert.deepEqual([filesIn(join(path, "orders-0"), ".cut"), existsSync(join(path, CLEAN_STOP))], [[], false]);
  });

  it("takes only the directory offline whose disk fails a thread", async () => {
    const [failing, sound] = [stores.killedCopy(written(1).path), stores.newPath()];
    rmSync(join(failing, FIRST_SEGMENT));
    symlinkSync("nowhere", join(failing, FIRST_SEGMENT));
    const store = await stores.openOnThreads([failing, sound], systemWorkers);
    assert.deepEqual(
      [store.directories.map(({ isOnline }) => isOnline), logOf(store, 0).isOnline],
      [[false, true], false],
    );
  });

  it("gives up between jobs when the start is abandoned, and leaves the rest for the next start", async () => {
    const path = stores.killedCopy(written(12).path);
    const starting = new AbortController();
    let jobs = 0;
    const workers = copyingWorkers(() => starting.abort(new Error(`stopped in job ${++jobs}`)));
    await assert.rejects(stores.openOnThreads(path, workers, { signal: starting.signal }), /stopped in job 1/);
    assert.ok(jobs < 12 && !existsSync(join(path, CLEAN_STOP)));
    assert.deepEqual(valuesOf(logOf(await stores.openOnThreads(path, copyingWorkers()), 11)), ["11.0", "11.1"]);
  });

  it("uses no thread for a few logs after a clean stop", async () => {
    const { path, store } = written(2);
    await store.close();
    assert.equal(logOf(await stores.openOnThreads(path, copyingWorkers(assert.fail)), 1).endOffset, 2n);
  });

  it("finds the ends of many logs after a clean stop, and leaves a damaged one until it is used", async () => {
    const { path, store } = written(MIN_STOPPED_LOGS_FOR_THREADS);
    await store.close();
    truncateSync(join(path, FIRST_SEGMENT));
    const reopened = await stores.openOnThreads(path, copyingWorkers());
    rmSync(join(path, "orders-1"), { recursive: true });
    assert.equal(logOf(reopened, 1).endOffset, 2n);
    assert.deepEqual(valuesOf(logOf(reopened, 499)), ["499.0", "499.1"]);
    assert.throws(() => logOf(reopened, 0).endOffset, /offline/);
  });
});
