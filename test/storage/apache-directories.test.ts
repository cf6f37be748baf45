// PONTOON_STORAGE_RELEASE=2.8.2 runs this against another legacy release.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { CODECS } from "../../src/protocol/compression.ts";
import { entriesIn, magicOf } from "../../src/protocol/log-entry.ts";
import { checkProducedBatch } from "../../src/protocol/produced-batch.ts";
import { ATTRIBUTE } from "../../src/protocol/record-batch.ts";
import { codecOf, recordsIn } from "../../src/protocol/records.ts";
import type { LogStore } from "../../src/storage/log-store.ts";
import { batchOf, markerBatch } from "../support/batches.ts";
import { describeWithKafka, type KafkaCluster, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";
import { configWith, filesIn, findByTimestamp, readAll, TestStores, valuesOf } from "./test-store.ts";

const RELEASE = process.env["PONTOON_STORAGE_RELEASE"] ?? LEGACY_VERSION;
const START_MS = Date.now();
const FORMATS = ["0.9.0", "0.10.2", "2.8"];
const TOPICS = FORMATS.flatMap((format, magic) =>
  CODECS.filter((codec) => magic === 2 || codec !== "zstd").map((codec) => ({
    name: `v${magic}.${codec}`,
    format,
    magic,
    codec,
  })),
);
const NAMES = [...TOPICS.map(({ name }) => name), "transactions"];

/** Three records, each with its offset's timestamp. They hardly compress, so that segments roll. */
function recordsFrom(offset: number) {
  return [offset, offset + 1, offset + 2].map((at) => ({
    value: Array.from({ length: 150 }, (_, index) => Math.sin(at * 1000 + index).toFixed(8)).join(""),
    timestampMs: START_MS + at,
  }));
}

const valuesUpTo = (end: number) =>
  Array.from({ length: end / 3 }, (_, index) => recordsFrom(index * 3).map(({ value }) => value)).flat();

describeWithKafka(
  `log directories shared with Kafka ${RELEASE}`,
  (kafka) => {
    const stores = new TestStores();
    let cluster: KafkaCluster;
    let clients: JavaProgram;
    let topicIds: Record<string, string>;
    let paths: string[];
    let killed: string[];

    const open = (directories: string[]) =>
      stores.open(directories, {
        clusterId: /cluster.id=(.*)/.exec(readFileSync(join(paths[0], "meta.properties"), "latin1"))[1],
        config: configWith({ "segment.bytes": 30_000 }),
        // Kafka's own __transaction_state has no id here, so it is set aside.
        assignedTopicId: (name) => topicIds[name],
      });
    const directoryOf = (name: string, directories = paths) =>
      directories.map((path) => join(path, `${name}-0`)).find(existsSync);
    const logOf = (store: LogStore, topicName: string) =>
      store.log({ topicName, topicId: topicIds[topicName], index: 0 });

    before(async () => {
      paths = ["one", "two"].map((name) => kafka.workspace.path(name));
      // The last protocol version under which a topic can ask for an old format.
      const properties = { "log.dirs": paths.join(), "inter.broker.protocol.version": "2.8" };
      cluster = await kafka.cluster({ brokers: 1, release: RELEASE, properties });
      const source = fileURLToPath(new URL("StorageClients.java", import.meta.url));
      clients = await JavaProgram.start(kafka.workspace, LEGACY_VERSION, source, [cluster.bootstrap]);
      const configs = TOPICS.map(({ name, format }) => [
        name,
        { "message.format.version": format, "segment.bytes": 20_000 },
      ]);
      topicIds = await clients.call("create", { ...Object.fromEntries(configs), transactions: {} });
      const groups = Array.from({ length: 10 }, (_, index) => ({ records: recordsFrom(index * 3) }));
      await Promise.all([
        ...TOPICS.map(({ name, codec, magic }) => {
          const config = { "compression.type": codec, "enable.idempotence": magic === 2 };
          return clients.call("produce", { topic: name, config, groups });
        }),
        clients.call("produce", {
          topic: "transactions",
          config: { "transactional.id": "writer", "transaction.timeout.ms": 900_000 },
          groups: ["commit", "abort", "commit"].map((end, index) => ({ end, records: recordsFrom(index * 4) })),
        }),
      ]);
      await waitFor("the last marker", () => {
        const [segment] = filesIn(directoryOf("transactions"), ".log");
        return [...entriesIn(readFileSync(segment.path))].length === 6;
      });
      killed = paths.map((path) => stores.killedCopy(path));
    });
    after(() => stores.close());

    function assertHoldsAll(store: LogStore) {
      for (const { name, magic, codec } of TOPICS) {
        const log = logOf(store, name);
        const entries = [...entriesIn(readAll(log))];
        assert.deepEqual([magicOf(entries[0].bytes), codecOf(entries[0].bytes)], [magic, codec]);
        assert.deepEqual(valuesOf(log), valuesUpTo(30), name);
        const offsets = entries.flatMap((entry) => [...recordsIn(entry)].map(({ offset }) => Number(offset)));
        assert.deepEqual(offsets, [...Array(30).keys()], name);
        assert.equal(findByTimestamp(log, BigInt(START_MS + 19))?.offset, magic === 0 ? undefined : 19n, name);
        assert.equal(log.lastEpoch, magic === 2 ? 0 : undefined, name);
        if (magic < 2) continue;
        const retry = Buffer.from(entries.at(-1).bytes).fill(0, 0, 8);
        checkProducedBatch(retry, configWith(), { wallMs: START_MS, produceVersion: 9 });
        assert.equal(log.appendAsLeader(retry, 0).isDuplicate, true, name);
      }
      const aborted = logOf(store, "transactions").abortedTransactions(0n, 12n);
      assert.deepEqual(
        aborted.map(({ firstOffset }) => firstOffset),
        [4n],
      );
    }

    /** Adds offsets 30 to 59 to each topic, and to `transactions` an abort, a commit and one that stays open. */
    function appendOurs(store: LogStore) {
      for (const { name, codec } of TOPICS.filter(({ magic }) => magic === 2)) {
        const rules = configWith({ "compression.type": codec });
        for (let offset = 30; offset < 60; offset += 3) {
          const batch = batchOf(recordsFrom(offset), { producer: { id: 902, sequence: offset } });
          logOf(store, name).appendAsLeader(checkProducedBatch(batch, rules, { wallMs: 0, produceVersion: 9 }), 0);
        }
      }
      const log = logOf(store, "transactions");
      for (const [index, isCommit] of [false, true, undefined].entries()) {
        const producer = { id: 900, sequence: index * 3 };
        const options = { baseOffset: log.endOffset, producer, attributes: ATTRIBUTE.transactional };
        log.appendAsFollower(batchOf(recordsFrom(12 + index * 4), options), 0);
        if (isCommit !== undefined) log.appendAsFollower(markerBatch(900, isCommit, { baseOffset: log.endOffset }), 0);
      }
    }

    it("is refused the directories while Kafka runs", () => {
      assert.throws(() => open(paths), /in use by another process/);
    });

    it("finds every record of every format and codec after a kill", () => {
      assert.ok(filesIn(directoryOf("v2.none", killed), ".index").at(-1).sizeBytes > 1_000_000, "padded with zeros");
      assertHoldsAll(open(killed));
    });

    it("finds them after a clean stop, and leaves directories that Kafka serves, after our clean stop or our crash", async () => {
      await cluster.broker(1).stop();
      const metaBefore = paths.map((path) => readFileSync(join(path, "meta.properties"), "latin1"));
      const store = open(paths);
      assertHoldsAll(store);
      appendOurs(store);
      const ourCrash = stores.killedCopy(paths[1]);
      await store.close(7n);
      assert.deepEqual(
        paths.map((path) => readFileSync(join(path, "meta.properties"), "latin1")),
        metaBefore,
      );
      // The tool finds fault with the indexes that older releases themselves write for the old formats.
      const dump = await dumpIndexes(NAMES.filter((name) => !/^v[01]/.test(name)).map((name) => directoryOf(name)));
      assert.equal(dump.match(/.*(mismatch|out of order|not found|Exception|non-consecutive).*\n.*/gi), null);
      assert.match(dump, /producerId: 900 .*currentTxnFirstOffset: (Some\(|OptionalLong\[)20/);
      assert.match(dump, /producerId: 900 firstOffset: 12 lastOffset: 15 lastStableOffset: 16/);

      rmSync(paths[1], { recursive: true });
      renameSync(ourCrash, paths[1]);
      const setAside = paths.flatMap((path) =>
        readdirSync(path).flatMap((name) => (name.startsWith("__pontoon") ? [join(path, name)] : [])),
      );
      const kept = join(setAside[0], readdirSync(setAside[0])[0], "00000000000000000000.log");
      await cluster.broker(1).start();
      type Consumed = { values: Record<string, string[]>; offsets: Record<string, number> };
      const { values, offsets } = await clients.call<Consumed>("consume", {
        topics: NAMES,
        timestampMs: START_MS + 43,
      });
      for (const { name, magic } of TOPICS) {
        assert.deepEqual(values[name], valuesUpTo(magic === 2 ? 60 : 30), name);
        if (magic === 2) assert.equal(offsets[name], 43, name);
      }
      assert.deepEqual(
        values["transactions"],
        [0, 8, 16].flatMap((at) => recordsFrom(at).map(({ value }) => value)),
      );
      assert.ok(existsSync(kept));
    });
  },
  { releases: [RELEASE] },
);

/** Apache's tool holds each index entry against the log. */
async function dumpIndexes(directories: string[]) {
  const files = directories.flatMap((directory) => [
    ...filesIn(directory, "index"),
    ...filesIn(directory, ".snapshot"),
  ]);
  const paths = files.map(({ path }) => path);
  const { exitCode, stdout, stderr } = await runTool(RELEASE, "kafka.tools.DumpLogSegments", ["--files", paths.join()]);
  assert.equal(exitCode, 0, stderr);
  return stdout + stderr;
}
