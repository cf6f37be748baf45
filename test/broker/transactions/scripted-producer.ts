// A transactional producer that takes one step at a time, on any kind of broker, and gives each outcome by name.
import assert from "node:assert/strict";
import type { Client } from "../../../src/network/client.ts";
import { errorNameOf } from "../../../src/protocol/error-codes.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import { AddOffsetsToTxn } from "../../../src/protocol/messages/add-offsets-to-txn.ts";
import { AddPartitionsToTxn } from "../../../src/protocol/messages/add-partitions-to-txn.ts";
import { DescribeTransactions } from "../../../src/protocol/messages/describe-transactions.ts";
import { EndTxn } from "../../../src/protocol/messages/end-txn.ts";
import { CoordinatorType, FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { TxnOffsetCommit } from "../../../src/protocol/messages/txn-offset-commit.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import { markerOf, producerOf } from "../../../src/protocol/records.ts";
import { waitFor } from "../../support/wait.ts";
import { batch, fetchOne, valuesIn } from "../replicas/wire.ts";

const RETRIABLE = /COORDINATOR|CONCURRENT|NOT_LEADER|NOT_ENOUGH|TIMED_OUT/;
const PATIENCE_MS = 60_000;

/** Repeats the call, as a client would, until it gives an outcome that is final. */
async function settled<T extends { errorCode: number }>(what: string, call: () => Promise<T>) {
  const attempt = async () => {
    const reply = await call();
    assert.doesNotMatch(errorNameOf(reply.errorCode), RETRIABLE);
    return { ...reply, error: errorNameOf(reply.errorCode) };
  };
  return waitFor(what, attempt, PATIENCE_MS);
}

/** Finds leaders and coordinators, and keeps one connection to each broker. */
export class Brokers {
  readonly #connect: (brokerId: number) => Client;
  readonly #ids: readonly number[];
  readonly #clients = new Map<number, Client>();

  constructor(connect: (brokerId: number) => Client, ids: readonly number[]) {
    this.#connect = connect;
    this.#ids = ids;
  }

  /** With connections of its own. */
  copy() {
    return new Brokers(this.#connect, this.#ids);
  }

  client(id: number) {
    if (!this.#clients.has(id)) this.#clients.set(id, this.#connect(id));
    return this.#clients.get(id);
  }

  async coordinatorId(key: string, keyType: number = CoordinatorType.TRANSACTION) {
    const find = () => this.#askAny((client) => client.call(FindCoordinator, { key, keyType }, { version: 3 }));
    return (await settled(`the coordinator of ${key}`, find)).nodeId;
  }

  async coordinator(key: string, keyType?: number) {
    return this.client(await this.coordinatorId(key, keyType));
  }

  async leader(name: string, index = 0) {
    const { topics } = await this.#askAny((client) => client.call(Metadata, { topics: [{ name }] }));
    return this.client(topics[0].partitions.find(({ partitionIndex }) => partitionIndex === index).leaderId);
  }

  /** What a read_committed consumer is given, and whether a transaction holds it back. */
  async committed(topic: string, partition = 0) {
    const read = async () => fetchOne(await this.leader(topic, partition), topic, { partition, isolationLevel: 1 });
    const { records, abortedTransactions, lastStableOffset, highWatermark } = await settled(`a read of ${topic}`, read);
    const aborting = new Set<bigint>();
    const values = [...entriesIn(records ?? Buffer.alloc(0))].flatMap((entry) => {
      const producerId = producerOf(entry.bytes)?.producerId;
      if (abortedTransactions?.some(({ firstOffset }) => firstOffset === entry.baseOffset)) aborting.add(producerId);
      if (markerOf(entry)) aborting.delete(producerId);
      return aborting.has(producerId) ? [] : valuesIn(entry.bytes);
    });
    return { values, isHeldBack: lastStableOffset < highWatermark };
  }

  /** Waits until no transaction is open on the partition, and it shows exactly these. */
  expectCommitted(topic: string, values: string[], partition = 0) {
    const check = async () => {
      assert.deepEqual(await this.committed(topic, partition), { values, isHeldBack: false });
      return true;
    };
    return waitFor(`${topic}-${partition} to show [${values}]`, check, PATIENCE_MS);
  }

  /** The group's offset for the topic's first partition, or the name of the error. */
  async offset(groupId: string, name: string, requireStable = true) {
    const request = { groupId, requireStable, topics: [{ name, partitionIndexes: [0] }] };
    const fetch = async () => (await this.coordinator(groupId, 0)).call(OffsetFetch, request, { version: 7 });
    const [{ errorCode, committedOffset }] = (await settled(`the offsets of ${groupId}`, fetch)).topics[0].partitions;
    return errorCode === 0 ? Number(committedOffset) : errorNameOf(errorCode);
  }

  async #askAny<T>(ask: (client: Client) => Promise<T>) {
    let failure: unknown;
    for (const id of this.#ids) {
      try {
        return await ask(this.client(id));
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }
}

export class ScriptedProducer {
  brokers: Brokers;
  readonly transactionalId: string;
  producerId = -1n;
  producerEpoch = -1;
  readonly #sequences = new Map<string, number>();

  static async start(brokers: Brokers, transactionalId: string, timeoutMs?: number) {
    const producer = new ScriptedProducer(brokers, transactionalId);
    assert.equal(await producer.init(timeoutMs), "NONE");
    return producer;
  }

  constructor(brokers: Brokers, transactionalId: string) {
    this.brokers = brokers;
    this.transactionalId = transactionalId;
  }

  get identity() {
    const { transactionalId, producerId, producerEpoch } = this;
    return { transactionalId, producerId, producerEpoch };
  }

  /** After the first time, it names itself. */
  async init(transactionTimeoutMs = 600_000) {
    const request = { ...this.identity, transactionTimeoutMs };
    const reply = await this.#ask("an epoch", (client) => client.call(InitProducerId, request, { version: 4 }));
    if (reply.errorCode === 0)
      Object.assign(this, { producerId: reply.producerId, producerEpoch: reply.producerEpoch });
    return reply.error;
  }

  async add(name: string, partitions = [0], version = 3) {
    const request = {
      v3AndBelowTransactionalId: this.transactionalId,
      v3AndBelowProducerId: this.producerId,
      v3AndBelowProducerEpoch: this.producerEpoch,
      v3AndBelowTopics: [{ name, partitions }],
    };
    const { codes } = await this.#ask("partitions to be added", async (client) => {
      const [{ resultsByPartition }] = (await client.call(AddPartitionsToTxn, request, { version }))
        .resultsByTopicV3AndBelow;
      const sorted = resultsByPartition.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
      return { errorCode: sorted[0].partitionErrorCode, codes: sorted.map((each) => each.partitionErrorCode) };
    });
    return [...new Set(codes.map(errorNameOf))].join();
  }

  /** One request, with no retry. */
  async sendOnce(
    name: string,
    value: string,
    { index = 0, sequence = 0, attributes = ATTRIBUTE.transactional as number } = {},
  ) {
    const producer = { id: Number(this.producerId), epoch: this.producerEpoch, sequence };
    const partitionData = [{ index, records: batch([value], { attributes, producer }) }];
    const request = { ...this.identity, acks: -1, timeoutMs: PATIENCE_MS, topicData: [{ name, partitionData }] };
    const { responses } = await (await this.brokers.leader(name, index)).call(Produce, request, { version: 9 });
    const [{ errorCode }] = responses[0].partitionResponses;
    return { errorCode, error: errorNameOf(errorCode) };
  }

  async send(name: string, value: string, index = 0) {
    const key = [name, index, this.producerId, this.producerEpoch].join();
    const sequence = this.#sequences.get(key) ?? 0;
    const { error } = await settled(`a write to ${name}`, () => this.sendOnce(name, value, { index, sequence }));
    if (error === "NONE") this.#sequences.set(key, sequence + 1);
    return error;
  }

  /** Adds the partition and writes to it, and expects both to work. */
  async write(name: string, value: string, index = 0) {
    assert.deepEqual([await this.add(name, [index]), await this.send(name, value, index)], ["NONE", "NONE"]);
  }

  async addOffsets(groupId: string) {
    return (
      await this.#ask("a group to be added", (client) => client.call(AddOffsetsToTxn, { ...this.identity, groupId }))
    ).error;
  }

  async sendOffset(groupId: string, name: string, offset: number) {
    const request = {
      ...this.identity,
      groupId,
      topics: [{ name, partitions: [{ committedOffset: BigInt(offset) }] }],
    };
    const commit = async () =>
      (await (await this.brokers.coordinator(groupId, 0)).call(TxnOffsetCommit, request)).topics[0].partitions[0];
    return (await settled("an offset to be stored", commit)).error;
  }

  async writeOffset(groupId: string, name: string, offset: number) {
    assert.deepEqual([await this.addOffsets(groupId), await this.sendOffset(groupId, name, offset)], ["NONE", "NONE"]);
  }

  async end(verdict: "commit" | "abort", version = 3) {
    const request = { ...this.identity, committed: verdict === "commit" };
    return (await this.#ask(`an ${verdict}`, (client) => client.call(EndTxn, request, { version }))).error;
  }

  describe() {
    const request = { transactionalIds: [this.transactionalId] };
    return this.#ask(
      "a description",
      async (client) => (await client.call(DescribeTransactions, request)).transactionStates[0],
    );
  }

  waitForState(state: string) {
    return waitFor(`the state ${state}`, async () => (await this.describe()).transactionState === state, PATIENCE_MS);
  }

  #ask<T extends { errorCode: number }>(what: string, call: (coordinator: Client) => Promise<T>) {
    return settled(what, async () => call(await this.brokers.coordinator(this.transactionalId)));
  }
}
