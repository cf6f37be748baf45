import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { silentLogger } from "../../../src/base/logger.ts";
import { NO_PARTITIONS, type Transaction } from "../../../src/broker/transactions/core/transaction.ts";
import { end, initialize } from "../../../src/broker/transactions/core/transitions.ts";
import { encodeTransaction } from "../../../src/broker/transactions/records.ts";
import { Shard } from "../../../src/broker/transactions/shard.ts";
import { ErrorCode, KafkaError } from "../../../src/protocol/error-codes.ts";
import { encodeBatch } from "../../../src/protocol/record-batch.ts";

const NOW_MS = 1_000_000;
const IDLE: Transaction = {
  producerId: 7n,
  producerEpoch: 3,
  status: "Empty",
  timeoutMs: 60_000,
  partitions: NO_PARTITIONS,
  startWallMs: -1,
  updateWallMs: NOW_MS,
  previous: undefined,
};
const OPEN: Transaction = {
  ...IDLE,
  status: "Ongoing",
  partitions: new Map([["orders", new Set([0])]]),
  startWallMs: NOW_MS,
};

const PROMPT_CLOCK = {
  wallMs: () => NOW_MS,
  after(_: number, action: () => void) {
    queueMicrotask(action);
    return () => {};
  },
};

const logOf = (states: Record<string, Transaction>) =>
  Object.entries(states).map(([id, state]) => encodeBatch([encodeTransaction(id, state)], 0n));

/** A shard on a log in memory. Markers are delivered at once. */
async function load(log: Buffer[], overrides: object = {}, clock: object = PROMPT_CLOCK) {
  const markers: object[] = [];
  const context = { clock, logger: silentLogger, onFatal: assert.ifError };
  const partition = {
    leaderEpoch: 9,
    async *readAll() {
      yield* log;
    },
    untilReplicated: async () => {},
    append: async (batch: Buffer) => log.push(batch),
    ...overrides,
  };
  const shard = new Shard(context, partition, { deliver: async (marker: object) => markers.push(marker) });
  await setImmediate();
  return { shard, markers };
}

describe("a partition of __transaction_state", () => {
  it("sends no marker for a verdict that it loaded until the ISR has that verdict", async () => {
    let replicate: () => void;
    const untilReplicated = () => new Promise<void>((resolve) => (replicate = resolve));
    const log = logOf({ a: { ...OPEN, status: "PrepareCommit" } });
    const { shard, markers } = await load(log, { untilReplicated });
    assert.deepEqual([shard.refusal, markers], [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, []]);
    replicate();
    await setImmediate();
    const marker = { producerId: 7n, producerEpoch: 3, coordinatorEpoch: 9, isCommit: true };
    assert.deepEqual(markers, [{ topic: "orders", partition: 0, marker }]);
    assert.equal((await load(log)).shard.transactions.get("a").status, "CompleteCommit");
  });

  it("sends no marker for a verdict that it could not store", async () => {
    const append = () => Promise.reject(new KafkaError("NOT_ENOUGH_REPLICAS", "The ISR is too small."));
    const { shard, markers } = await load(logOf({ a: OPEN }), { append });
    const outcome = await shard.change("a", (current, wallMs) => end(current, OPEN, true, wallMs));
    assert.deepEqual([outcome, shard.transactions.get("a"), markers], [ErrorCode.COORDINATOR_NOT_AVAILABLE, OPEN, []]);
  });

  it("answers a commit before any marker goes, and starts them at once for whoever waits", async () => {
    const stoppedClock = { wallMs: () => NOW_MS, after: () => () => {} };
    const { shard, markers } = await load(logOf({ a: OPEN }), {}, stoppedClock);
    const outcome = await shard.change("a", (current, wallMs) => end(current, OPEN, true, wallMs));
    assert.deepEqual([outcome.status, markers.length], ["PrepareCommit", 0]);
    await shard.busyWith("a");
    assert.deepEqual([shard.transactions.get("a").status, markers.length], ["CompleteCommit", 1]);
  });

  it("times out a transaction that began under an earlier coordinator", async () => {
    const { shard, markers } = await load(logOf({ late: { ...OPEN, startWallMs: NOW_MS - 60_001 }, timely: OPEN }));
    shard.abortTimedOut();
    await setImmediate();
    const states = [...shard.transactions.values()].map(({ status, producerEpoch }) => `${status} ${producerEpoch}`);
    assert.deepEqual([states, markers.length], [["CompleteAbort 4", "Ongoing 3"], 1]);
  });

  it("forgets an unused id for good, but never one with a transaction open", async () => {
    const log = logOf({ unused: { ...IDLE, updateWallMs: 5 }, open: { ...OPEN, updateWallMs: 5 }, recent: IDLE });
    const { shard } = await load(log);
    await shard.expireUnusedSince(10);
    await setImmediate();
    for (const each of [shard, (await load(log)).shard])
      assert.deepEqual([...each.transactions.keys()], ["open", "recent"]);
  });

  it("serves nothing if it has a record that it cannot read", async () => {
    const { key } = encodeTransaction("a", null);
    const { shard } = await load([...logOf({ b: OPEN }), encodeBatch([{ key, value: Buffer.from([0, 9]) }], 0n)]);
    assert.equal(shard.refusal, ErrorCode.COORDINATOR_NOT_AVAILABLE);
  });
});

describe("a producer whose epochs have run out", () => {
  const worn = { producerId: 7n, producerEpoch: 32_766 };
  const init = (current: Transaction, claimed?: typeof worn) =>
    initialize(current, { timeoutMs: 1, claimed }, 8n, NOW_MS);

  it("gets a new id, and the same one if it asks again", () => {
    const renewed = init({ ...IDLE, ...worn }, worn) as Transaction;
    assert.deepEqual([renewed.producerId, renewed.producerEpoch, init(renewed, worn)], [8n, 0, ErrorCode.NONE]);
  });

  it("can still be fenced under its old id", () => {
    const fenced = init({ ...OPEN, ...worn }) as Transaction;
    assert.deepEqual([fenced.producerId, fenced.producerEpoch, fenced.status], [7n, 32_767, "PrepareAbort"]);
    assert.equal((init({ ...fenced, status: "CompleteAbort" }) as Transaction).producerId, 8n);
  });
});
