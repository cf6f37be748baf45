import assert from "node:assert/strict";
import kafkajs from "kafkajs";
import { CODECS, compress, decompress } from "../../../src/protocol/compression.ts";
import { codecOf } from "../../../src/protocol/records.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { logBytes } from "./wire.ts";

const { CompressionCodecs, Kafka, logLevel, Partitioners } = kafkajs;

describe("KafkaJS, on Pontoon brokers", () => {
  let cluster: PontoonCluster;
  let kafka: kafkajs.Kafka;
  let clients: { disconnect(): Promise<void> }[];

  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    kafka = new Kafka({
      brokers: cluster.bootstrap.split(","),
      logLevel: logLevel.NOTHING,
      retry: { initialRetryTime: 50, retries: 8 },
    });
    // KafkaJS brings only gzip, and takes the other codecs from its user.
    for (const codec of ["snappy", "lz4", "zstd"] as const) {
      CompressionCodecs[CODECS.indexOf(codec)] = () => ({
        compress: async ({ buffer }) => compress(codec, buffer),
        decompress: async (bytes: Buffer) => decompress(codec, bytes, 2),
      });
    }
  });
  beforeEach(() => {
    clients = [];
  });
  afterEach(() => Promise.all(clients.map((client) => client.disconnect())));
  after(() => cluster?.close());

  async function connected<T extends { connect(): Promise<void>; disconnect(): Promise<void> }>(client: T) {
    clients.push(client);
    await client.connect();
    return client;
  }

  it("writes with every codec and every acks, and reads it all back in order", async () => {
    for (const topic of CODECS) await cluster.createTopic(topic, { replicationFactor: 2 });
    const producer = await connected(kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }));
    for (const [compression, topic] of CODECS.entries()) {
      for (const acks of [0, 1, -1]) {
        await producer.send({
          topic,
          compression,
          acks,
          messages: [{ key: "k", value: `acks ${acks}`, headers: { h: "v" } }],
        });
      }
    }
    const consumer = await connected(kafka.consumer({ groupId: "readers", maxWaitTimeInMs: 50 }));
    const seen: string[][] = [];
    await consumer.subscribe({ topics: [...CODECS], fromBeginning: true });
    await consumer.run({
      eachMessage: async ({ topic, message }) =>
        void seen.push([topic, `${message.key} ${message.value} ${message.headers["h"]}`]),
    });
    await waitFor("every record", () => seen.length === 3 * CODECS.length);
    for (const codec of CODECS) {
      assert.deepEqual(
        seen.filter(([topic]) => topic === codec).map(([, text]) => text),
        ["k acks 0 v", "k acks 1 v", "k acks -1 v"],
      );
      assert.equal(codecOf(logBytes(cluster.broker(1).dataDir, codec)), codec);
    }
  });

  it("goes on writing when the leader stops, and deletes records", async () => {
    await cluster.createTopic("moving", { assignment: [[1, 2]] });
    const options = { idempotent: true, createPartitioner: Partitioners.DefaultPartitioner };
    const producer = await connected(kafka.producer(options));
    const send = () => producer.send({ topic: "moving", messages: [{ value: "a" }, { value: "b" }] });
    await send();
    await cluster.broker(1).restart();
    await send();
    const admin = await connected(kafka.admin());
    assert.equal((await admin.fetchTopicOffsets("moving"))[0].low, "0");
    await admin.deleteTopicRecords({ topic: "moving", partitions: [{ partition: 0, offset: "3" }] });
    assert.deepEqual(await admin.fetchTopicOffsets("moving"), [{ partition: 0, offset: "4", high: "4", low: "3" }]);
  });
});
