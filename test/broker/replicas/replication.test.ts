import assert from "node:assert/strict";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { errorNameOf } from "../../../src/protocol/error-codes.ts";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { messageOf } from "../../support/batches.ts";
import { PontoonCluster, type PontoonClusterOptions } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { plantLog } from "./plant-log.ts";
import {
  batch,
  electPreferredLeaders,
  FOR_EVER_MS,
  fetchOne,
  listOffset,
  logBytes,
  produce,
  valuesIn,
  waitForIsr,
  write,
} from "./wire.ts";

describe("replication between Pontoon brokers", () => {
  let cluster: PontoonCluster;
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace({ keep: false });
  });
  afterEach(() => cluster?.close().finally(() => workspace.close()));

  async function start(options: PontoonClusterOptions) {
    cluster = await PontoonCluster.start({ brokers: 2, workspace, ...options });
  }

  const logOf = (id: number, topic = "t") => logBytes(cluster.broker(id).dataDir, topic);
  const leaderEnd = async (id: number) => (await listOffset(cluster.client(id), "t", -1n, { replicaId: 0 })).offset;

  /** It stays in the ISR, since a broker is fenced only after its lease. Returns what lets it go on. */
  function pause(id: number) {
    cluster.broker(id).process.signal("SIGSTOP");
    return () => cluster.broker(id).process.signal("SIGCONT");
  }

  it("hides and does not acknowledge what a member lacks, and refuses writes below min.insync.replicas", async () => {
    await start({ processes: [2] });
    await cluster.broker(1).restart({ "replica.lag.time.max.ms": "1500" });
    await cluster.createTopic("t", { assignment: [[1, 2]], configs: { "min.insync.replicas": "2" } });
    const client = cluster.client(1);
    const second = () => batch(["b"], { producer: { id: 1, sequence: 0 } });
    await write(client, "t", ["a"]);

    const resume = pause(2);
    assert.equal((await produce(client, "t", second(), { timeoutMs: 1 })).error, "REQUEST_TIMED_OUT");
    assert.equal((await produce(client, "t", second())).error, "NOT_ENOUGH_REPLICAS_AFTER_APPEND");
    assert.equal((await produce(client, "t", batch(["refused"]))).error, "NOT_ENOUGH_REPLICAS");
    await write(client, "t", ["c"], { acks: 1 });
    assert.deepEqual([cluster.partition("t", 0).isr, (await fetchOne(client, "t")).values], [[1], ["a"]]);

    resume();
    assert.deepEqual((await fetchOne(client, "t", { fetchOffset: 1n, maxWaitMs: FOR_EVER_MS })).values[0], "b");
    await write(client, "t", ["d"]);
    assert.deepEqual([valuesIn(logOf(2)), logOf(2)], [["a", "b", "c", "d"], logOf(1)]);
  });

  it("keeps a write waiting across a new epoch, fails it when the leader moves, and cuts it from the old leader", async () => {
    await start({ brokers: 3, processes: [2] });
    const id = await cluster.createTopic("t", { assignment: [[1, 2, 3]] });
    await write(cluster.client(1), "t", ["a"]);
    const resume = pause(2);
    // The paused follower has one fetch open, and this may fill it. So nothing later can reach it.
    await write(cluster.client(1), "t", ["x".repeat(1_048_500)], { acks: 1 });
    const writing = produce(cluster.client(1), "t", batch(["never acknowledged"]));
    const reading = fetchOne(cluster.client(1), id, { fetchOffset: 1n, maxWaitMs: FOR_EVER_MS }, 17);
    await waitFor("the append", async () => (await leaderEnd(1)) === 3n);

    const stopping = [cluster.broker(3).stop()];
    await waitFor(
      "the next epoch",
      () => cluster.broker(1).context.image().topics.get("t").partitions.get(0).leaderEpoch,
    );
    stopping.push(cluster.broker(1).stop());
    for (const { error, currentLeader, nodeEndpoints } of [await writing, await reading]) {
      assert.deepEqual(
        [error, currentLeader.leaderId, nodeEndpoints[0].port],
        ["NOT_LEADER_OR_FOLLOWER", 2, cluster.broker(2).port],
      );
    }
    resume();
    await Promise.all(stopping);
    await write(cluster.client(2), "t", ["b", "c", "d"]);
    await Promise.all([1, 3].map((one) => cluster.broker(one).start()));
    await waitForIsr(cluster, "t", [1, 2, 3]);
    assert.deepEqual(
      valuesIn(logOf(1)).filter((value) => value.length < 100),
      ["a", "b", "c", "d"],
    );
    assert.ok(logOf(1).equals(logOf(2)) && logOf(3).equals(logOf(2)));
  });

  it("raises the start on every running replica, and restarts a follower that is behind it", async () => {
    await start({ brokers: 3 });
    await cluster.createTopic("t", { assignment: [[1, 2, 3]] });
    const client = cluster.client(1);
    const deleteBefore = async (offset: bigint) => {
      const topics = [{ name: "t", partitions: [{ offset }] }];
      const [answer] = (await client.call(DeleteRecords, { topics, timeoutMs: FOR_EVER_MS })).topics[0].partitions;
      return [errorNameOf(answer.errorCode), answer.lowWatermark];
    };
    await write(client, "t", ["a"]);
    await cluster.broker(3).stop();
    await write(client, "t", ["b", "c", "d"]);
    assert.deepEqual(await deleteBefore(5n), ["OFFSET_OUT_OF_RANGE", -1n]);
    assert.deepEqual(await deleteBefore(2n), ["NONE", 2n]);
    assert.equal((await fetchOne(cluster.client(2), "t", { fetchOffset: 2n, rackId: "near" })).logStartOffset, 2n);
    assert.equal((await fetchOne(cluster.client(2), "t", { fetchOffset: 2n })).error, "NOT_LEADER_OR_FOLLOWER");

    await cluster.broker(3).start();
    await waitForIsr(cluster, "t", [1, 2, 3]);
    for (const id of [1, 2]) await cluster.broker(id).stop();
    await write(cluster.client(3), "t", ["e"]);
    assert.equal((await listOffset(cluster.client(3), "t", -2n)).offset, 2n);
    assert.deepEqual((await fetchOne(cluster.client(3), "t", { fetchOffset: 2n })).values, ["b", "c", "d", "e"]);
  });

  it("copies messages of the old formats byte for byte, from a leader that keeps no sessions", async () => {
    await start({ properties: { "max.incremental.fetch.session.cache.slots": "0" } });
    const id = await cluster.createTopic("t", { assignment: [[1, 2]], configs: { "retention.ms": "-1" } });
    for (const one of [2, 1]) await cluster.broker(one).stop();
    plantLog(cluster.broker(1).dataDir, "t", id, [messageOf(0, 0n, "v0"), messageOf(1, 1n, "v1")]);
    for (const one of [1, 2]) await cluster.broker(one).start();
    await waitForIsr(cluster, "t", [1, 2]);
    await write(cluster.client(1), "t", ["v2"]);
    assert.deepEqual([valuesIn(logOf(2)), logOf(2)], [["v0", "v1", "v2"], logOf(1)]);
  });

  it("takes a restarted broker back into the ISRs of partitions that were never written", async () => {
    await start({});
    await cluster.createTopic("t", { partitions: 500, replicationFactor: 2 });
    await cluster.broker(2).restart();
    const partitions = () =>
      [...cluster.image().topics.get("t").partitions.entries()].map(([, partition]) => partition);
    await waitFor("every ISR to be full", () => partitions().every(({ isr }) => isr.length === 2));
    await electPreferredLeaders(cluster.client(1));
    const index = partitions().findIndex(({ leader }) => leader === 2);
    await write(cluster.client(2), "t", ["a"], { index });
    assert.deepEqual(valuesIn(logBytes(cluster.broker(1).dataDir, "t", index)), ["a"]);
  });

  for (const metadataLevel of [8, 21]) {
    it(`moves a failed directory's leaderships with every acknowledged record, at metadata.version ${metadataLevel}`, async () => {
      const disks = ["a", "b"].map((name) => workspace.path("disks", name));
      await start({ metadataLevel, brokerProperties: { 1: { "log.dirs": disks.join() } } });
      const client = cluster.client(1);
      const value = "x".repeat(400_000);
      for (const topic of ["t", "other"]) {
        await cluster.createTopic(topic, { assignment: [[1, 2]], configs: { "segment.bytes": "1048576" } });
        for (const _ of [0, 1]) await write(client, topic, [value]);
      }
      const failing = disks.find((disk) => existsSync(join(disk, "t-0")));
      assert.ok(!existsSync(join(failing, "other-0")));
      const reading = fetchOne(cluster.client(1), "t", { fetchOffset: 2n, maxWaitMs: FOR_EVER_MS });

      renameSync(failing, `${failing}.gone`);
      assert.equal((await produce(client, "t", batch([value]))).error, "KAFKA_STORAGE_ERROR");
      assert.notEqual((await reading).error, "NONE");
      assert.equal(await write(cluster.client(2), "t", ["after"]), 2n);
      assert.deepEqual((await fetchOne(cluster.client(2), "t")).values, [value, value, "after"]);
      assert.equal(await write(client, "other", ["unharmed"]), 2n);
      assert.deepEqual([cluster.partition("t", 0).isr, cluster.partition("other", 0).isr], [[2], [1, 2]]);
    });
  }
});
