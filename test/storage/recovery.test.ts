import assert from "node:assert/strict";
import fc from "fast-check";
import { silentLogger } from "../../src/base/logger.ts";
import { seededRandom } from "../../src/base/random.ts";
import { offsetName, withFile } from "../../src/storage/files.ts";
import { PartitionLog } from "../../src/storage/partition-log.ts";
import { DiskStopped, MemoryDisk } from "../support/memory-disk.ts";
import { allBatches, batchOf, TOPIC_ID, textsOf } from "./batches.ts";

const open = (disk: MemoryDisk, segmentBytes: number) =>
  new PartitionLog({ disk, directory: "/log", topicId: TOPIC_ID, segmentBytes, logger: silentLogger });

const operation = fc.record({
  kind: fc.constantFrom("append", "append", "append", "new epoch", "sync", "synced", "truncate", "trim", "restart"),
  amount: fc.nat(200),
});
const life = fc.record({
  operations: fc.array(operation, { maxLength: 25, size: "max" }),
  diskChanges: fc.nat(150),
  powerCutSeed: fc.option(fc.nat(), { freq: 3 }),
});

describe("recovery of a partition log", () => {
  it("keeps all that was synced and invents nothing, wherever a crash falls, in recovery too", () => {
    const property = fc.property(
      fc.array(life, { minLength: 2, maxLength: 6 }),
      fc.constantFrom(200, 5000),
      (lives, segmentBytes) => {
        const syncs: (() => void)[] = [];
        const disk = new MemoryDisk((action) => syncs.push(action));
        // One record to a batch. What may be found at each offset, and the range that must be.
        let written = new Map<bigint, string>();
        let durable = { from: 0n, to: 0n };
        let epoch = 1;
        let serial = 0;

        const reopen = () => {
          const log = open(disk, segmentBytes);
          const found = new Map(
            allBatches(log).map((batch) => [batch.baseOffset, `${batch.leaderEpoch} ${textsOf([batch])}`]),
          );
          for (const [offset, text] of found) assert.equal(text, written.get(offset), `offset ${offset} is as written`);
          for (let offset = durable.from; offset < durable.to; offset++)
            assert.ok(found.has(offset), `${offset} survives`);
          written = found;
          durable = { from: log.startOffset, to: log.endOffset };
          return log;
        };

        for (const { operations, diskChanges, powerCutSeed } of lives) {
          disk.stopAfter(diskChanges);
          try {
            const log = reopen();
            for (const { kind, amount } of operations) {
              const inside = log.startOffset + (BigInt(amount) % (log.endOffset - log.startOffset + 1n));
              if (kind === "append") {
                const text = `${++serial}${"x".repeat(amount)}`;
                written.set(log.endOffset, `${epoch} ${text}`);
                log.appendAsLeader(batchOf(text), epoch);
              } else if (kind === "new epoch") {
                epoch++;
              } else if (kind === "sync") {
                log.syncInBackground((error) => {
                  if (error) throw error;
                });
              } else if (kind === "synced") {
                syncs.shift()?.();
              } else if (kind === "truncate") {
                if (inside < durable.to) durable.to = inside;
                log.truncateTo(inside);
                for (const offset of written.keys()) if (offset >= inside) written.delete(offset);
              } else if (kind === "trim") {
                if (inside > durable.from) durable.from = inside;
                log.trimTo(inside);
              } else {
                durable = { from: 0n, to: 0n };
                log.restartAt(BigInt(amount));
                written.clear();
              }
              durable = { from: log.startOffset, to: log.syncedOffset };
            }
          } catch (error) {
            if (!(error instanceof DiskStopped)) throw error;
          }
          syncs.length = 0;
          disk.restart(powerCutSeed === null ? undefined : seededRandom(powerCutSeed));
        }
        reopen();
      },
    );
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("neither serves nor cuts synced data after any one byte of it has changed", () => {
    const lengths = fc.array(fc.nat(3000), { minLength: 1, maxLength: 8 });
    const property = fc.property(
      lengths,
      fc.nat(7),
      fc.nat(80),
      fc.integer({ min: 1, max: 255 }),
      (sizes, victim, at, flip) => {
        const disk = new MemoryDisk((action) => action());
        const log = open(disk, 1_000_000);
        for (const [index, size] of sizes.entries())
          log.appendAsLeader(batchOf("x".repeat(size + 20)), 1 + (index >> 1));
        log.syncInBackground(assert.ifError);
        // The writer has its last batches in memory. A log that was opened later reads the file.
        const written = allBatches(log).map(({ bytes }) => Buffer.from(bytes));
        const reopened = open(disk, 1_000_000);
        const position = log.bytesBetween(0n, BigInt(victim % sizes.length)) + at;
        const path = `/log/${offsetName(0n)}.log`;
        const damagedBytes = withFile(disk, path, "write", (file) => {
          file.write(position, Buffer.of(file.read(position, 1).readUInt8() ^ flip));
          return file.read(0, file.size());
        });

        const refusal = { name: "OperatorError", message: /\.log is damaged/ };
        assert.deepEqual(
          allBatches(log).map(({ bytes }) => bytes),
          written,
        );
        assert.throws(() => allBatches(reopened), refusal);
        assert.throws(() => open(disk, 1_000_000), refusal);
        assert.deepEqual(
          withFile(disk, path, "read", (file) => file.read(0, file.size())),
          damagedBytes,
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
