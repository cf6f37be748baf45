import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { seededRandom } from "../../src/base/random.ts";
import { entriesIn } from "../../src/protocol/log-entry.ts";
import { ATTRIBUTE, type Batch } from "../../src/protocol/record-batch.ts";
import { markerOf, producerOf, recordsIn } from "../../src/protocol/records.ts";
import type { DataLog } from "../../src/storage/data-log.ts";
import { batchOf, markerBatch, messageOf } from "../support/batches.ts";
import {
  configWith,
  findByTimestamp,
  findMaxTimestamp,
  ManualClock,
  ORDERS,
  readAll,
  type TestStores,
  useStores,
  WatchedDisk,
} from "./test-store.ts";

const SEEDS = Number(process.env["PONTOON_SEEDS"] ?? 12);
const STEPS = 150;

describe("a partition's log, under random use and crashes", () => {
  const stores = useStores();

  for (let seed = 0; seed < SEEDS; seed++) {
    it(`always equals a plain list of batches, and keeps what was synced, seed ${seed}`, async () => {
      const run = new Run(stores, seed);
      for (let step = 0; step < STEPS; step++) await run.step();
      assertMatches(run.log, run.batches);
    });
  }
});

class Run {
  /** All that was appended and not cut from the end, including what lies below the start. */
  batches: Batch[] = [];
  log: DataLog;
  readonly #stores: TestStores;
  readonly #below: (bound: number) => number;
  readonly #clock = new ManualClock();
  readonly #isLegacyFirst: boolean;
  #watched: WatchedDisk;
  #store: ReturnType<TestStores["open"]>;
  #path: string;
  #epoch = 0;

  constructor(stores: TestStores, seed: number) {
    this.#stores = stores;
    this.#below = seededRandom(seed).below;
    this.#isLegacyFirst = seed % 3 === 0;
    this.#open(stores.newPath());
  }

