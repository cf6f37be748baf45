import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import type { Random } from "../../../src/base/random.ts";
import { seededRandom } from "../../../src/base/random.ts";
import { CODECS } from "../../../src/protocol/compression.ts";
import { batchOf } from "../../support/batches.ts";
import { filesIn, ORDERS, readAll, useStores, WatchedDisk } from "../test-store.ts";
import { CompactedLog, DELETE_RETENTION_MS, keyed, recordsOf, tableOf } from "./compacted-log.ts";

/** Writes values, tombstones and interleaved transactions, and knows the table that they leave. */
class Workload {
  readonly #random: Random;
  readonly #writes: { pairs: string[]; isVisible: boolean }[] = [];
  readonly #open = new Map<number, { isVisible: boolean }[]>();

  constructor(seed: number) {
    this.#random = seededRandom(seed);
  }

  get table() {
    const table = new Map<string, string>();
    for (const pair of this.#writes.flatMap(({ pairs, isVisible }) => (isVisible ? pairs : []))) {
      const [key, value] = pair.split("=");
      if (value) table.set(key, value);
      else table.delete(key);
    }
    return table;
  }

  /** Leaves no transaction open. */
  run(orders: CompactedLog, steps: number) {
    const { below } = this.#random;
    for (let step = 0; step < steps; step++) {
      const pairs = Array.from({ length: 1 + below(3) }, () => `k${below(25)}=${below(4) ? below(1e6) + 1 : ""}`);
      const id = below(4);
      const write = { pairs, isVisible: id === 0 };
      this.#writes.push(write);
      if (id === 0) orders.write(pairs, { codec: CODECS[below(2)] });
      else {
        orders.writeInTransaction(id, 0, pairs);
        this.#open.set(id, [...(this.#open.get(id) ?? []), write]);
        if (below(2)) this.#end(orders, id);
      }
    }
    for (const id of this.#open.keys()) this.#end(orders, id);
  }

  #end(orders: CompactedLog, id: number) {
    const isCommit = this.#random.below(3) > 0;
    orders.end(id, isCommit);
    for (const write of this.#open.get(id)) write.isVisible = isCommit;
    this.#open.delete(id);
  }
}

describe("compaction, when things go wrong", () => {
  const stores = useStores();

  for (const seed of [1, 2, 3]) {
    it(`never changes the table that a read_committed consumer builds, here or on a copy, seed ${seed}`, async () => {
      const orders = new CompactedLog(stores, {}, { keyMapBytes: seed === 1 ? 1024 : 1 << 20 });
      const workload = new Workload(seed);
      for (let round = 0; round < 8; round++) {
        workload.run(orders, 40);
        await orders.clean(DELETE_RETENTION_MS / 2);
        assert.deepEqual(tableOf(orders.log), workload.table);
      }
      const copy = new CompactedLog(stores);
      copy.append(readAll(orders.log));
      assert.deepEqual([tableOf(copy.log), copy.log.lastStableOffset], [workload.table, orders.log.endOffset]);
      assert.ok(orders.records().length < orders.log.endOffset / 4n);
      assert.deepEqual(orders.errors, []);
    });
  }

  it("loses and revives nothing if it is killed at any step, or again while a start settles that", async () => {
    const orders = new CompactedLog(stores);
    const workload = new Workload(4);
    for (let round = 0; round < 2; round++) {
      await orders.clean();
      workload.run(orders, 14);
    }
    orders.store.checkpoint();
    await orders.clock.advance(0);
    const killed: [step: string, path: string][] = [];
    const killAtEachStep = ({ watched, path }: Pick<CompactedLog, "watched" | "path">) => {
      watched.before = (operation, file) => {
        const isNothing = operation === "sync" || (operation === "remove" && !existsSync(file));
        if (!isNothing && file.includes("orders-0"))
          killed.push([`${operation} ${basename(file)}`, stores.killedCopy(path)]);
      };
    };
    killAtEachStep(orders);
    await orders.clean(DELETE_RETENTION_MS);
    orders.watched.before = () => {};
    const steps = killed.map(([step]) => step).join();
    for (const step of [/write \d+.txnindex.cleaned/, /rename \d+.log.cleaned/, /rename \d+.log,/, /txnindex.swap/]) {
      assert.match(steps, step);
    }

    const [, halfSwapped] = killed.find(([step]) => /^rename \d+.log$/.test(step));
    const second = { watched: new WatchedDisk(), path: stores.killedCopy(halfSwapped) };
    killAtEachStep(second);
    stores.open(second.path, { disk: second.watched.disk, compacts: false });
    second.watched.before = () => {};

    for (const [step, path] of killed) {
      const restarted = new CompactedLog(stores, {}, { path });
      const check = () => assert.deepEqual([tableOf(restarted.log), restarted.leftovers()], [workload.table, []], step);
      check();
      await restarted.clean(DELETE_RETENTION_MS * 3);
      check();
      assert.deepEqual([restarted.log.lastStableOffset, restarted.errors], [orders.log.endOffset, []], step);
      await restarted.store.close();
    }
  }).timeout(120_000);

  it("syncs the new files before it touches the old, and compacts nothing that is not synced", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1", "a=2"]);
    orders.roll();
    orders.clock.advance(DELETE_RETENTION_MS).catch(assert.ifError);
    for (let turn = 0; turn < 50; turn++) await Promise.resolve();
    assert.equal(orders.passCount, 0);
    const unsynced: string[] = [];
    orders.watched.before = (operation, path) => {
      if (operation !== "rename" || !path.endsWith(".cleaned")) return;
      unsynced.push(...[...orders.watched.syncedBytes.keys()].filter((one) => one.endsWith(".cleaned")));
    };
    await orders.clean();
    assert.deepEqual([orders.records(), unsynced], [["1:a=2"], []]);
  });

  for (const step of ["map", "rewrite"] as const) {
    /** Five segments, each with `a` and a key of its own. */
    const interrupted = async (action: (orders: CompactedLog) => void) => {
      const orders = new CompactedLog(stores);
      for (let index = 0; index < 5; index++) orders.write([`a=${index}`, `k${index}=1`, `~=${"~".repeat(600)}`]);
      orders.afterStep = (done) => {
        if (done !== step) return;
        orders.afterStep = () => {};
        action(orders);
      };
      await orders.clean();
      await orders.clean();
      assert.deepEqual([orders.leftovers(), orders.errors], [[], []]);
      return orders;
    };

    it(`keeps a value whose successor is truncated after the ${step} step`, async () => {
      const orders = await interrupted(({ log }) => log.truncateTo(3n));
      assert.deepEqual(orders.records(), ["0:a=0", "1:k0=1"]);
    });

    it(`brings back no segment that is deleted after the ${step} step, and finishes the rest`, async () => {
      const orders = await interrupted(({ log }) => log.raiseStartOffset(6n));
      assert.deepEqual(orders.records(), ["7:k2=1", "9:a=3", "10:k3=1", "12:a=4", "13:k4=1"]);
      assert.equal(filesIn(orders.directory, ".log")[0].name, "00000000000000000006.log");
    });

    it(`leaves alone a topic of the same name that is created after the ${step} step`, async () => {
      const successor = { ...ORDERS, topicId: "c3VjY2Vzc29yLXRvcGljLQ" };
      const { store } = await interrupted(({ store }) => {
        store.delete(ORDERS);
        store.log(successor).appendAsLeader(batchOf(keyed(["a=new", "a=newer"])), 0);
      });
      assert.deepEqual(recordsOf(store.log(successor)), ["0:a=new", "1:a=newer"]);
    });

    it(`removes nothing if the topic stops being compacted after the ${step} step`, async () => {
      const orders = await interrupted((one) => one.configure({ "cleanup.policy": "delete" }));
      assert.equal(orders.records().length, 10);
    });
  }

  it("compacts again what is written in the place of a truncated end", async () => {
    const orders = new CompactedLog(stores);
    for (const key of "abcd") orders.write([`${key}=1`]);
    orders.roll();
    await orders.clean();
    orders.log.truncateTo(1n);
    orders.write(["a=2"]);
    orders.roll();
    const restarted = new CompactedLog(stores, {}, { path: stores.killedCopy(orders.path) });
    restarted.log.setHighWatermark(3n);
    for (const one of [orders, restarted]) {
      await one.clean();
      assert.deepEqual(one.records(), ["1:a=2"]);
    }
  });

  it("does not reopen a transaction whose marker is gone when a truncation makes it replay its producers", async () => {
    const orders = new CompactedLog(stores);
    orders.writeInTransaction(1, 0, ["a=1"]);
    for (const key of "bc") orders.write([`${key}=${"1".repeat(600)}`]);
    orders.end(1, false);
    orders.writeInTransaction(1, 1, ["d=1"]);
    orders.end(1, true);
    for (let round = 0; round < 3; round++) {
      orders.roll();
      await orders.clean(DELETE_RETENTION_MS);
    }
    assert.ok(!orders.records().includes("3:abort"));
    orders.log.truncateTo(4n);
    assert.equal(orders.log.lastStableOffset, orders.log.endOffset);
  });

  it("reports a damaged batch once, changes nothing, and goes on serving", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1"]);
    orders.write(["a=2"]);
    orders.roll();
    const [{ path }] = filesIn(orders.directory, ".log");
    const damaged = readFileSync(path);
    damaged[damaged.length - 2] ^= 1;
    writeFileSync(path, damaged);
    await orders.clean();
    orders.roll();
    await orders.clean();
    assert.deepEqual(
      [orders.errors, readFileSync(path), orders.log.isOnline],
      [["a batch fails its checksum"], damaged, true],
    );
  });

  it("gives up a pass that finds the disk full, keeps the directory online, and tries again later", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1", "a=2"]);
    orders.roll();
    orders.watched.before = (operation, path) => {
      if (operation === "write" && path.endsWith(".cleaned"))
        throw Object.assign(new Error("ENOSPC"), { syscall: "write" });
    };
    await orders.clean();
    assert.deepEqual([orders.errors, orders.leftovers(), orders.records().length], [["ENOSPC"], [], 2]);
    orders.watched.before = () => {};
    await orders.clean(3_600_000);
    assert.deepEqual(orders.records(), ["1:a=2"]);
  });
});
