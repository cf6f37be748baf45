import assert from "node:assert/strict";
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

describe("a leader whose transaction's coordinator is down", () => {
  let cluster: PontoonCluster;
  after(() => cluster?.close());

  it("has the producer try again, and lets no later batch in ahead of that one", async () => {
    cluster = await PontoonCluster.start({ brokers: 2 });
    await cluster.createTopic("__transaction_state", { assignment: [[2]] });
    await cluster.createTopic("orders", { assignment: [[1]] });
    const brokers = new Brokers((id) => cluster.client(id), [1, 2]);
    const producer = await ScriptedProducer.start(brokers, "orders");
    await producer.add("orders");
    await cluster.broker(2).stop();
    assert.equal((await producer.sendOnce("orders", "a")).error, "NOT_ENOUGH_REPLICAS");
    await cluster.broker(2).start();
    await producer.waitForState("Ongoing");
    assert.equal((await producer.sendOnce("orders", "b", { sequence: 1 })).error, "OUT_OF_ORDER_SEQUENCE_NUMBER");
    for (const value of ["a", "b"]) await producer.send("orders", value);
    await producer.end("commit");
    await brokers.expectCommitted("orders", ["a", "b"]);
  });
});