  async step() {
    const { log } = this;
    const dice = this.#below(100);
    if (dice < 62) this.#append();
    else if (dice < 66) this.#epoch++;
    else if (dice < 74) log.setHighWatermark(this.#between(log.highWatermark, log.endOffset));
    else if (dice < 78) this.#truncate();
    else if (dice < 80) log.raiseStartOffset(this.#between(log.startOffset, log.highWatermark));
    else if (dice < 86) await this.#clock.advance(5000);
    // Only one log may be open, so this closes ours.
    else if (dice < 91) this.#store.log({ ...ORDERS, index: 1 }).appendAsLeader(batchOf([{}]), 0);
    else if (dice < 94) await this.#restart();
    else await this.#crash();
    if (dice >= 74) assertMatches(this.log, this.batches);
  }

  #open(path: string) {
    this.#path = path;
    this.#watched = new WatchedDisk();
    const options = { clock: this.#clock, disk: this.#watched.disk, maxOpenLogs: 1, maxOpenFiles: 2 };
    this.#store = this.#stores.open(path, { ...options, config: configWith({ "segment.bytes": 20_000 }) });
    this.log = this.#store.log(ORDERS);
  }

  #between(low: bigint, high: bigint) {
    return low + BigInt(this.#below(Number(high - low) + 1));
  }

  #append() {
    const below = this.#below;
    const baseOffset = this.log.endOffset;
    const place = { baseOffset, leaderEpoch: this.#epoch };
    const records = Array.from({ length: 1 + below(3) }, () => ({
      value: "x".repeat(below(1500)),
      timestampMs: Number(baseOffset) * 10 + below(200),
    }));
    const kind = below(5);
    // A producer with a transaction open may not write outside it, so the two sorts have ids of their own.
    const id = below(3) + (kind === 1 ? 3 : 0);
    const producer = { id, sequence: nextSequence(this.batches, id) };
    const kinds = [
      () => batchOf(records, place),
      () => batchOf(records, { ...place, producer }),
      () => batchOf(records, { ...place, producer, attributes: ATTRIBUTE.transactional }),
      () => markerBatch(id, below(3) === 0, place),
      // What compaction leaves: gaps, and batches with no records.
      () =>
        batchOf(records.slice(below(2)), { ...place, baseOffset: baseOffset + BigInt(below(5)), lastOffsetDelta: 3 }),
    ];
    const isLegacy = this.#isLegacyFirst && baseOffset < 20n && !this.batches.some((one) => one.leaderEpoch >= 0);
    const bytes = isLegacy ? messageOf(baseOffset < 10n ? 0 : 1, baseOffset, records[0].value) : kinds[kind]();
    this.batches.push(...entriesIn(bytes));
    if (kind < 2 && !isLegacy) assert.equal(this.log.appendAsLeader(bytes, this.#epoch).isDuplicate, false);
    else this.log.appendAsFollower(bytes, this.#epoch);
  }

  #truncate() {
    const offset = this.#between(this.log.highWatermark, this.log.endOffset);
    this.log.truncateTo(offset);
    this.batches = this.batches.filter(({ endOffset }) => endOffset <= offset);
    this.#epoch++;
  }

  async #restart() {
    const { startOffset, highWatermark } = this.log;
    await this.#store.close();
    this.#open(this.#path);
    assert.deepEqual([this.log.startOffset, this.log.highWatermark], [startOffset, highWatermark]);
  }

  /** Stops between any two changes to the disk, in the course of a few more appends or a truncation. */
  async #crash() {
    const isPowerCut = this.#below(2) === 0;
    let countdown = this.#below(12);
    let crashed: { path: string; keptOffset: bigint; batches: Batch[] } | undefined;
    let keptOffset = this.log.endOffset;
    const crash = () => {
      const path = this.#stores.killedCopy(this.#path);
      if (isPowerCut) keptOffset = this.#loseUnsynced(path, keptOffset);
      return { path, keptOffset, batches: [...this.batches] };
    };
    this.#watched.before = () => {
      if (countdown-- === 0) crashed = crash();
    };
    if (this.#below(3) === 0) {
      keptOffset = this.batches.findLast(({ endOffset }) => endOffset <= this.log.highWatermark)?.endOffset ?? 0n;
      this.#truncate();
    } else for (let count = 0; count < 3; count++) this.#append();
    crashed ??= crash();
    this.#watched.before = () => {};
    await this.#store.close();
    this.#open(crashed.path);
    const { endOffset } = this.log;
    assert.ok(endOffset >= crashed.keptOffset, `the log ends at ${endOffset}, below ${crashed.keptOffset}`);
    this.batches = crashed.batches.filter((batch) => batch.endOffset <= endOffset);
    // The start survived but the records up to it did not, so the log began afresh.
    if (this.log.sizeBytes === 0 && !existsSync(this.#snapshotAt(endOffset))) this.batches = [];
  }

  #snapshotAt(offset: bigint) {
    return join(this.#path, "orders-0", `${String(offset).padStart(20, "0")}.snapshot`);
  }

  /** Cuts each unsynced file short, or ends it in zeros. Returns the offset below which nothing was lost. */
  #loseUnsynced(copy: string, endOffset: bigint) {
    let keptOffset = endOffset;
    for (const [original, syncedBytes] of this.#watched.syncedBytes) {
      const path = join(copy, relative(this.#path, original));
      if (!existsSync(path) || !/orders-0.\d+\.(log|index|timeindex|txnindex)$/.test(path)) continue;
      const bytes = readFileSync(path);
      const entries = path.endsWith(".log") ? [...entriesIn(bytes)] : [];
      const ends = entries.map(({ bytes: entry }) => entry.byteOffset - bytes.byteOffset + entry.length);
      const boundary = ends.filter((end) => end >= syncedBytes).at(this.#below(3));
      const keptBytes = boundary ?? syncedBytes + this.#below(Math.max(0, bytes.length - syncedBytes) + 1);
      const lost = entries.findIndex((_, index) => ends[index] > keptBytes);
      const lostFrom = entries[lost - 1]?.endOffset ?? BigInt(/(\d+)\.\w+$/.exec(path)[1]);
      if (lost >= 0 && lostFrom < keptOffset) keptOffset = lostFrom;
      writeFileSync(
        path,
        this.#below(2) ? bytes.subarray(0, keptBytes) : bytes.fill(0, Math.min(keptBytes, bytes.length)),
      );
    }
    return keptOffset;
  }
}

function dataOf(batches: Batch[], producerId: number) {
  return batches.filter((batch) => !batch.isControl && producerOf(batch.bytes)?.producerId === BigInt(producerId));
}

function nextSequence(batches: Batch[], producerId: number) {
  const last = dataOf(batches, producerId).at(-1);
  return last ? producerOf(last.bytes).baseSequence + Number(last.endOffset - last.baseOffset) : 0;
}

function assertMatches(log: DataLog, all: Batch[]) {
  const { startOffset, endOffset, highWatermark } = log;
  const batches = all.filter((batch) => batch.endOffset > startOffset);
  assert.ok(startOffset <= highWatermark && highWatermark <= endOffset);
  assert.ok(readAll(log, 5000).equals(Buffer.concat(batches.map(({ bytes }) => bytes))), "the bytes differ");

  const records = batches.flatMap((batch) => [...recordsIn(batch)]).filter(({ offset }) => offset >= startOffset);
  for (const batch of batches.filter((_, index) => index % 4 === 0)) {
    const offset = batch.endOffset - 1n;
    assert.ok(log.read({ offset, endOffset, maxBytes: 1, atLeastOneBatch: true }).bytes.equals(batch.bytes));
    assert.equal(log.epochAt(offset) ?? -1, batch.leaderEpoch);
    if (batch.maxTimestampMs < 0n) continue;
    const expected = records.find(({ timestampMs }) => timestampMs >= batch.maxTimestampMs);
    assert.equal(findByTimestamp(log, batch.maxTimestampMs)?.offset, expected?.offset);
  }
  const newestMs = Math.max(-1, ...records.map(({ timestampMs }) => Number(timestampMs)));
  assert.equal(Number(findMaxTimestamp(log)?.timestampMs ?? -1), newestMs);

  const open = new Map<bigint, bigint>();
  const aborted = [];
  for (const batch of all) {
    const { producerId, isTransactional } = producerOf(batch.bytes) ?? {};
    const firstOffset = open.get(producerId);
    if (isTransactional && !batch.isControl) open.set(producerId, firstOffset ?? batch.baseOffset);
    if (!batch.isControl || !open.delete(producerId) || markerOf(batch).isCommit) continue;
    if (batch.baseOffset >= startOffset) aborted.push({ producerId, firstOffset });
  }
  assert.deepEqual(log.abortedTransactions(startOffset, endOffset), aborted);
  for (const firstOffset of open.values()) assert.ok(log.lastStableOffset <= firstOffset || firstOffset < startOffset);

  for (const batch of [0, 1, 2, 3, 4, 5].flatMap((producerId) => dataOf(all, producerId).slice(-5))) {
    const { isDuplicate, baseOffset } = log.appendAsLeader(Buffer.from(batch.bytes), batch.leaderEpoch);
    assert.deepEqual({ isDuplicate, baseOffset }, { isDuplicate: true, baseOffset: batch.baseOffset });
  }
}
