import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { errorNameOf } from "../../../src/protocol/error-codes.ts";
import { AlterPartitionReassignments } from "../../../src/protocol/messages/alter-partition-reassignments.ts";
import { AlterReplicaLogDirs } from "../../../src/protocol/messages/alter-replica-log-dirs.ts";
import { DescribeLogDirs } from "../../../src/protocol/messages/describe-log-dirs.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { alterConfigs, fetchOne, logBytes, waitForIsr, write } from "./wire.ts";

const VALUE = "x".repeat(5000);
const MOVE_RATE = "replica.alter.log.dirs.io.max.bytes.per.second";

const idOf = (disk: string) => readFileSync(join(disk, "pontoon-directory-id"), "latin1").trim();

describe("moving replicas", () => {
  let cluster: PontoonCluster;
  let disks: string[];

  before(async () => {
    const properties = { "replica.fetch.max.bytes": "6000", "replica.fetch.wait.max.ms": "50" };
    cluster = await PontoonCluster.start({ brokers: 3, properties });
    disks = [cluster.broker(1).dataDir, cluster.workspace.path("second-disk")];
    await cluster.broker(1).restart({ "log.dirs": disks.join() });
  });
  after(() => cluster?.close());

  async function reassign(name: string, replicas: number[] | null) {
    const topics = [{ name, partitions: [{ partitionIndex: 0, replicas }] }];
    const { responses } = await cluster.client(2).call(AlterPartitionReassignments, { topics });
    assert.equal(responses[0].partitions[0].errorCode, 0);
  }

  async function createFilled(topic: string, replicas: number[], configs = {}) {
    await cluster.createTopic(topic, { assignment: [replicas], configs });
    const client = cluster.client(replicas[0]);
    for (let count = 0; count < 20; count++) await write(client, topic, [VALUE]);
  }

  const holds = (id: number, topic: string) => existsSync(join(cluster.broker(id).dataDir, `${topic}-0`));

  async function move(name: string, path: string, index = 0) {
    const dirs = [{ path, topics: [{ name, partitions: [index] }] }];
    return errorNameOf(
      (await cluster.client(1).call(AlterReplicaLogDirs, { dirs })).results[0].partitions[0].errorCode,
    );
  }

  /** For each of broker 1's disks, what it has of the topic. */
  async function placesOf(topic: string) {
    const { results } = await cluster.client(1).call(DescribeLogDirs, { topics: [{ topic, partitions: [0] }] });
    return results.map(({ topics }) => topics[0]?.partitions[0]);
  }

  for (const [side, id] of [
    ["leader", 2],
    ["follower", 3],
  ] as const) {
    it(`holds a new replica to the ${side}'s throttle, but no other, and finishes once that is lifted`, async () => {
      const [topic, other, rate] = [side, `${side}-free`, `${side}.replication.throttled.rate`];
      await createFilled(topic, [2, 1], {
        [`${side}.replication.throttled.replicas`]: side === "leader" ? "0:2" : "*",
      });
      await createFilled(other, [2]);
      for (const broker of side === "leader" ? [id] : [id, 1])
        await alterConfigs(cluster.client(broker), { broker }, { [rate]: 1 });
      await reassign(topic, [3]);
      await reassign(other, [3]);
      await waitForIsr(cluster, other, [3]);
      await write(cluster.client(2), topic, ["the replica in the ISR still copies this"]);
      const bytes = logBytes(cluster.broker(2).dataDir, topic);
      assert.ok(!holds(3, topic) || logBytes(cluster.broker(3).dataDir, topic).length < 3 * VALUE.length);

      for (const broker of [id, 1]) await alterConfigs(cluster.client(broker), { broker }, { [rate]: null });
      await waitForIsr(cluster, topic, [3]);
      assert.deepEqual(logBytes(cluster.broker(3).dataDir, topic), bytes);
      await waitFor("the old replicas to go", async () => !holds(2, topic) && !(await placesOf(topic)).some(Boolean));
      assert.equal(await write(cluster.client(3), topic, ["next"]), 21n);
    });
  }

  it("removes what a cancelled reassignment had copied", async () => {
    await createFilled("cancelled", [2], { "follower.replication.throttled.replicas": "0:3" });
    await alterConfigs(cluster.client(3), { broker: 3 }, { "follower.replication.throttled.rate": 1 });
    await reassign("cancelled", [2, 3]);
    await waitFor("the copy to begin", () => holds(3, "cancelled"));
    await reassign("cancelled", null);
    await waitFor("the copy to go", () => !holds(3, "cancelled"));
  });

  it("moves a leader's log to another disk under writes, shows it meanwhile, and tells the controller", async () => {
    const topic = "disks";
    await createFilled(topic, [1, 2]);
    const client = cluster.client(1);
    const to = (await placesOf(topic)).findIndex((place) => !place);
    const { leaderEpoch } = cluster.partition(topic, 0);
    await alterConfigs(client, { broker: 1 }, { [MOVE_RATE]: 1 });
    assert.equal(await move(topic, disks[to]), "NONE");
    const places = await placesOf(topic);
    assert.deepEqual([places[1 - to].isFutureKey, places[to].isFutureKey, places[to].offsetLag], [false, true, 20n]);

    await alterConfigs(client, { broker: 1 }, { [MOVE_RATE]: null });
    await waitFor("the move", async () => (await write(client, topic, ["during"])) && !(await placesOf(topic))[1 - to]);
    const lastOffset = await write(client, topic, ["after"]);
    assert.deepEqual(logBytes(disks[to], topic), logBytes(cluster.broker(2).dataDir, topic));
    assert.equal((await fetchOne(client, topic)).values.length, Number(lastOffset) + 1);
    await waitFor("the controller to know", () => cluster.partition(topic, 0).directories[0] === idOf(disks[to]));
    assert.equal(cluster.partition(topic, 0).leaderEpoch, leaderEpoch);
  });

  it("refuses a move for each partition by itself, and remembers where a coming replica should go", async () => {
    await createFilled("coming", [2]);
    assert.deepEqual(
      [await move("coming", "/nowhere"), await move("coming", disks[1], 5), await move("coming", disks[1])],
      ["LOG_DIR_NOT_FOUND", "UNKNOWN_TOPIC_OR_PARTITION", "REPLICA_NOT_AVAILABLE"],
    );
    await reassign("coming", [2, 1]);
    await waitForIsr(cluster, "coming", [1, 2]);
    assert.ok(existsSync(join(disks[1], "coming-0")));
  });
});
