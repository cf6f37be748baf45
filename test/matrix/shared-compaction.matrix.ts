// Apache's cleaner is the judge: it and ours get the same logs, and each carries on from the other.
// PONTOON_STORAGE_RELEASE=2.8.2 runs this against another legacy release.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { packagePath } from "../../src/base/package.ts";
import { seededRandom } from "../../src/base/random.ts";
import { CODECS } from "../../src/protocol/compression.ts";
import { entriesIn, magicOf } from "../../src/protocol/log-entry.ts";
import { codecOf, recordsIn } from "../../src/protocol/records.ts";
import { deleteHorizonOf } from "../../src/protocol/thin-entry.ts";
import { systemDisk } from "../../src/storage/disk.ts";
import { readText } from "../../src/storage/files.ts";
import { compactedConfig } from "../storage/compaction/compacted-log.ts";
import { filesIn, STORE_SETTINGS, TestStores } from "../storage/test-store.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const RELEASE = process.env["PONTOON_STORAGE_RELEASE"] ?? LEGACY_VERSION;
/** Older cleaners go by the age of files. */
const WRITES_HORIZONS = !/^(2\.|3\.0)/.test(RELEASE);
const START_MS = Date.now() - 1_000_000;
const SEGMENT_BYTES = 4000;
const KINDS = [
  ...["0.9.0", "0.10.2", "2.8"].flatMap((format, magic) =>
    CODECS.filter((codec) => magic === 2 || codec !== "zstd").map((codec) => ({
      name: `v${magic}.${codec}`,
      format,
      config: { "compression.type": codec, "enable.idempotence": magic === 2 },
    })),
  ),
  { name: "transactions", format: "2.8", config: { "transactional.id": "writer", "enable.idempotence": true } },
];

/** Batches that replace parts of earlier ones, then two that cannot share a segment. */
function groupsOf(round: number, isTransactional: boolean) {
  const batches = [["a", "b", "c", `only${round}`], ["b", "d"], ["c=", "e"], ["d"], ["a", "f"], ["roll"], ["roll"]];
  return batches.map((keys, index) => ({
    end: isTransactional ? (index === 4 ? "abort" : "commit") : undefined,
    records: keys.map((key, at) => ({
      key: key.replace("=", ""),
      value: key.endsWith("=") ? undefined : `${round}.${index}${key === "roll" ? filler() : ""}`,
      timestampMs: START_MS + round * 100 + index * 10 + at,
    })),
  }));
}

/** It hardly compresses, and nearly fills a segment. */
const filler = () =>
  seededRandom(1)
    .bytes(SEGMENT_BYTES * 0.69)
    .toString("base64");

