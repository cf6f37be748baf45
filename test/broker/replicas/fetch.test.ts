import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { DescribeLogDirs } from "../../../src/protocol/messages/describe-log-dirs.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { OffsetForLeaderEpoch } from "../../../src/protocol/messages/offset-for-leader-epoch.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import { batchOf, markerBatch } from "../../support/batches.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { plantLog } from "./plant-log.ts";
import { batch, FOR_EVER_MS, fetchOne, listOffset, logBytes, produce, valuesIn, write } from "./wire.ts";

describe("reading from a Pontoon broker", () => {
  let cluster: PontoonCluster;
  let client: ReturnType<PontoonCluster["client"]>;
  before(async () => {
    cluster = await PontoonCluster.start();
    client = cluster.client(1);
  });
  after(() => cluster?.close());

  /** Each call is the session's next fetch, and gives the values of every partition that the reply lists. */
  function sessionOn(topic: string, limits = {}) {
    const own = cluster.client(1);
    let [sessionId, sessionEpoch] = [0, 0];
    return async (offsets: Record<number, bigint>, fields = {}) => {
      const partitions = Object.entries(offsets).map(([index, fetchOffset]) => ({
        partition: Number(index),
        fetchOffset,
        partitionMaxBytes: 1_000,
      }));
      const request = { sessionId, sessionEpoch: sessionEpoch++, minBytes: 1, topics: [{ topic, partitions }] };
      const reply = await own.call(Fetch, { ...request, ...limits, ...fields }, { version: 12 });
      assert.equal(reply.errorCode, 0);
      sessionId = reply.sessionId;
      const listed = reply.responses.flatMap((response) => response.partitions);
      return Object.fromEntries(listed.map(({ partitionIndex, records }) => [partitionIndex, valuesIn(records)]));
    };
  }

  it("serves the bytes of the log in every version, and zstd only from 10", async () => {
    const id = await cluster.createTopic("versions", { partitions: 2 });
    await write(client, "versions", ["a", "b".repeat(50_000)]);
    await produce(client, "versions", batch(["z"], { codec: "zstd" }), { index: 1 });
    for (let version = 4; version <= 17; version++) {
      const topic = version < 13 ? "versions" : id;
      const { records, highWatermark } = await fetchOne(client, topic, {}, version);
      assert.deepEqual([records, highWatermark], [logBytes(cluster.broker(1).dataDir, "versions"), 2n]);
      const { error, values } = await fetchOne(client, topic, { partition: 1 }, version);
      assert.deepEqual([error, values], version < 10 ? ["UNSUPPORTED_COMPRESSION_TYPE", []] : ["NONE", ["z"]]);
    }
  });

  it("names what is wrong with a position, without waiting", async () => {
    await cluster.createTopic("positions");
    await write(client, "positions", ["a", "b"]);
    const fetch = (fields: object) => fetchOne(client, "positions", { maxWaitMs: FOR_EVER_MS, ...fields });
    assert.equal((await fetch({ fetchOffset: 3n })).error, "OFFSET_OUT_OF_RANGE");
    assert.equal((await fetch({ currentLeaderEpoch: 1 })).error, "UNKNOWN_LEADER_EPOCH");
    assert.equal((await fetch({ partition: 1 })).error, "UNKNOWN_TOPIC_OR_PARTITION");
    assert.equal((await fetch({ replicaId: 9 })).error, "NOT_LEADER_OR_FOLLOWER");
    assert.deepEqual((await fetch({ fetchOffset: 5n, lastFetchedEpoch: 0 })).divergingEpoch, {
      epoch: 0,
      endOffset: 2n,
    });
  });

  it("holds a fetch until it has its minimum of bytes, or its time is up", async () => {
    await cluster.createTopic("polls");
    const waiting = fetchOne(cluster.client(1), "polls", { minBytes: 3 * batch(["a"]).length, maxWaitMs: FOR_EVER_MS });
    for (const value of ["a", "b"]) await write(client, "polls", [value]);
    assert.deepEqual((await fetchOne(client, "polls", { minBytes: 10_000, maxWaitMs: 20 })).values, ["a", "b"]);
    await write(client, "polls", ["c"]);
    assert.deepEqual((await waiting).values, ["a", "b", "c"]);
  });

  it("lists only the partitions with news once a session is open, and makes no directory for the idle", async () => {
    await cluster.createTopic("sparse", { partitions: 3 });
    const next = sessionOn("sparse");
    assert.deepEqual(await next({ 0: 0n, 1: 0n, 2: 0n }), { 0: [], 1: [], 2: [] });
    assert.deepEqual(await next({}), {});
    const waiting = next({}, { maxWaitMs: FOR_EVER_MS });
    await write(client, "sparse", ["a"], { index: 1 });
    assert.deepEqual(await waiting, { 1: ["a"] });
    assert.deepEqual(await next({}), { 1: ["a"] });
    assert.deepEqual(await next({ 1: 1n }, { forgottenTopicsData: [{ topic: "sparse", partitions: [2] }] }), {});
    await write(client, "sparse", ["forgotten"], { index: 2 });
    assert.deepEqual(await next({}), {});
    assert.ok(!existsSync(join(cluster.broker(1).dataDir, "sparse-0")));
  });

  it("sends one batch however small the limit, and takes the partitions in turn", async () => {
    await cluster.createTopic("crowded", { partitions: 3 });
    for (const round of ["a", "b"]) {
      for (const index of [0, 1, 2]) await write(client, "crowded", [`${round}${index}`], { index });
    }
    const next = sessionOn("crowded", { maxBytes: 1 });
    const served: string[] = [];
    for (const offsets of [{ 0: 0n, 1: 0n, 2: 0n }, { 0: 1n }, { 1: 1n }, { 2: 1n }]) {
      served.push(...Object.values(await next(offsets)).flat());
    }
    assert.deepEqual(served, ["a0", "a1", "a2", "b0"]);
  });

  it("ends the fetches of a deleted topic, and gives its successor an empty log", async () => {
    const oldId = await cluster.createTopic("reborn");
    await write(client, "reborn", ["old"]);
    const waiting = fetchOne(cluster.client(1), oldId, { fetchOffset: 1n, maxWaitMs: FOR_EVER_MS }, 17);
    await client.call(DeleteTopics, { topicNames: ["reborn"] }, { version: 5 });
    assert.equal((await waiting).error, "UNKNOWN_TOPIC_ID");
    const newId = await cluster.createTopic("reborn");
    assert.equal(await write(client, "reborn", ["new"]), 0n);
    assert.deepEqual((await fetchOne(client, newId, {}, 17)).values, ["new"]);
  });

  it("finds offsets by time, and the ends of the log", async () => {
    await cluster.createTopic("times", { configs: { "retention.ms": "-1" } });
    await produce(client, "times", batchOf([100, 300, 200].map((timestampMs) => ({ timestampMs }))));
    const offsets = [];
    for (const query of [-1n, -2n, -3n, -4n, -5n, 101n, 301n])
      offsets.push((await listOffset(client, "times", query)).offset);
    assert.deepEqual(offsets, [3n, 0n, 1n, 0n, -1n, 1n, -1n]);
    assert.equal((await listOffset(client, "times", -3n, { version: 6 })).error, "UNSUPPORTED_VERSION");
  });

  it("describes its log directory", async () => {
    await cluster.createTopic("sized", { partitions: 2 });
    await write(client, "sized", ["a"]);
    const { results } = await client.call(DescribeLogDirs, { topics: [{ topic: "sized", partitions: [0, 1, 7] }] });
    const [{ logDir, topics, usableBytes }] = results;
    const sizes = topics[0].partitions.map(({ partitionSize }) => Number(partitionSize));
    assert.deepEqual([logDir, sizes], [cluster.broker(1).dataDir, [logBytes(logDir, "sized").length, 0]]);
    assert.ok(usableBytes > 0n);
  });

  it("finds offsets by time inside compressed batches, and the newest that a deletion has left", async () => {
    await cluster.createTopic("packed", { configs: { "retention.ms": "-1" } });
    for (const [codec, times] of [
      ["gzip", [900, 100, 300]],
      ["zstd", [200, 500, 400]],
    ] as const) {
      await produce(
        client,
        "packed",
        batchOf(
          times.map((timestampMs) => ({ timestampMs })),
          { codec },
        ),
      );
    }
    const find = (...queries: bigint[]) =>
      Promise.all(queries.map(async (query) => (await listOffset(client, "packed", query)).offset));
    assert.deepEqual(await find(-3n, 301n, 901n), [0n, 0n, -1n]);
    await client.call(DeleteRecords, { topics: [{ name: "packed", partitions: [{ offset: 1n }] }] });
    assert.deepEqual(await find(-3n, 101n, 301n, 501n), [4n, 2n, 4n, -1n]);
  });

  it("shows read_committed the aborted ranges of a log that it inherited, and nothing past an open transaction", async () => {
    const id = await cluster.createTopic("ledger");
    const inTransaction = (value: string, producerId: number, baseOffset: bigint) =>
      batch([value], { baseOffset, attributes: ATTRIBUTE.transactional, producer: { id: producerId, sequence: 0 } });
    await cluster.broker(1).stop();
    plantLog(cluster.broker(1).dataDir, "ledger", id, [
      inTransaction("aborted", 1, 0n),
      markerBatch(1, false, { baseOffset: 1n }),
      inTransaction("open", 2, 2n),
    ]);
    await cluster.broker(1).start();
    const { values, abortedTransactions, lastStableOffset } = await fetchOne(client, "ledger", { isolationLevel: 1 });
    assert.deepEqual(
      [values, abortedTransactions, lastStableOffset],
      [["aborted"], [{ producerId: 1n, firstOffset: 0n }], 2n],
    );
    assert.deepEqual((await fetchOne(client, "ledger")).values, ["aborted", "open"]);
  });

  it("says where each leader epoch ends, and fences a reader of an earlier one", async () => {
    await cluster.createTopic("epochs");
    await write(client, "epochs", ["a", "b"]);
    await cluster.broker(1).restart();
    await write(client, "epochs", ["c"]);
    const { leaderEpoch } = cluster.partition("epochs", 0);
    const partitions = [0, leaderEpoch, leaderEpoch + 1].map((asked) => ({ leaderEpoch: asked }));
    const { topics } = await client.call(OffsetForLeaderEpoch, { topics: [{ topic: "epochs", partitions }] });
    assert.deepEqual(
      topics[0].partitions.map(({ endOffset }) => endOffset),
      [2n, 3n, -1n],
    );
    const { error, currentLeader } = await fetchOne(client, "epochs", { currentLeaderEpoch: 0 });
    assert.deepEqual([error, currentLeader], ["FENCED_LEADER_EPOCH", { leaderId: 1, leaderEpoch }]);
  });
});
