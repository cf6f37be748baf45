import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TOPIC_SETTINGS } from "../../../src/admin/topic-settings.ts";
import type { Client } from "../../../src/network/client.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { OffsetCommit } from "../../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { codecOf, recordsIn } from "../../../src/protocol/records.ts";
import { filesIn } from "../../storage/test-store.ts";
import { batchOf } from "../../support/batches.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { alterConfigs, batch, fetchOne, listOffset, logBytes, produce, waitForIsr, write } from "./wire.ts";

const MIB = 1024 * 1024;

describe("settings that change while a broker runs", () => {
  let cluster: PontoonCluster;
  let client: Client;

  before(async () => {
    const properties = {
      "log.retention.check.interval.ms": "20",
      "offsets.topic.num.partitions": "1",
      "transaction.state.log.num.partitions": "1",
    };
    cluster = await PontoonCluster.start({ properties });
    client = cluster.client(1);
    await alterConfigs(client, { broker: "" }, { "log.cleaner.backoff.ms": 20 });
  });
  after(() => cluster?.close());

  const send = (topic: string, timestampMs = Date.now(), value = "v") =>
    produce(client, topic, batchOf([{ key: "k", value, timestampMs }]));
  const refusal = async (sent: ReturnType<typeof send>, error: string) => assert.equal((await sent).error, error);
  const segmentsOf = (topic: string) => filesIn(join(cluster.broker(1).dataDir, `${topic}-0`), ".log");
  const recordCount = (topic: string) =>
    [...entriesIn(logBytes(cluster.broker(1).dataDir, topic))].flatMap((entry) => [...recordsIn(entry)]).length;
  const emptied = (topic: string) =>
    waitFor("retention", async () => (await listOffset(client, topic, -2n)).offset > 0n);

  /** Each topic has one record, written before the change. */
  const EFFECTS: [settings: Record<string, string | number>, check: (topic: string) => Promise<unknown>][] = [
    [{ "max.message.bytes": 100 }, (topic) => refusal(send(topic, Date.now(), "v".repeat(100)), "MESSAGE_TOO_LARGE")],
    [{ "message.timestamp.before.max.ms": 1e6 }, (topic) => refusal(send(topic, 1), "INVALID_TIMESTAMP")],
    [{ "message.timestamp.after.max.ms": 1e6 }, (topic) => refusal(send(topic, Date.now() + 2e6), "INVALID_TIMESTAMP")],
    [
      { "message.timestamp.type": "LogAppendTime" },
      async (topic) => assert.ok((await send(topic)).logAppendTimeMs > 0n),
    ],
    [{ "cleanup.policy": "compact" }, (topic) => refusal(produce(client, topic, batch(["no key"])), "INVALID_RECORD")],
    [{ "retention.ms": 1 }, emptied],
    [{ "retention.bytes": 0 }, emptied],
    [
      { "compression.type": "gzip" },
      async (topic) => {
        const { baseOffset } = await send(topic);
        assert.equal(codecOf((await fetchOne(client, topic, { fetchOffset: baseOffset })).records), "gzip");
      },
    ],
    [
      { "segment.bytes": MIB },
      async (topic) => {
        for (let count = 0; count < 2; count++) await send(topic, Date.now(), "v".repeat(MIB * 0.6));
        assert.equal(segmentsOf(topic).length, 2);
      },
    ],
    [
      { "segment.ms": 1000 },
      async (topic) => {
        await send(topic, Date.now() + 2000);
        assert.equal(segmentsOf(topic).length, 2);
      },
    ],
    [
      { "cleanup.policy": "compact", "max.compaction.lag.ms": 1, "delete.retention.ms": 0 },
      async (topic) => {
        await produce(client, topic, batchOf([{ key: "k", timestampMs: Date.now() }]));
        await waitFor("the value and its tombstone to go", () => recordCount(topic) === 0);
      },
    ],
  ];

  for (const [number, [settings, check]] of EFFECTS.entries()) {
    it(`acts on ${Object.keys(settings).join(", ")}, whether of the topic, the broker or the cluster`, async () => {
      const inherited = Object.entries(settings).map(([key, value]) => [TOPIC_SETTINGS.get(key)["brokerKey"], value]);
      for (const broker of [undefined, 1, ""] as const) {
        const topic = `topic-${number}-${broker}`;
        await cluster.createTopic(topic);
        await write(client, topic, ["first"]);
        if (broker === undefined) await alterConfigs(client, { topic }, settings);
        else await alterConfigs(client, { broker }, Object.fromEntries(inherited));
        try {
          await check(topic);
        } finally {
          const removals = Object.fromEntries(inherited.map(([key]) => [key, null]));
          if (broker !== undefined) await alterConfigs(client, { broker }, removals);
        }
      }
    });
  }

  it("syncs each write from flush.messages or flush.ms on", async () => {
    for (const [topic, settings] of Object.entries({
      counted: { "flush.messages": 1 },
      timed: { "flush.ms": 0 },
      never: {},
    })) {
      await cluster.createTopic(topic);
      await send(topic);
      await alterConfigs(client, { topic }, { "retention.ms": -1, ...settings });
      await send(topic);
    }
    // It saves the checkpoints before it answers.
    await client.call(DeleteRecords, { topics: [{ name: "never", partitions: [{ partitionIndex: 0, offset: 1n }] }] });
    const points = readFileSync(join(cluster.broker(1).dataDir, "recovery-point-offset-checkpoint"), "latin1");
    assert.match(points, /counted 0 2\ntimed 0 2\nnever 0 0\n/);
  });

  it("refuses and takes writes again as min.insync.replicas changes", async () => {
    const other = await cluster.addBroker();
    await other.start();
    await cluster.createTopic("paired", { assignment: [[1, other.id]] });
    await other.stop();
    await waitForIsr(cluster, "paired", [1]);
    for (const resource of [{ topic: "paired" }, { broker: "" }] as const) {
      await alterConfigs(client, resource, { "min.insync.replicas": 2 });
      await refusal(send("paired"), "NOT_ENOUGH_REPLICAS");
      await alterConfigs(client, resource, { "min.insync.replicas": null });
      await write(client, "paired", ["taken"]);
    }
  });

  it("forgets a producer after a new producer.id.expiration.ms", async () => {
    await cluster.createTopic("expiring");
    const sendAt = (sequence: number) => produce(client, "expiring", batch(["v"], { producer: { id: 5, sequence } }));
    await sendAt(0);
    await refusal(sendAt(9), "OUT_OF_ORDER_SEQUENCE_NUMBER");
    await alterConfigs(client, { broker: "" }, { "producer.id.expiration.ms": 1 });
    await waitFor("the producer to be forgotten", async () => (await sendAt(9)).error === "NONE");
  });

  it("compacts the two internal topics, from which a restart loads the latest state", async () => {
    const request = { transactionalId: "writer", transactionTimeoutMs: 1000 };
    const initialize = () =>
      waitFor("an epoch", async () => {
        const reply = await client.call(InitProducerId, request);
        return reply.errorCode === 0 && reply;
      });
    await cluster.createTopic("read");
    for (const keyType of [0, 1]) await client.call(FindCoordinator, { keyType, coordinatorKeys: ["any"] });
    for (let committedOffset = 1n; committedOffset <= 5n; committedOffset++) {
      const topics = [{ name: "read", partitions: [{ partitionIndex: 0, committedOffset }] }];
      const commit = () => client.call(OffsetCommit, { groupId: "readers", topics });
      await waitFor("a commit", async () => (await commit()).topics[0].partitions[0].errorCode === 0);
      await initialize();
    }
    for (const topic of ["__consumer_offsets", "__transaction_state"]) {
      await alterConfigs(client, { topic }, { "max.compaction.lag.ms": 1 });
      await waitFor(`one record in ${topic}`, () => recordCount(topic) === 1);
    }
    await cluster.broker(1).restart();
    client = cluster.client(1);
    assert.equal((await initialize()).producerEpoch, 5);
    const fetchOffsets = () => client.call(OffsetFetch, { groupId: "readers", topics: null }, { version: 7 });
    const offsets = await waitFor("the group", async () => (await fetchOffsets()).topics[0]);
    assert.equal(offsets.partitions[0].committedOffset, 5n);
  });
});
