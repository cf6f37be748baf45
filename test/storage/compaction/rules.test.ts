import assert from "node:assert/strict";
import { readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { CODECS } from "../../../src/protocol/compression.ts";
import { AT, sealBatch } from "../../../src/protocol/record-batch.ts";
import { codecOf, recordsIn } from "../../../src/protocol/records.ts";
import { deleteHorizonOf } from "../../../src/protocol/thin-entry.ts";
import { batchOf, markerBatch, messageOf } from "../../support/batches.ts";
import { filesIn, findByTimestamp, readAll, STORE_SETTINGS, useStores } from "../test-store.ts";
import { CompactedLog, DELETE_RETENTION_MS, keyed, tableOf } from "./compacted-log.ts";

describe("compaction", () => {
  const stores = useStores();

  for (const codec of CODECS) {
    it(`keeps the last record of each key, with its offset and time, in batches with the codec ${codec}`, async () => {
      const orders = new CompactedLog(stores);
      const records = [...keyed(["a=1"], 900), ...keyed(["b=1"], 700), ...keyed(["c="], 800), { value: "no key" }];
      orders.append(batchOf(records, { codec }));
      orders.write(["a=2", "d=1"], { codec });
      orders.roll();
      orders.write(["d=2"]);
      orders.log.setHighWatermark(7n);
      await orders.clean();
      assert.deepEqual(orders.records(), ["1:b=1", "2:c=", "4:a=2", "5:d=1", "7:d=2"]);
      const [first] = orders.batches();
      assert.deepEqual(
        [codecOf(first.bytes), first.baseOffset, first.endOffset, first.maxTimestampMs],
        [codec, 0n, 4n, 800n],
      );
      assert.deepEqual(
        [...recordsIn(first)].map(({ timestampMs }) => timestampMs),
        [700n, 800n],
      );
      assert.equal(findByTimestamp(orders.log, 750n)?.offset, 2n);
      const onDisk = filesIn(orders.directory, ".log").reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
      assert.equal(orders.log.sizeBytes, onDisk);
    });
  }

  it("keeps a tombstone for delete.retention.ms from its first compaction, then drops it unasked", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1", "b=1"]);
    orders.write(["a="]);
    orders.roll();
    await orders.clean();
    assert.equal(deleteHorizonOf(orders.batches()[1].bytes), BigInt(orders.clock.wallMs() + DELETE_RETENTION_MS));
    orders.roll();
    await orders.clean(DELETE_RETENTION_MS - 1);
    assert.deepEqual(orders.records(), ["1:b=1", "2:a="]);
    await orders.clean();
    assert.deepEqual(orders.records(), ["1:b=1"]);
  });

  it("keeps tombstones for ever if delete.retention.ms is the largest number", async () => {
    const orders = new CompactedLog(stores, { "delete.retention.ms": "9223372036854775807" });
    orders.write(["a="]);
    for (let round = 0; round < 2; round++) {
      orders.roll();
      await orders.clean(2 ** 52);
    }
    assert.deepEqual(orders.records(), ["0:a="]);
  });

  it("keeps timestamps that a number cannot hold", async () => {
    const orders = new CompactedLog(stores);
    const batch = batchOf(keyed(["a=", "b=1"]));
    const nanoseconds = 1_700_000_000_000_000_001n;
    for (const at of [AT.baseTimestamp, AT.maxTimestamp]) batch.writeBigInt64BE(nanoseconds, at);
    orders.append(sealBatch(batch));
    orders.roll();
    await orders.clean();
    assert.notEqual(deleteHorizonOf(orders.batches()[0].bytes), undefined);
    for (const { timestampMs } of recordsIn(orders.batches()[0])) assert.equal(timestampMs, nanoseconds);
  });

  it("drops aborted records at once, and a marker only some time after its last record", async () => {
    const orders = new CompactedLog(stores);
    orders.writeInTransaction(1, 0, ["a=1", "b=1"]);
    orders.end(1, true);
    orders.writeInTransaction(1, 2, ["a=aborted"]);
    orders.end(1, false);
    orders.writeInTransaction(1, 3, ["c=1"]);
    orders.end(1, true);
    const pass = async (afterMs?: number) => {
      orders.roll();
      await orders.clean(afterMs);
      return orders.records();
    };
    assert.deepEqual(await pass(), ["0:a=1", "1:b=1", "2:commit", "4:abort", "5:c=1", "6:commit"]);
    assert.equal(orders.log.abortedTransactions(0n, 7n).length, 1);
    assert.ok((await pass()).includes("4:abort"));
    assert.deepEqual(orders.log.abortedTransactions(0n, 7n), []);
    assert.deepEqual(await pass(DELETE_RETENTION_MS), ["0:a=1", "1:b=1", "2:commit", "5:c=1", "6:commit"]);
  });

  it("stops before an open transaction and at the high watermark, and goes on once they move", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1"]);
    orders.roll();
    orders.writeInTransaction(1, 0, ["a=2"]);
    orders.roll();
    await orders.clean();
    orders.log.appendAsFollower(markerBatch(1, true, { baseOffset: 4n }), 0);
    await orders.clean();
    assert.deepEqual(orders.records(), ["0:a=1", "2:a=2", "4:commit"]);
    orders.log.setHighWatermark(5n);
    await orders.clean();
    assert.deepEqual(orders.records(), ["2:a=2", "4:commit"]);
  });

  it("keeps a producer's last batch, emptied, so that a new replica learns its sequence", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1"], { producer: { id: 7, sequence: 0 } });
    orders.write(["a=2", "a=3"], { producer: { id: 7, sequence: 1 }, codec: "gzip" });
    orders.write(["a=4"]);
    orders.roll();
    await orders.clean();
    assert.deepEqual(orders.records(), ["3:a=4"]);
    const copy = new CompactedLog(stores).log;
    copy.appendAsFollower(readAll(orders.log), 0);
    const send = (sequence: number) =>
      copy.appendAsLeader(batchOf(keyed(["b=1"]), { producer: { id: 7, sequence } }), 0);
    assert.throws(() => send(4), /3 comes next/);
    assert.equal(send(3).isDuplicate, false);
  });

  it("waits for min.cleanable.dirty.ratio, and acts on a change of it", async () => {
    const orders = new CompactedLog(stores, { "min.cleanable.dirty.ratio": 0.5 });
    orders.write([`a=${"1".repeat(800)}`, "b=1"]);
    orders.roll();
    await orders.clean();
    orders.write(["b=2"]);
    await orders.clean();
    const { passCount } = orders;
    orders.roll();
    await orders.clean();
    assert.equal(orders.passCount, passCount);
    orders.configure({ "min.cleanable.dirty.ratio": 0.01 });
    await orders.clean();
    assert.deepEqual([orders.records().length, orders.records()[1]], [2, "3:b=2"]);
  });

  it("leaves records alone for min.compaction.lag.ms", async () => {
    const orders = new CompactedLog(stores, { "min.compaction.lag.ms": 100_000 });
    orders.write(["a=1", "a=2"]);
    orders.roll();
    await orders.clean(99_000);
    assert.equal(orders.records().length, 2);
    await orders.clean();
    assert.deepEqual(orders.records(), ["1:a=2"]);
  });

  it("compacts within max.compaction.lag.ms, whatever the ratio, even the segment that was being written", async () => {
    const orders = new CompactedLog(stores, { "max.compaction.lag.ms": 100_000, "min.cleanable.dirty.ratio": 1 });
    orders.write(["a=1", "a=2"]);
    await orders.clean(99_000);
    assert.equal(orders.records().length, 2);
    await orders.clean();
    await orders.clean();
    assert.deepEqual([orders.records(), orders.log.endOffset], [["1:a=2"], 2n]);
  });

  it("both compacts and deletes under compact,delete, and neither deletes without delete nor compacts without compact", async () => {
    const run = async (policy: string) => {
      const orders = new CompactedLog(stores, { "cleanup.policy": policy, "retention.ms": 500_000 });
      orders.write(["a=1", "a=2"]);
      orders.roll();
      await orders.clean();
      const early = orders.records().length;
      await orders.clean(600_000);
      return [early, orders.records().length];
    };
    assert.deepEqual(
      [await run("compact,delete"), await run("compact"), await run("delete")],
      [
        [1, 0],
        [1, 1],
        [2, 0],
      ],
    );
  });

  it("takes several passes over more keys than its memory holds, long ones too", async () => {
    const orders = new CompactedLog(stores, { "segment.bytes": 100_000 }, { keyMapBytes: 1024 });
    const keys = Array.from({ length: 200 }, (_, index) => `${"k".repeat(index % 2 ? 100 : 1)}${index}`);
    for (const value of ["old", "new"]) orders.write(keys.map((key) => `${key}=${value}`));
    orders.write([`~=${"~".repeat(100_000)}`]);
    await orders.clean();
    assert.deepEqual(
      orders.records(),
      keys.map((key, index) => `${200 + index}:${key}=new`),
    );
    assert.ok(orders.passCount > 5);
  });

  it("merges small segments, saves how far it came, and after a restart does nothing again", async () => {
    const orders = new CompactedLog(stores);
    for (let index = 0; index < 200; index++) orders.write([`k${index % 3}=${index}`]);
    for (let round = 0; round < 3; round++) {
      orders.roll();
      await orders.clean();
    }
    assert.ok(filesIn(orders.directory, ".log").length <= 4);
    await orders.store.close();
    assert.equal(readFileSync(join(orders.path, "cleaner-offset-checkpoint"), "latin1"), "0\n1\norders 0 202\n");
    const again = new CompactedLog(stores, {}, { path: orders.path });
    await again.clean();
    assert.deepEqual([again.passCount, [...tableOf(again.log).values()]], [0, ["197", "198", "199"]]);
  });

  it("keeps the age of a segment of format v0, and drops its tombstones by the age of files", async () => {
    const orders = new CompactedLog(stores);
    for (const [offset, value] of ["1", null].entries()) orders.append(messageOf(0, BigInt(offset), value, 0, "a"));
    orders.roll();
    const [{ path }] = filesIn(orders.directory, ".log");
    utimesSync(path, 1000, 1000);
    await orders.clean();
    assert.deepEqual([orders.records(), statSync(path).mtimeMs], [["1:a="], 1_000_000]);
    for (let round = 0; round < 2; round++) {
      orders.roll();
      await orders.clean();
    }
    assert.deepEqual(orders.records(), []);
  });

  it("runs a compactor only while there is work, and reads nothing of a log that is idle", async () => {
    const orders = new CompactedLog(stores);
    orders.write(["a=1"]);
    await orders.clean();
    assert.equal(orders.runningCompactors, 0);
    orders.roll();
    await orders.clean();
    assert.equal(orders.runningCompactors, 1);
    await orders.clean();
    const { readBytes } = orders.watched;
    await orders.clean(STORE_SETTINGS.cleanerBackoffMs * 10);
    assert.deepEqual([orders.runningCompactors, orders.watched.readBytes], [0, readBytes]);
  });
});
