// Record batches, and the records of the two internal topics.
import assert from "node:assert/strict";
import { loadGroups } from "../../../src/broker/groups/load.ts";
import { encodeChange } from "../../../src/broker/groups/records.ts";
import { TouchedGroups } from "../../../src/broker/groups/touched-groups.ts";
import { encodeTransaction, loadTransactions } from "../../../src/broker/transactions/records.ts";
import { CODECS } from "../../../src/protocol/compression.ts";
import { KafkaError } from "../../../src/protocol/error-codes.ts";
import { entriesIn, magicOf } from "../../../src/protocol/log-entry.ts";
import { checkProducedBatch } from "../../../src/protocol/produced-batch.ts";
import { DecodeError } from "../../../src/protocol/reader.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import { markerOf, producerOf, recordsIn } from "../../../src/protocol/records.ts";
import { thinEntry, withDeleteHorizon } from "../../../src/protocol/thin-entry.ts";
import { batchOf, markerBatch } from "../../support/batches.ts";
import { mutatedBatch, mutatedMessage, mutateEntries } from "../entries.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import { mutateBytes, oneIn, pick } from "../mutate.ts";

/** As recovery, a lookup by time and compaction do. */
function readAsStored(bytes: Buffer) {
  for (const entry of entriesIn(bytes)) {
    producerOf(entry.bytes);
    markerOf(entry);
    Array.from(recordsIn(entry));
    const thinned = thinEntry(entry, ({ offset }) => offset % 2n === 0n);
    if (thinned && magicOf(thinned) > 1) withDeleteHorizon(thinned, 5_000n);
  }
}

export const batches: Target = {
  name: "batches",
  inputsPerSeed: 1_000,
  isRefusal: instanceOf(KafkaError, DecodeError),
  open: () => ({
    next(random) {
      const input = oneIn(random, 4) ? mutatedMessage(random) : mutatedBatch(random);
      if (oneIn(random, 2)) return { what: "a stored entry", input, run: () => readAsStored(input) };
      const rules = {
        maxMessageBytes: 1_000_000,
        isCompacted: oneIn(random, 4),
        compressionType: pick(random, ["producer", "producer", "uncompressed", ...CODECS.slice(1)]),
        usesLogAppendTime: oneIn(random, 4),
        timestampBeforeMaxMs: Infinity,
        timestampAfterMaxMs: pick(random, [Infinity, 10_000]),
      };
      const run = () => {
        const stored = checkProducedBatch(Buffer.from(input), rules, { wallMs: 2_000, produceVersion: 9 });
        assert.doesNotThrow(() => readAsStored(stored), "a batch that was accepted cannot be read back");
      };
      return { what: "a produced batch", input, run };
    },
  }),
};

const MEMBER = { memberId: "m", clientId: "c", subscription: Buffer.alloc(12), assignment: Buffer.alloc(12) };
const GROUP_RECORDS = [
  { membership: { protocolType: "consumer", generation: 3, protocol: "range", leader: "m", members: [MEMBER] } },
  { topic: "t", partition: 0, value: { offset: 5n, leaderEpoch: 1, metadata: "note", commitWallMs: 1_000 } },
  { topic: "t", partition: 1, value: { offset: 5n, metadata: "", commitWallMs: 1_000, expireWallMs: 2_000 } },
].map((change) => encodeChange("g", change));
const TRANSACTION_RECORD = encodeTransaction("x", {
  ...{ producerId: 7n, producerEpoch: 1, timeoutMs: 1_000, status: "Ongoing", updateWallMs: 2, startWallMs: 1 },
  partitions: new Map([["t", new Set([0, 1])]]),
});

export const coordinatorRecords: Target = {
  name: "coordinator-records",
  inputsPerSeed: 500,
  isRefusal: instanceOf(DecodeError),
  open: () => ({
    next(random) {
      const isGroups = oneIn(random, 2);
      const records = (isGroups ? GROUP_RECORDS : [TRANSACTION_RECORD]).map((record) => ({ ...record }));
      const [record, part] = [pick(random, records), pick(random, ["key", "value", "value", "batch"])];
      if (part !== "batch") record[part] = mutateBytes(random, record[part]);
      const inTransaction = { attributes: ATTRIBUTE.transactional, producer: { id: 7, sequence: 0 } };
      const log = Buffer.concat([batchOf(records, oneIn(random, 2) ? inTransaction : {}), markerBatch(7, true)]);
      const input = part === "batch" ? mutateEntries(random, log) : log;
      const run = () =>
        isGroups ? loadGroups([input], new TouchedGroups(), new AbortController().signal) : loadTransactions([input]);
      return { what: isGroups ? "groups" : "transactions", input, run };
    },
  }),
};
