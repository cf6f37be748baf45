import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { ATTRIBUTE } from "../../src/protocol/record-batch.ts";
import type { LogStore } from "../../src/storage/log-store.ts";
import { batchOf, markerBatch } from "../support/batches.ts";
import { waitFor } from "../support/wait.ts";
import { configWith, ManualClock, ORDERS, STORE_SETTINGS, useStores, valuesOf, WatchedDisk } from "./test-store.ts";

const config = configWith({ "segment.bytes": 1000 });
const diskFault = Object.assign(new Error("EIO"), { syscall: "write" });
const foldersIn = (path: string) => readdirSync(path).filter((name) => name.startsWith("orders-0"));

describe("moving a log to another directory", () => {
  const stores = useStores();

  /** A log of several segments in `from`, with an aborted transaction and a raised start. */
  function start(moveBytesPerSecond = Infinity) {
    const [from, to, clock, watched] = [stores.newPath(), stores.newPath(), new ManualClock(), new WatchedDisk()];
    const settings = { ...STORE_SETTINGS, moveBytesPerSecond };
    const store = stores.open([from, to], { config, clock, settings, disk: watched.disk });
    const log = store.log(ORDERS, store.directories[0].id);
    const write = (options = {}) => {
      log.appendAsFollower(
        batchOf([{ value: String(log.endOffset).repeat(200) }], { ...options, baseOffset: log.endOffset }),
        0,
      );
      log.setHighWatermark(log.endOffset);
    };
    for (let count = 0; count < 5; count++) write({ producer: { id: 1, sequence: count } });
    write({ producer: { id: 2, sequence: 0 }, attributes: ATTRIBUTE.transactional });
    log.appendAsFollower(markerBatch(2, false, { baseOffset: 6n }), 0);
    write();
    log.raiseStartOffset(1n);
    store.checkpoint();
    const finish = async (between = () => {}) => {
      for (let turn = 0; store.moveOf(ORDERS); turn++) {
        assert.ok(turn < 500, "the move does not end");
        between();
        await clock.advance(100);
      }
    };
    return { from, to, clock, watched, store, log, write, finish };
  }

  function stateOf(store: LogStore) {
    const log = store.log(ORDERS);
    const retry = log.appendAsLeader(batchOf([{ value: "x" }], { producer: { id: 1, sequence: 4 } }), 0);
    return [valuesOf(log), log.startOffset, log.highWatermark, log.abortedTransactions(0n, 8n), retry];
  }

  it("takes everything along while the log is written, and a restart finds it there", async () => {
    const { from, to, store, log, write, finish } = start();
    store.move(ORDERS, to);
    assert.deepEqual(store.moveOf(ORDERS), { directoryId: store.directories[1].id, sizeBytes: 0, endOffset: 0n });
    await finish(write);
    write();
    assert.deepEqual([log.directoryId, foldersIn(from), foldersIn(to)], [store.directories[1].id, [], ["orders-0"]]);
    assert.equal(valuesOf(log).length, Number(log.endOffset - 1n));
    const state = stateOf(store);
    assert.deepEqual(state[3], [{ producerId: 2n, firstOffset: 5n }]);
    await store.close();
    assert.deepEqual(stateOf(stores.open([from, to], { config })), state);
  });

  it("loses nothing if it is killed at any step, and the next start carries on", async () => {
    const { from, to, watched, store, finish } = start();
    const state = stateOf(store);
    store.move(ORDERS, to);
    const killed: [step: string, paths: string[]][] = [];
    watched.before = (operation, path) => {
      const step = `${operation} ${basename(path)}`;
      if (operation === "sync" || operation === "truncate") return;
      killed.push([step, [from, to].map((one) => stores.killedCopy(one))]);
    };
    await finish();
    watched.before = () => {};
    assert.match(killed.map(([step]) => step).join(), /rename orders-0,rename orders-0.\w+-future/);
    for (const [step, paths] of killed) {
      const clock = new ManualClock();
      const restarted = stores.open(paths, { config, clock });
      assert.deepEqual(stateOf(restarted), state, step);
      while (restarted.moveOf(ORDERS)) await clock.advance(0);
      assert.deepEqual([stateOf(restarted), existsSync(join(paths[1], "orders-0"))], [state, true], step);
      await restarted.close();
    }
  }).timeout(120_000);

  it("does not take an unfinished copy for a partition whose directory is gone", async () => {
    const { from, to, clock, store } = start();
    store.move(ORDERS, to);
    while (store.moveOf(ORDERS).sizeBytes === 0) await clock.advance(0);
    const paths = [from, to].map((one) => stores.killedCopy(one));
    rmSync(join(paths[0], "orders-0"), { recursive: true });
    assert.equal(stores.open(paths, { config }).log(ORDERS).isOnDisk, false);
  });

  it("leaves only an empty copy at a clean stop, and begins again from that", async () => {
    const { from, to, clock, store } = start();
    store.move(ORDERS, to);
    while (store.moveOf(ORDERS).sizeBytes === 0) await clock.advance(0);
    await store.close();
    const future = foldersIn(to).find((name) => name.endsWith("-future"));
    assert.deepEqual(readdirSync(join(to, future)), ["partition.metadata", "pontoon-unfinished-copy"]);
    stores.open([from, to], { config });
    await waitFor("the move", () => foldersIn(to).join() === "orders-0");
  });

  it("follows a truncation and a deletion of old segments", async () => {
    const { to, clock, store, log, write, finish } = start();
    store.move(ORDERS, to);
    while (store.moveOf(ORDERS).sizeBytes < 1000) await clock.advance(0);
    log.truncateTo(4n);
    for (let count = 0; count < 6; count++) write();
    while (store.moveOf(ORDERS).sizeBytes < 1000) await clock.advance(0);
    for (let turn = 0; turn < 6; turn++) await clock.advance(0);
    log.raiseStartOffset(6n);
    const values = valuesOf(log);
    await finish();
    assert.deepEqual([valuesOf(log), log.abortedTransactions(0n, 10n)], [values, []]);
    assert.ok(!existsSync(join(to, "orders-0", "00000000000000000000.log")));
  });

  it("keeps to its rate, and takes a new one at once", async () => {
    const { to, clock, store, finish } = start(10);
    store.move(ORDERS, to);
    for (let turn = 0; turn < 30; turn++) await clock.advance(1000);
    assert.ok(store.moveOf(ORDERS).sizeBytes < 1000);
    store.configure(STORE_SETTINGS);
    await finish();
  });

  it("is cancelled by naming the log's own directory, by a deletion, and by a fault of the other disk", async () => {
    const { from, to, clock, watched, store, log } = start();
    const isCancelled = async () => {
      for (let turn = 0; turn < 5; turn++) await clock.advance(0);
      return store.moveOf(ORDERS) === undefined;
    };
    store.move(ORDERS, to);
    store.move(ORDERS, from);
    assert.deepEqual([await isCancelled(), foldersIn(to)], [true, []]);

    const other = { ...ORDERS, index: 1 };
    store.log(other, store.directories[0].id).appendAsLeader(batchOf([{ value: "x" }]), 0);
    store.move(other, to);
    store.delete(other);
    assert.deepEqual([await isCancelled(), readdirSync(to).filter((name) => name.startsWith("orders"))], [true, []]);

    const values = valuesOf(log);
    watched.before = (operation, path) => {
      if (operation === "rename" && path.endsWith("-future")) throw diskFault;
    };
    store.move(ORDERS, to);
    while (!(await isCancelled()));
    assert.deepEqual([valuesOf(log), foldersIn(from), store.directories[1].isOnline], [values, ["orders-0"], false]);
    assert.throws(() => store.move(ORDERS, to), { code: ErrorCode.KAFKA_STORAGE_ERROR });
  });

  it("keeps the finished copy if the old disk fails just as the original is retired", async () => {
    const { from, to, watched, store, log, finish } = start();
    const values = valuesOf(log);
    watched.before = (operation, path) => {
      if (operation === "sync" && path === from && !existsSync(join(from, "orders-0"))) throw diskFault;
    };
    store.move(ORDERS, to);
    await finish();
    assert.equal(store.directories[0].isOnline, false);
    await store.close();
    assert.deepEqual(valuesOf(stores.open([from, to], { config }).log(ORDERS)).slice(-values.length), values);
  });

  it("starts no empty log in the old place, which the controller may still name, while the new disk is offline", async () => {
    const { from, to, watched, store, finish } = start();
    const oldId = store.directories[0].id;
    store.move(ORDERS, to);
    await finish();
    await store.close();
    watched.before = (_operation, path) => {
      if (path.startsWith(to)) throw diskFault;
    };
    const restarted = stores.open([from, to], { config, disk: watched.disk });
    const logs = [ORDERS, { ...ORDERS, index: 1 }].map((partition) => restarted.log(partition, oldId));
    assert.deepEqual(
      logs.map(({ isOnline }) => isOnline),
      [false, true],
    );
  });

  it("puts an empty or a future replica straight in the directory, and refuses what it cannot do", () => {
    const { to, store } = start();
    const [empty, coming] = [1, 2].map((index) => ({ ...ORDERS, index }));
    store.log(empty, store.directories[0].id);
    store.move(empty, to);
    assert.ok(existsSync(join(to, "orders-1")));
    store.prefer("orders", 2, to);
    assert.equal(store.log(coming).directoryId, store.directories[1].id);
    assert.throws(() => store.move(ORDERS, "/nowhere"), { code: ErrorCode.LOG_DIR_NOT_FOUND });
    const long = { ...ORDERS, topicName: "t".repeat(249) };
    store.log(long, store.directories[0].id).appendAsLeader(batchOf([{ value: "x" }]), 0);
    assert.throws(() => store.move(long, to), { code: ErrorCode.INVALID_TOPIC_EXCEPTION });
  });
});
