import assert from "node:assert/strict";
import kafkajs from "kafkajs";
import { FaultProxy } from "../../../migration/rehearsal/faults/proxy.ts";
import { LOOPBACK } from "../../../migration/rehearsal/ports.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { EndTxn } from "../../../src/protocol/messages/end-txn.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { electPreferredLeaders, waitForIsr } from "../replicas/wire.ts";
import { behavesLikeKafka, SHORT_SWEEPS } from "./behaviour.ts";
import { Brokers, ScriptedProducer } from "./scripted-producer.ts";

const IDS = [1, 2, 3];

describe("transactions on three Pontoon brokers", () => {
  let cluster: PontoonCluster;
  let brokers: Brokers;
  const createTopic = (name: string) =>
    cluster.createTopic(name, { assignment: IDS.map((id) => [id, (id % 3) + 1, ((id + 1) % 3) + 1]) });
  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 3, properties: SHORT_SWEEPS });
    brokers = new Brokers((id) => cluster.client(id), IDS);
  });
  after(() => cluster?.close());

  describe("as on Apache Kafka", () => behavesLikeKafka(() => ({ brokers, createTopic })));

  async function restore(id: number) {
    await cluster.broker(id).start();
    for (const { name, partitions } of cluster.image().topics.values()) {
      for (const [index, { replicas }] of partitions.entries())
        await waitForIsr(cluster, name, replicas.toSorted(), index);
    }
    await electPreferredLeaders(cluster.client(id));
  }

  /** A producer whose coordinator is, or is not, that broker. */
  async function producerWhere(prefix: string, isWanted: (coordinatorId: number) => boolean) {
    for (let count = 0; ; count++) {
      const id = `${prefix}-${count}`;
      if (isWanted(await brokers.coordinatorId(id))) return ScriptedProducer.start(brokers, id);
    }
  }

  it("creates the topic of transactions compacted, with the least ISR that is set for it", async () => {
    await brokers.coordinatorId("any");
    const { config, partitions } = cluster.image().topics.get("__transaction_state");
    const seen = [config.get("cleanup.policy"), config.get("min.insync.replicas"), partitions.get(0).replicas.length];
    assert.deepEqual(seen, ["compact", "2", 3]);
  });

  it("serves KafkaJS, which speaks the oldest versions", async () => {
    await createTopic("js");
    const kafka = new kafkajs.Kafka({ brokers: cluster.bootstrap.split(","), logLevel: kafkajs.logLevel.NOTHING });
    const producer = kafka.producer({ transactionalId: "js" });
    await producer.connect();
    try {
      for (const [offset, verdict] of (["commit", "abort"] as const).entries()) {
        const transaction = await producer.transaction();
        await transaction.send({ topic: "js", messages: [{ partition: 0, value: verdict }] });
        const topics = [{ topic: "js", partitions: [{ partition: 0, offset: String(offset) }] }];
        await transaction.sendOffsets({ consumerGroupId: "js", topics });
        await transaction[verdict]();
      }
    } finally {
      await producer.disconnect();
    }
    await brokers.expectCommitted("js", ["commit"]);
    await waitFor("the offset", async () => (await brokers.offset("js", "js")) === 0);
  });

  it("drops a delayed verdict that comes, over an earlier connection, during the next transaction", async () => {
    await createTopic("torn");
    const producer = await ScriptedProducer.start(brokers.copy(), "torn");
    await producer.write("torn", "first");
    const earlier = await producer.brokers.coordinator("torn");
    producer.brokers = brokers.copy();
    await producer.end("commit");
    await producer.write("torn", "half of the second");
    await assert.rejects(earlier.call(EndTxn, { ...producer.identity, committed: true }), /closed the connection/);
    assert.equal(await producer.end("abort"), "NONE");
    await brokers.expectCommitted("torn", ["first"]);
  });

  it("ends a transaction whose topic was deleted", async () => {
    await Promise.all(["gone", "stays"].map(createTopic));
    const producer = await ScriptedProducer.start(brokers, "gone");
    for (const topic of ["gone", "stays"]) await producer.write(topic, "a");
    await cluster.client(1).call(DeleteTopics, { topicNames: ["gone"], timeoutMs: 10_000 }, { version: 5 });
    await producer.end("commit");
    await producer.waitForState("CompleteCommit");
    await brokers.expectCommitted("stays", ["a"]);
  });

  it("carries an open transaction, and its offsets, over the loss of each broker in turn", async () => {
    await createTopic("moving");
    const producer = await ScriptedProducer.start(brokers, "moving");
    for (const id of IDS) {
      await producer.write("moving", `before ${id}`);
      await producer.writeOffset("moving", "moving", id);
      await cluster.broker(id).stop();
      assert.equal(await brokers.offset("moving", "moving"), "UNSTABLE_OFFSET_COMMIT");
      await producer.write("moving", `after ${id}`);
      assert.equal(await producer.end(id === 3 ? "abort" : "commit"), "NONE");
      await restore(id);
    }
    await brokers.expectCommitted("moving", ["before 1", "after 1", "before 2", "after 2"]);
    await waitFor("the offset", async () => (await brokers.offset("moving", "moving")) === 2);
  });

  it("has the next coordinator send the markers that a partition without a leader missed", async () => {
    await cluster.createTopic("lone", { assignment: [[3]] });
    const producer = await producerWhere("lone", (id) => id === 1);
    await producer.write("lone", "a");
    await cluster.broker(3).stop();
    assert.equal(await producer.end("commit"), "NONE");
    assert.equal((await producer.describe()).transactionState, "PrepareCommit");
    await cluster.broker(1).stop();
    await cluster.broker(3).start();
    await brokers.expectCommitted("lone", ["a"]);
    await producer.waitForState("CompleteCommit");
    await restore(1);
  });
});

