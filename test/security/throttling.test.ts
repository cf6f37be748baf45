import assert from "node:assert/strict";
import type { Client } from "../../src/network/client.ts";
import { AlterClientQuotas } from "../../src/protocol/messages/client-quotas.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { batchOf } from "../support/batches.ts";
import { errorOf } from "../support/controller.ts";
import { type GuardedCluster, startGuarded } from "./guarded-cluster.ts";

/** Windows of an hour, so that nothing depends on how fast the test runs. A rate is then measured over ten hours. */
const SPAN_SECONDS = 36_000;
const WINDOWS = { "quota.window.size.seconds": "3600", "allow.everyone.if.no.acl.found": "true" };

describe("a broker's quotas", () => {
  let guarded: GuardedCluster;
  let topicId: string;
  const limit = async (entityType: string, entityName: string, key: string, value: number) => {
    const entries = [{ entity: [{ entityType, entityName }], ops: [{ key, value }] }];
    assert.equal(errorOf((await guarded.root.call(AlterClientQuotas, { entries })).entries[0]), "NONE");
  };
  const write = (client: Client, sizeBytes: number, acks = -1) => {
    const partitionData = [{ records: batchOf([{ value: Buffer.alloc(sizeBytes) }]) }];
    return client.call(Produce, { acks, timeoutMs: 5_000, topicData: [{ name: "t", partitionData }] });
  };
  const read = async (client: Client, fetchOffset: bigint) => {
    const topics = [{ topicId, partitions: [{ fetchOffset, partitionMaxBytes: 1 }] }];
    const { throttleTimeMs, responses } = await client.call(Fetch, { topics });
    return { isThrottled: throttleTimeMs > 0, hasRecords: responses[0].partitions[0].records.length > 0 };
  };

  before(async () => {
    const users = ["writer", "reader", "glutton", "busy", "creator", "other"];
    guarded = await startGuarded(users, { properties: WINDOWS, controllerProperties: WINDOWS });
    topicId = await guarded.cluster.createTopic("t");
    for (const sizeBytes of [20_000, 20_000, 50_000]) await write(guarded.root, sizeBytes);
  });
  after(() => guarded?.close());

  it("take a write that is over the rate, say how long to wait, and serve that connection nothing meanwhile", async () => {
    await limit("user", "writer", "producer_byte_rate", 1);
    const writer = await guarded.as("writer");
    assert.equal((await write(writer, 30_000)).throttleTimeMs, 0);
    const { throttleTimeMs, responses } = await write(writer, 30_000);
    assert.equal(errorOf(responses[0].partitionResponses[0]), "NONE");
    assert.equal(Math.round(throttleTimeMs / 1e6), (60_000 - SPAN_SECONDS) / 1_000);
    await assert.rejects(writer.call(Metadata, {}, { timeoutMs: 200 }), /no reply/);
    assert.ok((await write(await guarded.as("writer", { clientId: "another" }), 1)).throttleTimeMs > 0);
    assert.equal((await write(await guarded.as("other"), 60_000)).throttleTimeMs, 0);
  });

  it("give a consumer that is over the rate no records, on any connection, until its quota is raised", async () => {
    await limit("user", "reader", "consumer_byte_rate", 1);
    assert.deepEqual(await read(await guarded.as("reader"), 0n), { isThrottled: false, hasRecords: true });
    for (let attempt = 0; attempt < 2; attempt++) {
      assert.deepEqual(await read(await guarded.as("reader"), 1n), { isThrottled: true, hasRecords: false });
    }
    await limit("user", "reader", "consumer_byte_rate", 2);
    assert.deepEqual(await read(await guarded.as("reader"), 1n), { isThrottled: false, hasRecords: true });
  });

  it("let through a batch that no window could hold, and charge for it afterwards", async () => {
    await limit("user", "glutton", "consumer_byte_rate", 1);
    assert.deepEqual(await read(await guarded.as("glutton"), 2n), { isThrottled: true, hasRecords: true });
    assert.deepEqual(await read(await guarded.as("glutton"), 2n), { isThrottled: true, hasRecords: false });
  });

  it("hold a client that takes too much of the thread back for one window at most", async () => {
    await limit("client-id", "chatty", "request_percentage", 1e-12);
    const { throttleTimeMs } = await (await guarded.as("busy", { clientId: "chatty" })).call(Metadata, {
      topics: null,
    });
    assert.equal(throttleTimeMs, 3_600_000);
    assert.equal((await (await guarded.as("busy")).call(Metadata, { topics: null })).throttleTimeMs, 0);
  });

  it("refuse mutations to a client that is in debt, and only slow one that is too old to know the error", async () => {
    await limit("user", "creator", "controller_mutation_rate", 0.001);
    const topicOf = (name: string, replicationFactor = 1) => ({ name, numPartitions: 3, replicationFactor });
    const call: Client["call"] = async (...args) => (await guarded.as("creator")).call(...args);
    const failed = await call(CreateTopics, { topics: [topicOf("free", 9)] });
    assert.deepEqual([errorOf(failed.topics[0]), failed.throttleTimeMs], ["INVALID_REPLICATION_FACTOR", 0]);
    const { topics, throttleTimeMs } = await call(CreateTopics, {
      topics: ["first", "t", "second"].map((name) => topicOf(name)),
    });
    assert.deepEqual(topics.map(errorOf), ["NONE", "TOPIC_ALREADY_EXISTS", "THROTTLING_QUOTA_EXCEEDED"]);
    assert.equal(Math.round(throttleTimeMs / 1e6), 3);
    const grown = await call(CreatePartitions, { topics: [{ name: "first", count: 4, assignments: null }] });
    const deleted = await call(DeleteTopics, { topics: [{ topicId: topics[0].topicId }] });
    assert.deepEqual([grown.results[0], deleted.responses[0]].map(errorOf), Array(2).fill("THROTTLING_QUOTA_EXCEEDED"));
    const old = await call(DeleteTopics, { topicNames: ["first"] }, { version: 4 });
    assert.deepEqual([errorOf(old.responses[0]), Math.round(old.throttleTimeMs / 1e6)], ["NONE", 6]);
  });
});

describe("a broker's quota on new connections", () => {
  it("closes those of an address that opens too many", async () => {
    const { root, as, close } = await startGuarded(["a"]);
    try {
      const entries = [
        {
          entity: [{ entityType: "ip", entityName: "127.0.0.1" }],
          ops: [{ key: "connection_creation_rate", value: 1 }],
        },
      ];
      await root.call(AlterClientQuotas, { entries });
      const attempts = Array.from({ length: 40 }, async () => (await as("a")).call(Metadata, {}));
      const served = (await Promise.allSettled(attempts)).filter(({ status }) => status === "fulfilled").length;
      assert.ok(served >= 10 && served < 40, `${served} were served`);
    } finally {
      await close();
    }
  });
});
