import assert from "node:assert/strict";
import kafkajs, { type Consumer } from "kafkajs";
import { partitionFor } from "../../../src/broker/placement.ts";
import { OFFSETS_TOPIC } from "../../../src/metadata/topic-names.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";

describe("groups of KafkaJS consumers", () => {
  let cluster: PontoonCluster;
  let kafka: kafkajs.Kafka;
  const connected: { disconnect(): Promise<void> }[] = [];
  const connect = async <T extends Pick<Consumer, "connect" | "disconnect">>(client: T) => {
    connected.push(client);
    await client.connect();
    return client;
  };

  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 3 });
    const retry = { initialRetryTime: 50, retries: 10 };
    kafka = new kafkajs.Kafka({ brokers: cluster.bootstrap.split(","), logLevel: kafkajs.logLevel.NOTHING, retry });
  });
  afterEach(() => Promise.all(connected.splice(0).map((client) => client.disconnect())));
  after(() => cluster?.close());

  async function consume(name: string) {
    const consumer = await connect(kafka.consumer({ groupId: name, heartbeatInterval: 50, maxWaitTimeInMs: 50 }));
    const member = { consumer, values: [] as string[], partitions: [] as number[] };
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      member.partitions = payload.memberAssignment[name] ?? [];
    });
    await consumer.subscribe({ topic: name, fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void member.values.push(String(message.value)) });
    return member;
  }

  async function produce(topic: string, values: string[]) {
    const producer = await connect(kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner }));
    await producer.send({ topic, messages: values.map((value, partition) => ({ value, partition })) });
  }

  it("shares a topic, and is known to the admin client", async () => {
    await cluster.createTopic("shared", { partitions: 2 });
    const members = [await consume("shared"), await consume("shared")];
    await waitFor("a partition each", () => members.every(({ partitions }) => partitions.length === 1));
    await produce("shared", ["a", "b"]);
    await waitFor("a value each", () => members.every(({ values }) => values.length === 1));
    const admin = await connect(kafka.admin());
    const [group] = (await admin.describeGroups(["shared"])).groups;
    assert.deepEqual([group.state, group.members.length], ["Stable", 2]);
    await Promise.all(members.map(({ consumer }) => consumer.disconnect()));
    const [{ partitions }] = await admin.fetchOffsets({ groupId: "shared" });
    assert.deepEqual(
      partitions.map(({ offset }) => offset),
      ["1", "1"],
    );
    await admin.deleteGroups(["shared"]);
    assert.deepEqual((await admin.listGroups()).groups, []);
  });

  it("resumes from its offsets after its coordinator has stopped, and after the whole cluster has", async () => {
    await cluster.createTopic("resumed", { partitions: 2, replicationFactor: 3 });
    const assertReadsOnly = async (values: string[]) => {
      await produce("resumed", values);
      const member = await consume("resumed");
      await waitFor("the new values", () => values.every((value) => member.values.includes(value)));
      await Promise.all(connected.splice(0).map((client) => client.disconnect()));
      assert.deepEqual(member.values.sort(), values);
    };
    await assertReadsOnly(["a", "b"]);
    await cluster.broker(cluster.partition(OFFSETS_TOPIC, partitionFor("resumed", 3)).leader).stop();
    await assertReadsOnly(["c", "d"]);
    await Promise.all(cluster.brokers.map((broker) => broker.stop()));
    await Promise.all(cluster.brokers.map((broker) => broker.start()));
    await assertReadsOnly(["e", "f"]);
  });
});
