import assert from "node:assert/strict";
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { silentLogger } from "../../src/base/logger.ts";
import { placeBatch } from "../../src/protocol/record-batch.ts";
import { systemDisk } from "../../src/storage/disk.ts";
import { offsetName } from "../../src/storage/files.ts";
import { PartitionLog } from "../../src/storage/partition-log.ts";
import { allBatches, batchOf, TOPIC_ID, textsOf } from "./batches.ts";

describe("a partition log", () => {
  let directory: string;
  let log: PartitionLog | undefined;
  let warnings: string[];

  const close = () => {
    log?.close();
    log = undefined;
  };
  const open = ({ segmentBytes = 1_000_000, topicId = TOPIC_ID } = {}) => {
    close();
    const logger = { ...silentLogger, warn: (_: object, message: string) => void warnings.push(message) };
    log = new PartitionLog({ disk: systemDisk, directory, topicId, segmentBytes, logger });
    return log;
  };
  /** One batch in each segment. */
  const openWith = (...epochs: number[]) => {
    const opened = open({ segmentBytes: 1 });
    for (const [offset, epoch] of epochs.entries()) opened.appendAsLeader(batchOf(`v${offset}`), epoch);
    return opened;
  };
  const segment = (offset: bigint) => join(directory, `${offsetName(offset)}.log`);
  const contents = () => readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "hex")]);

  beforeEach(() => {
    directory = mkdtempSync(join(tmpdir(), "pontoon-log-"));
    warnings = [];
  });
  afterEach(() => {
    close();
    rmSync(directory, { recursive: true });
  });

  it("finds every offset, across index entries and segments, before and after reopening", () => {
    const written = open({ segmentBytes: 30_000 });
    for (let index = 0; index < 300; index++)
      written.appendAsLeader(batchOf(`${index}`, "x".repeat((index * index) % (index % 20 ? 300 : 9000))), 1);
    const checkAll = (read: PartitionLog) => {
      for (let offset = 0n; offset < 600n; offset++) {
        assert.equal(textsOf(read.read(offset, 600n, 1))[0], String(offset / 2n));
      }
    };
    checkAll(written);
    checkAll(open());
  });

  it("reads its last batches from memory as it would from its file, after a cut too", () => {
    const written = open();
    for (const text of ["a", "b", "c", "dropped"]) written.appendAsLeader(batchOf(text, text), 1);
    written.truncateTo(6n);
    for (const text of ["d", "e", "f"]) written.appendAsLeader(batchOf(text, text), 2);
    const offsets = Array.from({ length: 13 }, (_, offset) => BigInt(offset));
    const everyRead = (read: PartitionLog) =>
      offsets.flatMap((from) =>
        offsets.flatMap((to) => [0, 170, 1000].map((maxBytes) => textsOf(read.read(from, to, maxBytes)))),
      );
    assert.deepEqual(everyRead(written), everyRead(open()));
  });

  it("reads whole batches only, and none that ends past the limit", () => {
    const written = open();
    for (const values of [["a", "b"], ["c", "d"], ["e"]]) written.appendAsLeader(batchOf(...values), 1);
    assert.deepEqual(textsOf(written.read(0n, 3n, 1000)), ["a", "b"]);
    assert.deepEqual(textsOf(written.read(0n, 5n, batchOf("a", "b").length * 2 + 10)), ["a", "b", "c", "d"]);
    assert.deepEqual(written.read(5n, 5n, 1000), []);
    assert.equal(written.bytesBetween(2n, 5n), batchOf("c", "d").length + batchOf("e").length);
  });

  it("knows where each epoch ends, and writes Kafka's checkpoint and partition.metadata", () => {
    const written = openWith(1, 1, 4, 4, 7);
    assert.equal(written.endOfEpoch(0), undefined);
    assert.deepEqual(written.endOfEpoch(3), { epoch: 1, endOffset: 2n });
    assert.deepEqual(written.endOfEpoch(9), { epoch: 7, endOffset: 5n });
    written.truncateTo(4n);
    written.trimTo(1n);
    assert.deepEqual(textsOf(allBatches(written)), ["v1", "v2", "v3"]);
    assert.equal(readFileSync(join(directory, "leader-epoch-checkpoint"), "utf8"), "0\n2\n1 1\n4 2\n");
    assert.equal(readFileSync(join(directory, "partition.metadata"), "utf8"), `version: 0\ntopic_id: ${TOPIC_ID}`);
  });

  it("takes from a leader only batches that continue it", () => {
    const written = openWith(2);
    const next = placeBatch(batchOf("next"), 1n, 2);
    assert.throws(
      () => written.appendAsFollower([next, placeBatch(batchOf("gap"), 3n, 2)]),
      /starts at offset 3, not 2/,
    );
    assert.throws(() => written.appendAsFollower([placeBatch(batchOf("old"), 1n, 1)]), /epoch goes back/);
    written.appendAsFollower([next]);
    assert.deepEqual(textsOf(allBatches(written)), ["v0", "next"]);
  });

  it("does not count records as synced by an fsync that began before they were written", async () => {
    const written = open();
    written.appendAsLeader(batchOf("a", "b"), 1);
    const synced = promisify(written.syncInBackground).call(written);
    written.truncateTo(0n);
    written.appendAsLeader(batchOf("c", "d"), 2);
    await synced;
    assert.equal(written.syncedOffset, 0n);
    await promisify(written.syncInBackground).call(written);
    assert.equal(written.syncedOffset, 2n);
  });

  it("cuts a torn tail, and says so", () => {
    openWith(1, 1);
    close();
    appendFileSync(segment(1n), placeBatch(batchOf("torn"), 2n, 1).bytes.subarray(0, -3));
    assert.deepEqual(textsOf(allBatches(open())), ["v0", "v1"]);
    assert.equal(warnings.length, 1);
  });

  const damage = {
    "a segment is missing": () => rmSync(segment(1n)),
    "the last segment is missing": () => rmSync(segment(2n)),
    "the last synced batch is cut short": () => truncateSync(segment(2n), 65),
    "a batch is wrong and the recovery point is gone": () => {
      rmSync(join(directory, "pontoon-recovery-point"));
      writeFileSync(segment(2n), readFileSync(segment(2n)).fill(9, 66, 67));
    },
  };
  for (const [name, inflict] of Object.entries(damage)) {
    it(`refuses to open, and changes nothing, when ${name}`, () => {
      openWith(1, 1, 1);
      close();
      inflict();
      const before = contents();
      assert.throws(open, { name: "OperatorError", message: /is damaged/ });
      assert.deepEqual(contents(), before);
    });
  }

  it("opens segments that come with no other file", () => {
    openWith(1, 3);
    close();
    for (const name of readdirSync(directory)) if (!name.endsWith(".log")) rmSync(join(directory, name));
    assert.deepEqual(open().endOfEpoch(2), { epoch: 1, endOffset: 1n });
  });

  it("refuses another topic's directory", () => {
    open();
    assert.throws(() => open({ topicId: "AAAAAAAAAAAAAAAAAAAAAg" }), /names topic id A+Q, but this partition's is A+g/);
  });
});