describeWithKafka(
  "compaction, in turns with Apache's cleaner",
  (kafka) => {
    const stores = new TestStores();
    after(() => stores.close());

    it("keeps the same records in every format and codec, in files that Apache's broker and kafka-dump-log accept", async () => {
      const properties = {
        "inter.broker.protocol.version": "2.8",
        "log.cleaner.backoff.ms": "100",
        "log.retention.ms": "-1",
      };
      const cluster = await kafka.cluster({ brokers: 1, release: RELEASE, properties });
      const broker = cluster.broker(1);
      const source = packagePath("test/storage/StorageClients.java");
      const clients = await JavaProgram.start(kafka.workspace, LEGACY_VERSION, source, [cluster.bootstrap]);
      const topics = ["apache", "turns"].flatMap((side) =>
        KINDS.map((kind) => ({ ...kind, side, topic: `${side}.${kind.name}` })),
      );
      const configs = topics.map(({ topic, format }) => [
        topic,
        { "message.format.version": format, "segment.bytes": SEGMENT_BYTES, "min.cleanable.dirty.ratio": 0 },
      ]);
      const topicIds = await clients.call<Record<string, string>>("create", Object.fromEntries(configs));
      const directoryOf = (topic: string) => join(broker.dataDir, `${topic}-0`);
      const topicsOf = (side: string) => topics.filter((one) => one.side === side).map(({ topic }) => topic);

      const produce = async (round: number) => {
        for (const { topic, config } of topics) {
          await clients.call("produce", { topic, config, groups: groupsOf(round, "transactional.id" in config) });
        }
      };
      const setPolicy = (side: string, policy: string) =>
        Promise.all(topicsOf(side).map((topic) => cluster.admin.alterConfigs({ topic }, { "cleanup.policy": policy })));
      const untilCompacted = (side: string, beforeLook = () => {}) =>
        waitFor(
          `the ${side} topics to be compacted`,
          () => {
            beforeLook();
            const checkpoint = readFileSync(join(broker.dataDir, "cleaner-offset-checkpoint"), "latin1");
            const activeOf = (topic: string) => Number.parseInt(filesIn(directoryOf(topic), ".log").at(-1).name, 10);
            return topicsOf(side).every((topic) => checkpoint.includes(`${topic} 0 ${activeOf(topic)}\n`));
          },
          60_000,
        );
      const compactInApache = async (...sides: string[]) => {
        for (const side of sides) await setPolicy(side, "compact");
        for (const side of sides) await untilCompacted(side);
        for (const side of sides) await setPolicy(side, "delete");
      };
      const assertSame = () => {
        for (const { name } of KINDS) {
          assert.deepEqual(contentOf(directoryOf(`turns.${name}`)), contentOf(directoryOf(`apache.${name}`)), name);
        }
      };

      await produce(1);
      await compactInApache("apache", "turns");
      await produce(2);
      await compactInApache("apache");
      await broker.stop();

      const store = stores.open(broker.dataDir, {
        clusterId: /cluster.id=(.*)/.exec(readFileSync(join(broker.dataDir, "meta.properties"), "latin1"))[1],
        settings: { ...STORE_SETTINGS, cleanerBackoffMs: 10 },
        assignedTopicId: (name) => topicIds[name] ?? topicIdIn(directoryOf(name)),
        configOf: (name) =>
          compactedConfig({
            "segment.bytes": SEGMENT_BYTES,
            "cleanup.policy": name.startsWith("turns") ? "compact" : "delete",
          }),
      });
      await untilCompacted("turns", () => store.checkpoint());
      await store.close();
      assertSame();
      await assertDumpIsClean(topicsOf("turns").map(directoryOf));

      await broker.start();
      const consume = async () => {
        const all = topics.map(({ topic }) => topic);
        const { values } = await clients.call<{ values: Record<string, string[]> }>("consume", {
          topics: all,
          timestampMs: 0,
        });
        for (const { name } of KINDS) assert.deepEqual(values[`turns.${name}`], values[`apache.${name}`], name);
        return values["turns.transactions"].filter((pair) => !pair.startsWith("roll"));
      };
      assert.deepEqual(await consume(), ["only1=1.0", "a=2.0", "only2=2.0", "b=2.1", "c=null", "e=2.2", "d=2.3"]);
      await produce(3);
      await compactInApache("apache", "turns");
      assertSame();
      await consume();
    }).timeout(300_000);
  },
  { releases: [RELEASE, LEGACY_VERSION] },
);

/** Kafka 2.8 may leave an internal topic without one. It is then set aside, and Kafka makes it again. */
function topicIdIn(directory: string) {
  return /topic_id: (\S+)/.exec(readText(systemDisk, join(directory, "partition.metadata")) ?? "")?.[1];
}

/** Each entry that has records. A marker's time is the broker's, and so differs between two topics. */
function contentOf(directory: string) {
  const entries = filesIn(directory, ".log").flatMap(({ path }) => [...entriesIn(readFileSync(path))]);
  return entries
    .map((entry) => ({
      format: `${magicOf(entry.bytes)} ${codecOf(entry.bytes)}`,
      endOffset: entry.endOffset,
      hasHorizon: WRITES_HORIZONS && deleteHorizonOf(entry.bytes) !== undefined,
      maxTimestampMs: entry.isControl || entry.maxTimestampMs,
      records: Array.from(recordsIn(entry), ({ offset, key, value, timestampMs }) =>
        entry.isControl ? [offset, key] : [offset, String(key), String(value).slice(0, 10), timestampMs],
      ),
    }))
    .filter(({ records }) => records.length > 0);
}

async function assertDumpIsClean(directories: string[]) {
  // The tool finds fault with the indexes that Apache itself writes for the old formats.
  const files = directories.flatMap((directory) => [
    ...filesIn(directory, ".log"),
    ...(/\.v[01]\./.test(directory) ? [] : filesIn(directory, "index")),
  ]);
  const args = ["--deep-iteration", "--files", files.map(({ path }) => path).join()];
  const { exitCode, stdout, stderr } = await runTool(LEGACY_VERSION, "kafka.tools.DumpLogSegments", args);
  assert.equal(exitCode, 0, stderr);
  assert.equal(
    (stdout + stderr).match(/.*(mismatch|out of order|not found|Exception|isvalid: false|invalid bytes).*\n.*/gi),
    null,
  );
  assert.match(stdout, /deleteHorizonMs: OptionalLong\[\d+\]/);
  assert.match(stdout, /headerKeys: \[header\]/);
}
