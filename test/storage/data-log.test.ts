import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { silentLogger } from "../../src/base/logger.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { entriesIn } from "../../src/protocol/log-entry.ts";
import { ATTRIBUTE } from "../../src/protocol/record-batch.ts";
import { MAX_PRODUCERS } from "../../src/storage/data/producers.ts";
import type { DataLog } from "../../src/storage/data-log.ts";
import { batchOf, markerBatch } from "../support/batches.ts";
import {
  configWith,
  FIRST_SEGMENT,
  filesIn,
  findByTimestamp,
  ManualClock,
  ORDERS,
  STORE_SETTINGS,
  type TestOptions,
  useStores,
  valuesOf,
  WatchedDisk,
} from "./test-store.ts";

const valueAt = (offset: number) => String(offset).padEnd(1000);
const BATCH_BYTES = batchOf([{ value: valueAt(0) }]).length;
const valuesBetween = (start: number, end: number) =>
  Array.from({ length: end - start }, (_, at) => valueAt(start + at));

/** One record a batch, with a thousand times its offset as timestamp. */
function fill(log: DataLog, count: number, epoch = 0) {
  for (let index = 0; index < count; index++) {
    const offset = Number(log.endOffset);
    log.appendAsLeader(batchOf([{ value: valueAt(offset), timestampMs: offset * 1000 }]), epoch);
  }
  log.setHighWatermark(log.endOffset);
}

function readAt(log: DataLog, offset: bigint, request = {}) {
  return log.read({ offset, endOffset: log.endOffset, maxBytes: 1 << 20, atLeastOneBatch: true, ...request });
}

function alter(path: string, position: number, byte = 0x7f) {
  writeFileSync(path, readFileSync(path).fill(byte, position, position + 1));
}

