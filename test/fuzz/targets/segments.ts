// A broker's log directory: segments, their three indexes, producer snapshots and checkpoints.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inspect } from "node:util";
import { crc32c } from "@node-rs/crc32";
import { OperatorError } from "../../../src/base/errors.ts";
import { silentLogger } from "../../../src/base/logger.ts";
import type { Random } from "../../../src/base/random.ts";
import { KafkaError } from "../../../src/protocol/error-codes.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import type { DataLog } from "../../../src/storage/data-log.ts";
import { configWith, findByTimestamp, findMaxTimestamp, ORDERS, TestStores } from "../../storage/test-store.ts";
import { batchOf, markerBatch } from "../../support/batches.ts";
import { mutateEntries } from "../entries.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import { mutateBytes, mutateText, oneIn, pick } from "../mutate.ts";

const config = configWith({
  "segment.bytes": 20_000,
  "segment.ms": 2 ** 50,
  "flush.messages": 2 ** 50,
  "flush.ms": 2 ** 50,
});

function filesUnder(root: string) {
  const names = readdirSync(root, { recursive: true, encoding: "utf8" }).sort();
  const files = names.filter((name) => statSync(join(root, name)).isFile());
  return new Map(files.map((name) => [name, readFileSync(join(root, name))]));
}

/** As a clean stop leaves it, and as kill -9 does. */
async function validDirectories(stores: TestStores) {
  const path = stores.newPath();
  const store = stores.open(path, { config });
  const log = store.log(ORDERS);
  for (let round = 0; round < 16; round++) {
    const leaderEpoch = round >> 2;
    const transactional = { attributes: ATTRIBUTE.transactional, producer: { id: 7, sequence: round } };
    log.appendAsLeader(batchOf([{ value: "v".repeat(3_000), timestampMs: 1_000 + round }], transactional), leaderEpoch);
    log.appendAsLeader(markerBatch(7, round % 2 === 0), leaderEpoch, "coordinator");
    log.appendAsLeader(batchOf([{ key: "k" }, { value: "w" }], { codec: "gzip" }), leaderEpoch);
  }
  log.setHighWatermark(log.endOffset);
  store.checkpoint();
  const killed = filesUnder(path);
  await stores.closeStores();
  return [killed, filesUnder(path)];
}

function mutateFile(random: Random, name: string, bytes: Buffer) {
  if (name.endsWith(".log")) return mutateEntries(random, bytes);
  if (!/(index|snapshot)$/.test(name)) return Buffer.from(mutateText(random, bytes.toString("latin1")), "latin1");
  const changed = mutateBytes(random, bytes);
  if (name.endsWith(".snapshot") && changed.length > 6) changed.writeUInt32BE(crc32c(changed.subarray(6)), 2);
  return changed;
}

/** While the segments themselves are sound, no other file may make a read skip a record. */
function use(log: DataLog, random: Random, hasSoundSegments: boolean) {
  const { startOffset, endOffset } = log;
  for (let count = 0; count < 8 && startOffset < endOffset; count++) {
    const offset = startOffset + (BigInt(random.below(1_000)) % (endOffset - startOffset));
    const { bytes, nextOffset } = log.read({ offset, endOffset, maxBytes: 8_000, atLeastOneBatch: true });
    const [first] = entriesIn(bytes);
    if (hasSoundSegments)
      assert.ok(first?.baseOffset <= offset && offset < first.endOffset, `offset ${offset} is skipped`);
    log.abortedTransactions(offset, nextOffset);
    log.epochAt(offset);
  }
  findByTimestamp(log, BigInt(1_000 + random.below(16)));
  findMaxTimestamp(log);
  log.producers();
  log.endOfEpoch(random.below(5));
  log.appendAsLeader(batchOf([{ value: "next" }]), 9);
  log.truncateTo(startOffset + (endOffset - startOffset) / 2n);
}

export const segments: Target = {
  name: "segments",
  inputsPerSeed: 100,
  isRefusal: instanceOf(OperatorError, KafkaError),
  async open() {
    const stores = new TestStores();
    const directories = await validDirectories(stores);
    return {
      next(random) {
        const files = new Map(pick(random, directories));
        const name = pick(random, [...files.keys()]);
        const input = mutateFile(random, name, files.get(name));
        if (oneIn(random, 20)) files.delete(name);
        else files.set(name, input);
        const run = async () => {
          const path = stores.newPath();
          for (const [each, bytes] of files) {
            mkdirSync(dirname(join(path, each)), { recursive: true });
            writeFileSync(join(path, each), bytes);
          }
          // Whatever fails in a directory takes it offline, so a bug shows only in the log.
          const logged: string[] = [];
          const logger = { ...silentLogger, error: (fields) => logged.push(inspect(fields)), child: () => logger };
          try {
            use(stores.open(path, { config, logger }).log(ORDERS), random, !name.endsWith(".log"));
          } finally {
            await stores.closeStores();
            rmSync(path, { recursive: true });
            assert.doesNotMatch(logged.join(), /RangeError|TypeError|out of range|Broken invariant/);
          }
        };
        return { what: name, input, run };
      },
      close: () => stores.close(),
    };
  },
};
