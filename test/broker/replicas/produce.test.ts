import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { mock } from "node:test";
import { systemWorkers } from "../../../src/base/workers.ts";
import { writeFrame } from "../../../src/network/framing.ts";
import { MAX_EXPANDED_BYTES } from "../../../src/protocol/codecs/expansion.ts";
import { CODECS } from "../../../src/protocol/compression.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { writeRequestHeader } from "../../../src/protocol/headers.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import { AllocateProducerIds } from "../../../src/protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../../src/protocol/messages/alter-partition.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import { codecOf } from "../../../src/protocol/records.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { batchOf, messageOf } from "../../support/batches.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import {
  batch,
  electPreferredLeaders,
  fetchOne,
  listOffset,
  logBytes,
  produce,
  valuesIn,
  waitForIsr,
  write,
} from "./wire.ts";

function sendUnacked(socket: Socket, name: string, records: Buffer) {
  const writer = new Writer();
  writeRequestHeader(writer, Produce, { apiVersion: 9, correlationId: 1, clientId: "test" });
  Produce.request.write(writer, { acks: 0, topicData: [{ name, partitionData: [{ records }] }] }, 9);
  writeFrame(socket, writer.finish());
}

describe("Produce, on a Pontoon broker", () => {
  let cluster: PontoonCluster;
  let client: ReturnType<PontoonCluster["client"]>;
  before(async () => {
    cluster = await PontoonCluster.start();
    client = cluster.client(1);
    await cluster.createTopic("refusals");
  });
  after(() => cluster?.close());

  it("appends in every version from 3", async () => {
    await cluster.createTopic("versions");
    for (let version = 3; version <= 11; version++) {
      const { error, baseOffset } = await produce(client, "versions", batch(["a", "b"]), { version });
      assert.deepEqual([error, baseOffset], ["NONE", BigInt(2 * (version - 3))]);
    }
  });

  const flipped = () => batch(["value"]).fill(0x55, 70, 71);
  const transactional = { attributes: ATTRIBUTE.transactional, producer: { id: 1, sequence: 0 } };
  const refusals = [
    ["a batch that fails its checksum", "CORRUPT_MESSAGE", flipped],
    ["an oversized batch", "MESSAGE_TOO_LARGE", () => batch(["x".repeat(1_100_000)])],
    [
      "a batch that expands past the limit",
      "MESSAGE_TOO_LARGE",
      () => batchOf([{ value: Buffer.alloc(MAX_EXPANDED_BYTES) }], { codec: "zstd" }),
    ],
    ["a batch that is cut short", "INVALID_RECORD", () => batch(["value"]).subarray(0, -1)],
    ["no records", "INVALID_RECORD", () => null],
    ["a message in an old format", "INVALID_RECORD", () => messageOf(1, 0n, "old")],
    [
      "a transaction's batch without its id",
      "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
      () => batch(["a"], transactional),
    ],
    ["zstd before version 7", "UNSUPPORTED_COMPRESSION_TYPE", () => batch(["a"], { codec: "zstd" }), { version: 6 }],
    ["version 0", "UNSUPPORTED_VERSION", () => messageOf(0, 0n, "old"), { version: 0 }],
    ["acks=2", "INVALID_REQUIRED_ACKS", () => batch(["a"]), { acks: 2 }],
    ["a partition that does not exist", "UNKNOWN_TOPIC_OR_PARTITION", () => batch(["a"]), { index: -1 }],
  ] as const;
  for (const [what, error, records, options] of refusals) {
    it(`answers ${what} with ${error}, and writes nothing`, async () => {
      assert.equal((await produce(client, "refusals", records(), options)).error, error);
      assert.equal((await listOffset(client, "refusals", -1n)).offset, 0n);
    });
  }

  it("keeps clients out of internal topics", async () => {
    assert.equal((await produce(client, "__consumer_offsets", batch(["a"]))).error, "INVALID_TOPIC_EXCEPTION");
  });

  it("writes an idempotent producer's repeat once, across a restart, and refuses a gap", async () => {
    await cluster.createTopic("once");
    const send = (sequence: number) =>
      produce(cluster.client(1), "once", batch([`${sequence}`], { producer: { id: 7, sequence } }));
    for (const sequence of [0, 1, 0, 1]) assert.equal((await send(sequence)).baseOffset, BigInt(sequence));
    await cluster.broker(1).restart();
    assert.equal((await send(1)).baseOffset, 1n);
    assert.equal((await send(3)).error, "OUT_OF_ORDER_SEQUENCE_NUMBER");
    assert.deepEqual((await fetchOne(client, "once")).values, ["0", "1"]);
  });

  it("reports the time of the append where the topic uses it", async () => {
    await cluster.createTopic("stamped", { configs: { "message.timestamp.type": "LogAppendTime" } });
    const { logAppendTimeMs } = await produce(client, "stamped", batchOf([{ value: "a", timestampMs: 5 }]));
    assert.ok(logAppendTimeMs > 5n);
    assert.equal((await listOffset(client, "stamped", -3n)).timestamp, logAppendTimeMs);
  });

  it("gives acks=0 no reply, and closes the connection on its first error", async () => {
    await cluster.createTopic("unacked");
    const socket = connect(cluster.broker(1));
    const received: Buffer[] = [];
    socket.on("data", (chunk: Buffer) => received.push(chunk));
    for (const records of [batch(["a"]), batch(["b"]), flipped(), batch(["c"])])
      sendUnacked(socket, "unacked", records);
    await once(socket, "close").catch(() => {});
    assert.deepEqual([received, (await fetchOne(client, "unacked")).values], [[], ["a", "b"]]);
  });

  it("keeps the order of a connection, and of a request, where only some batches are compressed", async () => {
    await cluster.createTopic("mixed");
    const values = Array.from({ length: 40 }, (_, sequence) => `${sequence}`.repeat(3000));
    const batches = values.map((value, sequence) =>
      batch([value], { codec: CODECS[sequence % 3 === 0 ? 0 : sequence % 5], producer: { id: 8, sequence } }),
    );
    const calls = Array.from({ length: 20 }, (_, call) => {
      const partitionData = batches.slice(2 * call, 2 * call + 2).map((records) => ({ records }));
      return client.call(Produce, { acks: -1, topicData: [{ name: "mixed", partitionData }] });
    });
    const results = (await Promise.all(calls)).flatMap(({ responses }) => responses[0].partitionResponses);
    assert.deepEqual(
      results.map(({ baseOffset }) => Number(baseOffset)),
      [...values.keys()],
    );
    assert.deepEqual((await fetchOne(client, "mixed")).values, values);
  });

  it("recompresses a batch for a topic that names a codec", async () => {
    await cluster.createTopic("packed", { configs: { "compression.type": "gzip" } });
    for (const codec of ["none", "lz4"] as const) await produce(client, "packed", batch([codec], { codec }));
    const { values, records } = await fetchOne(client, "packed");
    const codecs = Array.from(entriesIn(records), ({ bytes }) => codecOf(bytes));
    assert.deepEqual(
      [values, codecs],
      [
        ["none", "lz4"],
        ["gzip", "gzip"],
      ],
    );
  });

  it("appends all that an acks=0 producer sent before it hung up", async () => {
    await cluster.createTopic("parting");
    const socket = connect(cluster.broker(1));
    const values = Array.from({ length: 50 }, (_, index) => `${index}`);
    for (const value of values) sendUnacked(socket, "parting", batch([value], { codec: "gzip" }));
    await once(socket.end().resume(), "close");
    await waitFor("the last batch", async () => (await listOffset(client, "parting", -1n)).offset === 50n);
    assert.deepEqual((await fetchOne(client, "parting")).values, values);
  });

  it("sends a broker that takes it for the controller elsewhere", async () => {
    assert.equal((await client.call(AlterPartition, {})).errorCode, ErrorCode.NOT_CONTROLLER);
    assert.equal((await client.call(AllocateProducerIds, {})).errorCode, ErrorCode.NOT_CONTROLLER);
  });

  it("names each record for which it refuses a batch", async () => {
    const configs = { "cleanup.policy": "compact", "message.timestamp.before.max.ms": "1000000" };
    await cluster.createTopic("table", { assignment: [[1]], configs });
    const refusalOf = async (records: TestRecord[]) => {
      const { error, recordErrors } = await produce(cluster.client(1), "table", batchOf(records, { codec: "lz4" }));
      return [error, recordErrors.map(({ batchIndex }) => batchIndex)] as const;
    };
    const timestampMs = Date.now();
    const [good, keyless, old] = [
      { key: "k", timestampMs },
      { timestampMs },
      { key: "k", timestampMs: timestampMs - 2e6 },
    ];
    assert.deepEqual(await refusalOf([good, keyless, good, keyless]), ["INVALID_RECORD", [1, 3]]);
    assert.deepEqual(await refusalOf([keyless, good, old]), ["INVALID_TIMESTAMP", [0, 2]]);
    assert.equal((await refusalOf(Array(100_001).fill(keyless)))[1].length, 100_000);
  });
});

describe("a compressed batch that is away on a worker thread", () => {
  let cluster: PontoonCluster;
  after(async () => {
    mock.restoreAll();
    await cluster?.close();
  });

  it("is refused, and written nowhere, if another broker has become leader meanwhile", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    await cluster.createTopic("t", { assignment: [[2, 1]] });
    await cluster.broker(2).restart();
    await waitForIsr(cluster, "t", [1, 2]);
    await write(cluster.client(1), "t", ["before"]);
    const run = systemWorkers.run.bind(systemWorkers);
    const held = mock.method(systemWorkers, "run", async (...order: Parameters<typeof run>) => {
      await electPreferredLeaders(cluster.client(1));
      return run(...order);
    });
    const { error } = await produce(cluster.client(1), "t", batch(["late"], { codec: "gzip" }));
    assert.deepEqual([error, held.mock.callCount()], ["NOT_LEADER_OR_FOLLOWER", 1]);
    await write(cluster.client(2), "t", ["after"]);
    for (const id of [1, 2]) assert.deepEqual(valuesIn(logBytes(cluster.broker(id).dataDir, "t")), ["before", "after"]);
  });
});