describe("a partition's log", () => {
  const stores = useStores();

  function start(settings = {}, options: TestOptions = {}) {
    const path = stores.newPath();
    const clock = new ManualClock();
    const open = (at = path) => stores.open(at, { config: configWith(settings), clock, ...options });
    const store = open();
    const restart = async (meanwhile = () => {}) => {
      await store.close();
      meanwhile();
      return open().log(ORDERS);
    };
    return { path, directory: join(path, "orders-0"), clock, open, store, restart, log: store.log(ORDERS) };
  }

  describe("losing records", () => {
    const keptIn = (directory) => readdirSync(directory).filter((name) => name.endsWith(".cut"));

    it("keeps committed records that a truncation takes, and no others", () => {
      const { log, directory } = start({ "segment.bytes": String(BATCH_BYTES * 4) });
      fill(log, 10);
      log.appendAsLeader(batchOf([{ value: "uncommitted" }]), 0);
      log.truncateTo(10n);
      assert.deepEqual(keptIn(directory), []);
      log.truncateTo(2n);
      const kept = Buffer.concat(
        keptIn(directory)
          .sort()
          .map((name) => readFileSync(join(directory, name))),
      );
      assert.deepEqual(
        Array.from(entriesIn(kept), ({ baseOffset }) => Number(baseOffset)),
        [2, 3, 4, 5, 6, 7, 8, 9],
      );
    });

    it("is offline, not empty, if its segment was emptied while the broker was stopped", async () => {
      const { log, path, restart } = start();
      fill(log, 3);
      const reopened = await restart(() => truncateSync(join(path, FIRST_SEGMENT)));
      assert.throws(() => reopened.endOffset, { code: ErrorCode.KAFKA_STORAGE_ERROR });
    });

    it("is not set aside for a garbled topic id", async () => {
      const { log, directory, restart } = start();
      fill(log, 3);
      const garble = () => writeFileSync(join(directory, "partition.metadata"), Buffer.alloc(43));
      await assert.rejects(async () => (await restart(garble)).endOffset);
      assert.ok(readdirSync(directory).some((name) => name.endsWith(".log")));
    });

    it("reports a segment that is gone from the middle", async () => {
      const errors = [];
      const logger = { ...silentLogger, error: (fields) => errors.push([fields.offset, fields.nextOffset]) };
      const { log, directory, restart } = start({ "segment.bytes": String(BATCH_BYTES * 4) }, { logger });
      fill(log, 10);
      readAt(await restart(() => rmSync(join(directory, "00000000000000000004.log"))), 4n);
      assert.deepEqual(errors, [[4n, 8n]]);
    });
  });

  describe("reading", () => {
    it("gives whole batches within the bytes and the end offset, and the first even if it is larger", () => {
      const { log } = start();
      fill(log, 10);
      assert.equal(readAt(log, 2n, { maxBytes: BATCH_BYTES * 2.5 }).bytes.length, BATCH_BYTES * 2);
      assert.equal(readAt(log, 2n, { endOffset: 5n }).nextOffset, 5n);
      assert.equal(readAt(log, 2n, { maxBytes: 1 }).nextOffset, 3n);
      assert.equal(readAt(log, 2n, { maxBytes: 1, atLeastOneBatch: false }).bytes.length, 0);
      assert.equal(readAt(log, 10n).bytes.length, 0);
      assert.throws(() => readAt(log, 11n), { code: ErrorCode.OFFSET_OUT_OF_RANGE });
    });

    it("holds no memory for what lies past the end offset, such as an open transaction", () => {
      const { log } = start();
      fill(log, 3);
      log.appendAsLeader(batchOf([{ value: "x".repeat(900_000), timestampMs: 0 }]), 0);
      const { bytes, nextOffset } = readAt(log, 0n, { endOffset: 3n });
      assert.equal(nextOffset, 3n);
      assert.ok(bytes.buffer.byteLength < 100_000, `${bytes.buffer.byteLength} bytes are held`);
    });

    it("finds any offset and time through indexes too large to keep in memory", async () => {
      const { log, restart } = start();
      fill(log, 1500);
      const check = (one: DataLog) => {
        for (let offset = 0n; offset < 1500n; offset += 37n) {
          assert.equal(readAt(one, offset, { maxBytes: 1 }).bytes.readBigInt64BE(), offset);
          assert.equal(findByTimestamp(one, offset * 1000n - 1n).offset, offset);
        }
      };
      check(log);
      check(await restart());
    });

    it("holds the last stable offset at a transaction until its marker is replicated", () => {
      const { log } = start();
      fill(log, 1);
      const options = { baseOffset: 1n, producer: { id: 7, sequence: 0 }, attributes: ATTRIBUTE.transactional };
      log.appendAsFollower(Buffer.concat([batchOf([{}], options), markerBatch(7, false, { baseOffset: 2n })]), 0);
      log.setHighWatermark(2n);
      assert.equal(log.lastStableOffset, 1n);
      log.setHighWatermark(3n);
      assert.equal(log.lastStableOffset, 3n);
      assert.deepEqual(log.abortedTransactions(0n, 1n), []);
      assert.deepEqual(log.abortedTransactions(0n, 2n), [{ producerId: 7n, firstOffset: 1n }]);
    });
  });

  describe("following", () => {
    const at = (baseOffset: bigint, leaderEpoch = 0) => batchOf([{}, {}], { baseOffset, leaderEpoch });

    it("drops a partial batch and those of a later epoch, and refuses offsets that go back", () => {
      const { log } = start();
      log.appendAsFollower(Buffer.concat([at(0n), at(2n).subarray(0, 70)]), 0);
      log.appendAsFollower(Buffer.concat([at(2n), at(4n, 1)]), 0);
      for (const bad of [at(5n), at(6n).fill(9, 65, 66)]) {
        assert.throws(() => log.appendAsFollower(Buffer.concat([at(4n), bad]), 0), { code: ErrorCode.CORRUPT_MESSAGE });
      }
      assert.equal(log.endOffset, 4n);
    });

    it("takes the batch in the middle of which the leader's log starts", () => {
      const { log } = start();
      log.restartAt(11n);
      log.appendAsFollower(at(10n), 0);
      assert.deepEqual([log.startOffset, log.endOffset], [11n, 12n]);
    });

    it("crosses a gap wider than an index can express", () => {
      const { log, path, open } = start();
      log.appendAsFollower(Buffer.concat([at(0n), at(2n ** 60n)]), 0);
      assert.equal(readAt(open(stores.killedCopy(path)).log(ORDERS), 2n).nextOffset, 2n ** 60n + 2n);
    });
  });

  describe("leader epochs", () => {
    it("end where Kafka says that they do", () => {
      const { log } = start();
      assert.deepEqual(log.endOfEpoch(1, 2), { epoch: 1, endOffset: 0n });
      fill(log, 2, 2);
      fill(log, 3, 5);
      const ends = [-1, 1, 2, 4, 5, 6, 7, 8].map((epoch) => Object.values(log.endOfEpoch(epoch, 7) ?? {}).join());
      assert.deepEqual(ends, ["", "1,0", "2,2", "2,2", "5,5", "5,5", "7,5", ""]);
      assert.equal(log.endOfEpoch(6), undefined);
    });

    it("ignore an election that Kafka recorded but never wrote in", async () => {
      const { log, directory, restart } = start();
      const file = join(directory, "leader-epoch-checkpoint");
      fill(log, 2, 1);
      fill(await restart(() => writeFileSync(file, "0\n2\n1 0\n3 2\n")), 1, 1);
      assert.equal(readFileSync(file, "latin1"), "0\n1\n1 0\n");
    });

    it("are rebuilt if their file is lost", async () => {
      const { log, directory, restart } = start({ "segment.bytes": BATCH_BYTES });
      fill(log, 2, 1);
      fill(log, 2, 4);
      const reopened = await restart(() => rmSync(join(directory, "leader-epoch-checkpoint")));
      assert.deepEqual(reopened.endOfEpoch(3), { epoch: 1, endOffset: 2n });
    });
  });

  describe("idempotence", () => {
    const send = (log: DataLog, sequence: number, { id = 1, epoch = 0 } = {}) =>
      log.appendAsLeader(batchOf([{}, {}], { producer: { id, epoch, sequence } }), 0);
    const outOfOrder = { code: ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER };

    it("knows a producer's last five batches, and refuses a gap", () => {
      const { log } = start();
      for (let sequence = 0; sequence < 12; sequence += 2) send(log, sequence);
      assert.deepEqual(send(log, 2), { baseOffset: 2n, endOffset: 4n, maxTimestampMs: 1000n, isDuplicate: true });
      assert.throws(() => send(log, 0), outOfOrder);
      assert.throws(() => send(log, 13), outOfOrder);
      assert.equal(log.endOffset, 12n);
    });

    it("starts a new epoch at 0, and fences the old one", () => {
      const { log } = start();
      send(log, 0);
      assert.throws(() => send(log, 2, { epoch: 1 }), outOfOrder);
      assert.equal(send(log, 0, { epoch: 1 }).isDuplicate, false);
      assert.throws(() => send(log, 2), { code: ErrorCode.INVALID_PRODUCER_EPOCH });
    });

    it("wraps sequence numbers, between batches and within one", () => {
      const { log } = start();
      for (const sequence of [2 ** 31 - 2, 0]) send(log, sequence);
      for (const sequence of [2 ** 31 - 1, 1]) send(log, sequence, { id: 2 });
      assert.equal(send(log, 2 ** 31 - 1, { id: 2 }).baseOffset, 4n);
    });

    it("forgets a producer that has expired, and the longest silent of too many", async () => {
      const { log, clock } = start(
        {},
        { settings: { ...STORE_SETTINGS, producerIdExpirationMs: 1000 }, retentionCheckIntervalMs: 1000 },
      );
      send(log, 0);
      await clock.advance(1000);
      assert.equal(send(log, 0).isDuplicate, false);
      for (let id = 2; id <= MAX_PRODUCERS + 1; id++) send(log, 0, { id });
      assert.deepEqual([send(log, 0, { id: 2 }).isDuplicate, send(log, 0).isDuplicate], [true, false]);
    });
  });

  describe("rolling and retention", () => {
    const small = { "segment.bytes": BATCH_BYTES * 2 };
    const often = { retentionCheckIntervalMs: 1 };

    it("rolls by the records' time, and refuses a batch larger than a segment", () => {
      const { log, directory } = start({ "segment.ms": 2500, "segment.bytes": 10_000 });
      fill(log, 7);
      assert.deepEqual(
        filesIn(directory, ".log").map(({ name }) => Number.parseInt(name, 10)),
        [0, 3, 6],
      );
      const large = batchOf([{ value: "x".repeat(10_000) }]);
      assert.throws(() => log.appendAsLeader(large, 0), { code: ErrorCode.RECORD_LIST_TOO_LARGE });
    });

    it("drops old segments, never past the high watermark, and at last the active one", async () => {
      const { log, clock, directory } = start({ ...small, "retention.ms": 10_000 }, often);
      fill(log, 7);
      await clock.advance(13_500);
      assert.deepEqual(valuesOf(log), valuesBetween(4, 7));
      log.setHighWatermark(6n);
      await clock.advance(100_000);
      assert.equal(log.startOffset, 6n);
      log.setHighWatermark(7n);
      await clock.advance(1);
      assert.deepEqual([log.startOffset, log.endOffset, log.sizeBytes], [7n, 7n, 0]);
      assert.deepEqual(
        filesIn(directory, ".log").map(({ name }) => name),
        ["00000000000000000007.log"],
      );
    });

    it("keeps at least retention.bytes, in a log that nobody has opened since the start", async () => {
      const { log, clock, restart } = start({ ...small, "retention.bytes": BATCH_BYTES * 4 }, often);
      fill(log, 9);
      const reopened = await restart();
      await clock.advance(1);
      assert.deepEqual(valuesOf(reopened), valuesBetween(4, 9));
    });

    it("never drops anything from a topic that is only compacted", async () => {
      const limits = { "retention.ms": 1, "retention.bytes": 1, "cleanup.policy": "compact" };
      const { log, clock } = start({ ...small, ...limits }, often);
      fill(log, 5);
      await clock.advance(100_000);
      assert.equal(log.startOffset, 0n);
    });

    it("keeps deleted records deleted through a crash, once checkpointed", () => {
      const { log, store, path, open } = start(small);
      fill(log, 6);
      log.raiseStartOffset(3n);
      store.checkpoint();
      const reopened = open(stores.killedCopy(path)).log(ORDERS);
      assert.deepEqual([valuesOf(reopened), reopened.highWatermark], [valuesBetween(3, 6), 6n]);
    });

    it("syncs by flush.messages and by flush.ms, and not otherwise", async () => {
      const watched = new WatchedDisk();
      const { log, clock, path } = start({ "flush.messages": 3, "flush.ms": 1000 }, { disk: watched.disk });
      const syncedBatches = () => (watched.syncedBytes.get(join(path, FIRST_SEGMENT)) ?? log.sizeBytes) / BATCH_BYTES;
      fill(log, 5);
      await clock.advance(500);
      assert.equal(syncedBatches(), 3);
      await clock.advance(500);
      assert.equal(syncedBatches(), 5);
    });
  });

  describe("damage", () => {
    it("cuts a torn tail, and keeps the bytes beside the log", () => {
      const { log, path, open } = start();
      fill(log, 3);
      const copy = stores.killedCopy(path);
      truncateSync(join(copy, FIRST_SEGMENT), BATCH_BYTES * 2 + 100);
      assert.deepEqual(valuesOf(open(copy).log(ORDERS)), valuesBetween(0, 2));
      assert.deepEqual(
        filesIn(join(copy, "orders-0"), ".cut").map(({ sizeBytes }) => sizeBytes),
        [100],
      );
    });

    it("cuts bytes that follow the last batch after a clean stop", async () => {
      const { log, path, restart } = start();
      fill(log, 3);
      const reopened = await restart(() => appendFileSync(join(path, FIRST_SEGMENT), "not a batch".repeat(20)));
      fill(reopened, 1);
      assert.deepEqual(valuesOf(reopened), valuesBetween(0, 4));
    });

    for (const [what, position, settings] of [
      ["an altered batch that good ones follow", BATCH_BYTES + 100, {}],
      ["an altered offset", BATCH_BYTES + 7, {}],
      ["an altered last batch that was synced", BATCH_BYTES * 2 + 100, { "flush.messages": 1 }],
    ] as const) {
      it(`does not take ${what} for a torn tail`, () => {
        const { log, store, path, open } = start(settings);
        fill(log, 3);
        store.checkpoint();
        const copy = stores.killedCopy(path);
        alter(join(copy, FIRST_SEGMENT), position);
        const before = readFileSync(join(copy, FIRST_SEGMENT));
        assert.throws(() => open(copy), { name: "OperatorError", message: /0\.log is damaged: at byte/ });
        assert.deepEqual(readFileSync(join(copy, FIRST_SEGMENT)), before);
      });
    }

    for (const [what, position] of Object.entries({
      record: 100,
      offset: 7,
      "offset's top": 0,
      length: 9,
      magic: 16,
    })) {
      it(`serves all around a batch with an altered ${what}, but never that one`, async () => {
        const { log, path, restart } = start();
        fill(log, 200);
        const reopened = await restart(() => alter(join(path, FIRST_SEGMENT), BATCH_BYTES * 5 + position));
        assert.equal(readAt(reopened, 0n).nextOffset, 5n);
        assert.throws(() => readAt(reopened, 5n), { code: ErrorCode.CORRUPT_MESSAGE });
        assert.equal(readAt(reopened, 12n).nextOffset, 200n);
      });
    }

    it("does not take a batch whose offset was lowered for a gap", async () => {
      const { log, path, restart } = start();
      fill(log, 200);
      const reopened = await restart(() => alter(join(path, FIRST_SEGMENT), BATCH_BYTES * 5 + 7, 1));
      assert.throws(() => readAt(reopened, 5n), { code: ErrorCode.CORRUPT_MESSAGE });
    });

    for (const [what, spoil] of Object.entries({
      "a missing index": (stem: string) => rmSync(`${stem}.index`),
      "an empty time index": (stem: string) => truncateSync(`${stem}.timeindex`),
      "an index padded with zeros": (stem: string) => truncateSync(`${stem}.index`, 4096),
      "a time index padded with zeros": (stem: string) => truncateSync(`${stem}.timeindex`, 4092),
      "an index entry that points too far": (stem: string) => {
        const bytes = readFileSync(`${stem}.index`);
        bytes.writeInt32BE(BATCH_BYTES * 10, 4);
        writeFileSync(`${stem}.index`, bytes);
      },
    })) {
      it(`rebuilds ${what}`, async () => {
        const { log, path, restart } = start({ "segment.bytes": BATCH_BYTES * 20 });
        fill(log, 30);
        const reopened = await restart(() => spoil(join(path, FIRST_SEGMENT).slice(0, -4)));
        assert.equal(readAt(reopened, 5n).bytes.readBigInt64BE(), 5n);
        assert.equal(findByTimestamp(reopened, 15_000n).offset, 15n);
      });
    }

    for (const [step, suffixes, retired, expected] of [
      ["writing", [".log.cleaned"], [], [0, 1, 2, 3, 4]],
      ["renaming its output", [".log.swap", ".index.cleaned"], [], [0, 1, 2, 3, 4]],
      ["about to retire the old segments", [".log.swap"], [], [3, 4]],
      ["retiring them", [".log.swap"], [0], [3, 4]],
    ] as const) {
      it(`settles a compaction that Kafka was ${step}`, () => {
        const { log, path, open } = start({ "segment.bytes": BATCH_BYTES * 2 });
        fill(log, 5);
        const copy = stores.killedCopy(path);
        const stem = (offset: number) => join(copy, "orders-0", String(offset).padStart(20, "0"));
        for (const { path: mark } of filesIn(join(copy, "orders-0"), ".unsynced")) rmSync(mark);
        for (const suffix of suffixes) writeFileSync(stem(0) + suffix, readAt(log, 3n).bytes);
        for (const offset of retired) renameSync(`${stem(offset)}.log`, `${stem(offset)}.log.deleted`);
        assert.deepEqual(valuesOf(open(copy).log(ORDERS)), expected.map(valueAt));
        assert.deepEqual(
          [".swap", ".cleaned", ".deleted"].flatMap((one) => filesIn(join(copy, "orders-0"), one)),
          [],
        );
      });
    }
  });
});