describe("a leader that asks a transaction's coordinator about a first write", () => {
  let cluster: PontoonCluster;
  let brokers: Brokers;
  /** In front of the coordinator, for the leader alone. */
  let proxy: FaultProxy;
  before(async () => {
    cluster = await PontoonCluster.start();
    const coordinator = await cluster.addBroker();
    proxy = await FaultProxy.start({ host: LOOPBACK, port: coordinator.port });
    await coordinator.start({ "advertised.listeners": `PLAINTEXT://${proxy.hostPort}` });
    await cluster.createTopic("__transaction_state", { assignment: [[2]] });
    for (const topic of ["late", "orders"]) await cluster.createTopic(topic, { assignment: [[1]] });
    brokers = new Brokers((id) => cluster.client(id), [1, 2]);
  });
  after(async () => {
    await cluster?.close();
    await proxy?.close();
  });

  it("does not trust an answer that the transaction's marker has overtaken", async () => {
    const producer = await ScriptedProducer.start(brokers, "late");
    await producer.write("late", "in time");
    await producer.end("commit");
    await producer.add("late");
    const delayed = Object.assign(new ScriptedProducer(brokers.copy(), "late"), producer.identity);
    const { replies } = proxy.bytes;
    proxy.stall("replies");
    const writing = delayed.sendOnce("late", "overtaken", { sequence: 1 });
    await waitFor("the coordinator's answer", () => proxy.bytes.replies > replies);
    await producer.end("abort");
    await producer.waitForState("CompleteAbort");
    proxy.heal();
    assert.equal((await writing).error, "NOT_ENOUGH_REPLICAS");
    assert.equal(await producer.send("late", "overtaken"), "INVALID_TXN_STATE");
    await brokers.expectCommitted("late", ["in time"]);
  });

  it("has the producer try again if there is no answer, and lets no later batch in ahead of that one", async () => {
    const producer = await ScriptedProducer.start(brokers, "orders");
    await producer.add("orders");
    proxy.cut();
    assert.equal((await producer.sendOnce("orders", "a")).error, "NOT_ENOUGH_REPLICAS");
    proxy.heal();
    assert.equal((await producer.sendOnce("orders", "b", { sequence: 1 })).error, "OUT_OF_ORDER_SEQUENCE_NUMBER");
    for (const value of ["a", "b"]) await producer.send("orders", value);
    await producer.end("commit");
    await brokers.expectCommitted("orders", ["a", "b"]);
  });
});
