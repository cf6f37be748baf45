import assert from "node:assert/strict";
import { seededRandom } from "../../src/base/random.ts";
import { MAX_EXPANDED_BYTES } from "../../src/protocol/codecs/expansion.ts";
import { CODECS, compress, decompress } from "../../src/protocol/compression.ts";
import { errorNameOf, KafkaError } from "../../src/protocol/error-codes.ts";
import { entriesIn } from "../../src/protocol/log-entry.ts";
import { type BatchRules, checkProducedBatch, ExpansionBudget } from "../../src/protocol/produced-batch.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, sealBatch } from "../../src/protocol/record-batch.ts";
import { codecOf, recordsIn } from "../../src/protocol/records.ts";
import { batchOf, markerBatch, messageOf } from "../support/batches.ts";

const NOW_MS = 5000;
const RULES: BatchRules = {
  maxMessageBytes: Infinity,
  isCompacted: false,
  compressionType: "producer",
  usesLogAppendTime: false,
  timestampBeforeMaxMs: Infinity,
  timestampAfterMaxMs: Infinity,
};
const RECORDS = [
  { key: "a", value: "one ".repeat(50), timestampMs: 3000 },
  { key: "b", timestampMs: 1000 },
];

const check = (bytes: Buffer | null, rules: Partial<BatchRules> = {}, produceVersion = 9) =>
  checkProducedBatch(bytes, { ...RULES, ...rules }, { wallMs: NOW_MS, produceVersion });

function outcomeOf(...args: Parameters<typeof check>) {
  try {
    check(...args);
    return "NONE";
  } catch (error) {
    if (error instanceof KafkaError) return errorNameOf(error.code);
    throw error;
  }
}

function edited(edit: (bytes: Buffer) => unknown) {
  const bytes = batchOf(RECORDS);
  edit(bytes);
  return sealBatch(bytes);
}

function withBody(codec: (typeof CODECS)[number], body: Buffer) {
  return sealBatch(Buffer.concat([batchOf(RECORDS, { codec }).subarray(0, BATCH_HEADER_BYTES), body]));
}

const recordsOf = (bytes: Buffer) => [...entriesIn(bytes)].flatMap((entry) => [...recordsIn(entry)]);

