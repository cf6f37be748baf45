import assert from "node:assert/strict";
import { systemClock } from "../../../src/base/clock.ts";
import { MAX_READ_AHEAD_BYTES, READ_AHEAD_KEPT_MS, ReadAhead } from "../../../src/broker/replicas/read-ahead.ts";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import { ORDERS, useStores } from "../../storage/test-store.ts";
import { markerBatch } from "../../support/batches.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { plantLog } from "./plant-log.ts";
import { batch, listOffset, valuesIn } from "./wire.ts";

const large = (label: number) => String(label).padEnd(100_000);

describe("reading ahead", () => {
  const stores = useStores();
  let nowMs = 0;

  function setUp() {
    const log = stores.open(stores.newPath()).log(ORDERS);
    for (const value of ["a", "b"]) log.appendAsLeader(batch([value]), 0);
    log.setHighWatermark(2n);
    const [leader, session] = [{ log, isEnded: false }, { nextEpoch: 1 }];
    const continuation = (partitionMaxBytes = 1_000) => ({
      ...{ leader, offset: 1n, readsCommitted: false },
      partition: { session, wanted: { partitionMaxBytes } },
    });
    const readAhead = new ReadAhead({ ...systemClock, nowMs: () => nowMs });
    const take = (wanted, request = {}) =>
      valuesIn(readAhead.take(wanted, { endOffset: 2n, maxBytes: 1_000, ...request })?.bytes ?? null);
    return { readAhead, continuation, take, session };
  }

  it("gives what it read once, and only to the same leader, offset and isolation, within the request's limits", async () => {
    const { readAhead, continuation, take } = setUp();
    const one = continuation();
    await readAhead.prepare([one]);
    assert.deepEqual([take(one), take(one)], [["b"], []]);
    for (const [change, request] of [
      [{ leader: { ...one.leader } }],
      [{ offset: 0n }],
      [{ readsCommitted: true }],
      [{}, { endOffset: 1n }],
      [{}, { maxBytes: 10 }],
    ]) {
      await readAhead.prepare([one]);
      assert.deepEqual(take({ ...one, ...change }, request), []);
    }
  });

  it("keeps within its limit, drops what is not asked for in time, and stops when the next fetch has come", async () => {
    const { readAhead, continuation, take, session } = setUp();
    const [first, second, third] = [1, 2, 3].map(() => continuation(MAX_READ_AHEAD_BYTES / 2));
    await readAhead.prepare([first, second, third]);
    assert.deepEqual([take(third), take(second)], [[], ["b"]]);
    nowMs += READ_AHEAD_KEPT_MS;
    readAhead.dropStale();
    assert.deepEqual(take(first), []);
    const preparing = readAhead.prepare([first]);
    session.nextEpoch++;
    await preparing;
    assert.deepEqual(take(first), []);
  });
});

describe("a consumer that is catching up", () => {
  let cluster: PontoonCluster;
  const { take } = ReadAhead.prototype;
  after(async () => {
    ReadAhead.prototype.take = take;
    await cluster?.close();
  });

  it("gets each record and its abort, wherever it seeks, and nothing that was deleted meanwhile", async () => {
    cluster = await PontoonCluster.start();
    const id = await cluster.createTopic("behind");
    const entries = [0, 2, 4, 6, 8, 10].flatMap((offset) => [
      batch([large(offset)], {
        baseOffset: BigInt(offset),
        attributes: ATTRIBUTE.transactional,
        producer: { id: offset, sequence: 0 },
      }),
      markerBatch(offset, offset % 4 !== 0, { baseOffset: BigInt(offset + 1) }),
    ]);
    await cluster.broker(1).stop();
    plantLog(cluster.broker(1).dataDir, "behind", id, entries);
    await cluster.broker(1).start();

    let servedEarly = 0;
    ReadAhead.prototype.take = function (...args) {
      const early = take.apply(this, args);
      servedEarly += Number(early !== undefined);
      return early;
    };
    const client = cluster.client(1);
    let [sessionId, sessionEpoch] = [0, 0];
    const fetch = async (fetchOffset: bigint, maxBytes = 1_000_000) => {
      const topics = [{ topic: "behind", partitions: [{ fetchOffset, partitionMaxBytes: 150_000 }] }];
      const request = { sessionId, sessionEpoch: sessionEpoch++, minBytes: 1, maxBytes, isolationLevel: 1, topics };
      const reply = await client.call(Fetch, request, { version: 12 });
      sessionId = reply.sessionId;
      // This takes the broker through the turn in which it reads ahead.
      await listOffset(client, "behind", -1n);
      const [{ errorCode, records, abortedTransactions }] = reply.responses[0].partitions;
      return errorCode || [valuesIn(records).map(Number), abortedTransactions.map(({ firstOffset }) => firstOffset)];
    };
    for (const offset of [0, 2, 4, 6, 2, 4, 6, 8, 0, 2]) {
      assert.deepEqual(await fetch(BigInt(offset)), [[offset], offset % 4 === 0 ? [BigInt(offset)] : []]);
    }
    assert.ok(servedEarly > 0);
    // Nothing is read ahead for a consumer whose replies, not its partitions, set the limit.
    servedEarly = 0;
    for (const offset of [0n, 2n, 4n, 6n]) await fetch(offset, 140_000);
    assert.equal(servedEarly, 0);
    for (const offset of [0n, 2n]) await fetch(offset);
    await client.call(DeleteRecords, { topics: [{ name: "behind", partitions: [{ offset: 6n }] }] });
    assert.equal(await fetch(4n), 1);
  });
});
