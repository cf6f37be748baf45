// What every broker must do with transactions. The same tests run on Pontoon and on Apache Kafka.
import assert from "node:assert/strict";
import { errorNameOf } from "../../../src/protocol/error-codes.ts";
import { DescribeProducers } from "../../../src/protocol/messages/describe-producers.ts";
import { ListTransactions } from "../../../src/protocol/messages/list-transactions.ts";
import { WriteTxnMarkers } from "../../../src/protocol/messages/write-txn-markers.ts";
import { waitFor } from "../../support/wait.ts";
import { listOffset } from "../replicas/wire.ts";
import { type Brokers, ScriptedProducer } from "./scripted-producer.ts";

export interface Stage {
  readonly brokers: Brokers;
  /** With three partitions, on different leaders if there are several. */
  createTopic(name: string): Promise<unknown>;
}

export const SHORT_SWEEPS = { "transaction.abort.timed.out.transaction.cleanup.interval.ms": "50" };

export function behavesLikeKafka(stage: () => Stage) {
  let count = 0;
  let brokers: Brokers;
  /** Also the transactional id and the group. */
  let topic: string;
  let producer: ScriptedProducer;
  beforeEach(async () => {
    ({ brokers } = stage());
    topic = `ledger-${count++}`;
    await stage().createTopic(topic);
    producer = await ScriptedProducer.start(brokers, topic);
  });

  it("shows a transaction on all of its partitions once it commits, and never if it aborts", async () => {
    for (const verdict of ["abort", "commit", "abort"] as const) {
      for (const index of [0, 1, 2]) await producer.write(topic, `${verdict} ${index}`, index);
      assert.equal(await producer.end(verdict), "NONE");
    }
    for (const index of [0, 1, 2]) await brokers.expectCommitted(topic, [`commit ${index}`], index);
  });

  it("holds read_committed back at the earliest open transaction", async () => {
    const other = await ScriptedProducer.start(brokers, `${topic}-other`);
    await producer.write(topic, "slow");
    await other.write(topic, "quick");
    await other.end("commit");
    await other.waitForState("CompleteCommit");
    assert.deepEqual(await brokers.committed(topic), { values: [], isHeldBack: true });
    assert.equal((await listOffset(await brokers.leader(topic), topic, -1n, { isolationLevel: 1 })).offset, 0n);
    await producer.end("commit");
    await brokers.expectCommitted(topic, ["slow", "quick"]);
  });

  it("aborts what a displaced producer left open, and fences it everywhere", async () => {
    await producer.write(topic, "zombie");
    await producer.writeOffset(topic, topic, 5);
    const successor = await ScriptedProducer.start(brokers, topic);
    assert.deepEqual([successor.producerId, successor.producerEpoch], [producer.producerId, 2]);
    const attempts = {
      send: await producer.send(topic, "late"),
      sendElsewhere: await producer.send(topic, "late", 1),
      sendOffset: await producer.sendOffset(topic, topic, 6),
      add: [await producer.add(topic, [1], 1), await producer.add(topic, [1], 2)],
      addOffsets: await producer.addOffsets(topic),
      end: [await producer.end("commit", 1), await producer.end("commit", 2)],
      init: await producer.init(),
    };
    assert.deepEqual(attempts, {
      send: "INVALID_PRODUCER_EPOCH",
      sendElsewhere: "INVALID_PRODUCER_EPOCH",
      sendOffset: "INVALID_PRODUCER_EPOCH",
      add: ["INVALID_PRODUCER_EPOCH", "PRODUCER_FENCED"],
      addOffsets: "PRODUCER_FENCED",
      end: ["INVALID_PRODUCER_EPOCH", "PRODUCER_FENCED"],
      init: "PRODUCER_FENCED",
    });
    await successor.write(topic, "alive");
    await successor.end("commit");
    await brokers.expectCommitted(topic, ["alive"]);
    assert.equal(await brokers.offset(topic, topic), -1);
  });

  it("gives a running producer a new epoch, and the same one if it asks again", async () => {
    const before = producer.identity;
    await producer.init();
    Object.assign(producer, before);
    assert.deepEqual([await producer.init(), producer.producerEpoch], ["NONE", 1]);
  });

  it("aborts a transaction that outlives its timeout", async () => {
    await producer.init(1);
    await producer.add(topic);
    await producer.waitForState("CompleteAbort");
    assert.equal(await producer.end("commit"), "PRODUCER_FENCED");
  });

  it("refuses a write that comes after its transaction has ended, or to a partition that was not added", async () => {
    await producer.write(topic, "in time");
    assert.equal(await producer.send(topic, "not added", 1), "INVALID_TXN_STATE");
    assert.equal(await producer.sendOffset(topic, topic, 1), "INVALID_TXN_STATE");
    await producer.end("commit");
    await producer.waitForState("CompleteCommit");
    assert.equal(await producer.send(topic, "late"), "INVALID_TXN_STATE");
    await brokers.expectCommitted(topic, ["in time"]);
    await brokers.expectCommitted(topic, [], 1);
  });

  it("refuses a write outside the transaction that its producer has open", async () => {
    await producer.write(topic, "inside");
    assert.equal(
      (await producer.sendOnce(topic, "outside", { sequence: 1, attributes: 0 })).error,
      "INVALID_TXN_STATE",
    );
  });

  it("stores a group's offsets with the transaction", async () => {
    await producer.writeOffset(topic, topic, 5);
    const whileOpen = [await brokers.offset(topic, topic), await brokers.offset(topic, topic, false)];
    assert.deepEqual(whileOpen, ["UNSTABLE_OFFSET_COMMIT", -1]);
    await producer.end("commit");
    await producer.writeOffset(topic, topic, 9);
    await producer.end("abort");
    await waitFor("the committed offset", async () => (await brokers.offset(topic, topic)) === 5);
  });

  it("lets a verdict be repeated, but not reversed or given without a transaction", async () => {
    assert.equal(await producer.end("abort"), "INVALID_TXN_STATE");
    await producer.add(topic);
    const outcomes = [await producer.end("commit"), await producer.end("commit"), await producer.end("abort")];
    assert.deepEqual(outcomes, ["NONE", "NONE", "INVALID_TXN_STATE"]);
  });

  it("refuses bad requests, and changes nothing", async () => {
    const stranger = Object.assign(new ScriptedProducer(brokers, topic), { producerId: 987_654n, producerEpoch: 0 });
    const unknown = Object.assign(new ScriptedProducer(brokers, `${topic}-unknown`), { producerId: 1n });
    const outcomes = {
      timeouts: [await producer.init(0), await producer.init(900_001)],
      halfAnIdentity: await unknown.init(),
      missingPartition: await producer.add(topic, [0, 3]),
      stranger: [await stranger.add(topic), await stranger.end("abort"), await stranger.send(topic, "x")],
      unknown: [await unknown.add(topic), (await unknown.describe()).error],
    };
    assert.deepEqual(outcomes, {
      timeouts: Array(2).fill("INVALID_TRANSACTION_TIMEOUT"),
      halfAnIdentity: "INVALID_REQUEST",
      missingPartition: "OPERATION_NOT_ATTEMPTED,UNKNOWN_TOPIC_OR_PARTITION",
      stranger: Array(3).fill("INVALID_PRODUCER_ID_MAPPING"),
      unknown: ["INVALID_PRODUCER_ID_MAPPING", "TRANSACTIONAL_ID_NOT_FOUND"],
    });
    const { transactionState, producerEpoch } = await producer.describe();
    assert.deepEqual([transactionState, producerEpoch], ["Empty", 0]);
  });

  it("describes and lists an open transaction, and its producer", async () => {
    const { producerId, transactionalId } = producer;
    await producer.write(topic, "a");
    await producer.write(topic, "b");
    const { transactionState, transactionTimeoutMs, topics } = await producer.describe();
    assert.deepEqual(
      [transactionState, transactionTimeoutMs, topics],
      ["Ongoing", 600_000, [{ topic, partitions: [0] }]],
    );

    const coordinator = await brokers.coordinator(topic);
    const list = (filters: object) =>
      coordinator.call(ListTransactions, { producerIdFilters: [producerId], ...filters });
    const { transactionStates, unknownStateFilters } = await list({ stateFilters: ["Ongoing", "Sleepy"] });
    assert.deepEqual(
      [transactionStates, unknownStateFilters],
      [[{ transactionalId, producerId, transactionState }], ["Sleepy"]],
    );
    for (const filters of [{ stateFilters: ["Empty"] }, { durationFilter: 600_000n }]) {
      assert.deepEqual((await list(filters)).transactionStates, []);
    }

    const request = { topics: [{ name: topic, partitionIndexes: [0, 3] }] };
    const [own, missing] = (await (await brokers.leader(topic)).call(DescribeProducers, request)).topics[0].partitions;
    assert.deepEqual(
      own.activeProducers.map(({ lastTimestamp: _, ...rest }) => rest),
      [{ producerId, producerEpoch: 0, lastSequence: 1, coordinatorEpoch: -1, currentTxnStartOffset: 0n }],
    );
    assert.equal(errorNameOf(missing.errorCode), "UNKNOWN_TOPIC_OR_PARTITION");
  });

  it("refuses a marker from an earlier coordinator or an earlier epoch of the producer", async () => {
    await producer.init();
    await producer.write(topic, "a");
    const leader = await brokers.leader(topic);
    const write = async (producerEpoch: number, coordinatorEpoch: number, index = 0) => {
      const topics = [{ name: topic, partitionIndexes: [index] }];
      const markers = [{ producerId: producer.producerId, producerEpoch, coordinatorEpoch, topics }];
      return errorNameOf(
        (await leader.call(WriteTxnMarkers, { markers })).markers[0].topics[0].partitions[0].errorCode,
      );
    };
    assert.deepEqual(
      [await write(0, 7), await write(1, 7), await write(1, 6), await write(1, 7, 3)],
      ["INVALID_PRODUCER_EPOCH", "NONE", "TRANSACTION_COORDINATOR_FENCED", "UNKNOWN_TOPIC_OR_PARTITION"],
    );
    await brokers.expectCommitted(topic, []);
  });
}