describe("checking a produced batch", () => {
  const good = batchOf(RECORDS);
  const refusals: [string, string, ...Parameters<typeof check>][] = [
    ["no records", "INVALID_RECORD", null],
    ["half a batch", "INVALID_RECORD", good.subarray(0, 80)],
    ["two batches", "INVALID_RECORD", Buffer.concat([good, good])],
    ["an old format", "INVALID_RECORD", messageOf(1, 0n, "old")],
    ["an unknown format", "CORRUPT_MESSAGE", edited((bytes) => bytes.writeInt8(3, AT.magic))],
    ["a wrong checksum", "CORRUPT_MESSAGE", Buffer.from(good).fill(1, 70, 71)],
    ["too many bytes", "MESSAGE_TOO_LARGE", good, { maxMessageBytes: good.length - 1 }],
    [
      "too many bytes once decompressed for the topic",
      "MESSAGE_TOO_LARGE",
      batchOf(RECORDS, { codec: "gzip" }),
      { maxMessageBytes: 200, compressionType: "uncompressed" },
    ],
    ["an empty batch", "INVALID_RECORD", batchOf([])],
    ["a base offset", "INVALID_RECORD", batchOf(RECORDS, { baseOffset: 5n })],
    ["a last offset that is not the count's", "INVALID_RECORD", batchOf(RECORDS, { lastOffsetDelta: 5 })],
    ["offsets out of step", "INVALID_RECORD", batchOf([{}, { offsetDelta: 2 }])],
    ["more records than it counts", "INVALID_RECORD", withBody("none", batchOf([{}, {}, {}]).subarray(61))],
    ["fewer records than it counts", "INVALID_RECORD", withBody("none", batchOf([{}]).subarray(61))],
    ["an unknown codec", "INVALID_RECORD", edited((bytes) => bytes.writeInt16BE(6, AT.attributes))],
    ["a control batch", "INVALID_RECORD", markerBatch(1, true)],
    ["a transaction without a producer", "INVALID_RECORD", batchOf(RECORDS, { attributes: ATTRIBUTE.transactional })],
    ["a producer with no sequence", "INVALID_RECORD", batchOf(RECORDS, { producer: { id: 1, sequence: -1 } })],
    ["no key in a compacted topic", "INVALID_RECORD", batchOf([{}], { codec: "lz4" }), { isCompacted: true }],
    ["a timestamp too old", "INVALID_TIMESTAMP", good, { timestampBeforeMaxMs: 3999 }],
    ["a timestamp too new", "INVALID_TIMESTAMP", batchOf([{ timestampMs: 5002 }]), { timestampAfterMaxMs: 1 }],
    ["a claim to LogAppendTime", "INVALID_TIMESTAMP", batchOf(RECORDS, { attributes: ATTRIBUTE.logAppendTime })],
    ["zstd before Produce 7", "UNSUPPORTED_COMPRESSION_TYPE", batchOf(RECORDS, { codec: "zstd" }), {}, 6],
  ];
  for (const [what, error, ...args] of refusals) {
    it(`answers ${error} to ${what}`, () => assert.equal(outcomeOf(...args), error));
  }

  it("passes a good batch on without a copy or a change", () => {
    for (const codec of CODECS) {
      const batch = batchOf(RECORDS, { codec });
      assert.equal(check(batch, { isCompacted: true, timestampBeforeMaxMs: 4000 }), batch);
      assert.deepEqual(batch, batchOf(RECORDS, { codec }));
    }
  });

  it("turns any codec into the topic's", () => {
    for (const codec of CODECS) {
      for (const target of CODECS) {
        const compressionType = target === "none" ? "uncompressed" : target;
        const result = check(batchOf(RECORDS, { codec }), { compressionType });
        assert.equal(codecOf(result), target);
        assert.deepEqual(recordsOf(result), recordsOf(good));
      }
    }
  });

  it("gives every record the broker's time under LogAppendTime, however old its own", () => {
    const result = check(batchOf(RECORDS), { usesLogAppendTime: true, timestampBeforeMaxMs: 0 });
    assert.deepEqual(
      recordsOf(result).map(({ timestampMs }) => Number(timestampMs)),
      [NOW_MS, NOW_MS],
    );
  });

  it("corrects a header whose largest timestamp is unset", () => {
    assert.deepEqual(check(edited((bytes) => bytes.writeBigInt64BE(-1n, AT.maxTimestamp))), good);
  });

  it("reads a raw snappy block as it does a framed one", () => {
    const block = compress("snappy", good.subarray(BATCH_HEADER_BYTES)).subarray(20);
    assert.deepEqual(recordsOf(check(withBody("snappy", block))), recordsOf(good));
  });

  it("checks the checksums of lz4 blocks", () => {
    // Written by the lz4 program, with -BX.
    const frame = Buffer.from(
      "04224d187440bd2b0000804120626c6f636b206c6f6e676572207468616e207369787465656e2062797465732c20627920736576656e751548570000000075154857",
      "hex",
    );
    assert.equal(decompress("lz4", frame, 2).toString(), "A block longer than sixteen bytes, by seven");
    assert.throws(() => decompress("lz4", frame.fill(0, 14, 15), 2), /block is damaged/);
  });

  for (const codec of CODECS.slice(1)) {
    it(`refuses ${codec} that expands past the limit`, () => {
      const body = compress(codec, Buffer.alloc(MAX_EXPANDED_BYTES + 1));
      assert.equal(outcomeOf(withBody(codec, body)), "MESSAGE_TOO_LARGE");
    });

    it(`refuses ${codec} that is cut short, and gives only Kafka's errors for altered bytes`, () => {
      const random = seededRandom(1);
      const body = batchOf(RECORDS, { codec }).subarray(BATCH_HEADER_BYTES);
      for (let length = 0; length < body.length; length++) {
        assert.equal(outcomeOf(withBody(codec, body.subarray(0, length))), "INVALID_RECORD", `at ${length}`);
        const altered = Buffer.from(body).fill(random.below(256), length, length + 1);
        assert.match(outcomeOf(withBody(codec, altered)), /^(NONE|INVALID_RECORD|MESSAGE_TOO_LARGE)$/);
      }
    });
  }
});

describe("the batches of one request", () => {
  it("are refused once those before them have expanded too far", () => {
    const terms = { wallMs: NOW_MS, produceVersion: 9, budget: new ExpansionBudget() };
    const good = () => checkProducedBatch(batchOf(RECORDS, { codec: "gzip" }), RULES, terms);
    good();
    const unreadable = withBody("gzip", Buffer.from("not gzip"));
    for (let count = 0; count < 4; count++)
      assert.throws(() => checkProducedBatch(unreadable, RULES, terms), /cannot be read/);
    assert.throws(good, /request's batches expand past/);
  });
});
