import assert from "node:assert/strict";
import { AlterPartition } from "../../src/protocol/messages/alter-partition.ts";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { ListPartitionReassignments } from "../../src/protocol/messages/list-partition-reassignments.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";

describe("reassignment", () => {
  const start = controllerPerTest();

  async function setUp(assignment = [[1, 2]], properties = {}) {
    const controller = await start(properties);
    await controller.addBrokers(1, 2, 3, 4);
    const { topicId } = await controller.create("t", assignment);
    const alter = async (partitions, extra = {}, name = "t") => {
      const reply = await controller.call(AlterPartitionReassignments, { topics: [{ name, partitions }], ...extra });
      return reply.responses[0].partitions.map(errorOf);
    };
    return {
      controller,
      alter,
      move: async (replicas, extra = {}) => (await alter([{ partitionIndex: 0, replicas }], extra))[0],
      list: async (topics = null) => (await controller.call(ListPartitionReassignments, { topics })).topics,
      state() {
        const { replicas, isr, leader, reassignment } = controller.partition("t");
        return { replicas, isr, leader, ...reassignment };
      },
      async setIsr(newIsr) {
        const { leader: brokerId, leaderEpoch, partitionEpoch } = controller.partition("t");
        const topics = [{ topicId, partitions: [{ leaderEpoch, partitionEpoch, newIsr }] }];
        const request = { brokerId, brokerEpoch: controller.image().brokers.get(brokerId).epoch, topics };
        const reply = await controller.call(AlterPartition, request, { version: 2 });
        assert.equal(errorOf(reply.topics[0].partitions[0]), "NONE");
      },
    };
  }

  it("keeps the old replicas until the new are in sync, across a restart, and raises the leader epoch at each end", async () => {
    const { controller, move, state, setIsr, list } = await setUp();
    assert.equal(await move([3, 2]), "NONE");
    await controller.restart();
    assert.deepEqual(state(), { replicas: [3, 2, 1], isr: [1, 2], leader: 1, adding: [3], removing: [1] });
    const listed = { partitionIndex: 0, replicas: [3, 2, 1], addingReplicas: [3], removingReplicas: [1] };
    assert.deepEqual(await list(), [{ name: "t", partitions: [listed] }]);
    assert.deepEqual(
      await list([
        { name: "t", partitionIndexes: [1] },
        { name: "u", partitionIndexes: [0] },
      ]),
      [],
    );
    assert.equal(controller.partition("t").leaderEpoch, 1);

    await setIsr([1, 2, 3]);
    assert.deepEqual(state(), { replicas: [3, 2], isr: [2, 3], leader: 3 });
    const { leaderEpoch, directories } = controller.partition("t");
    assert.deepEqual(
      [leaderEpoch, directories],
      [2, [3, 2].map((id) => controller.image().brokers.get(id).logDirs[0])],
    );
    assert.deepEqual(await list(), []);
  });

  it("waits while one target replica is outside the ISR, even an old one", async () => {
    const { move, state, setIsr } = await setUp();
    await setIsr([1]);
    await move([2, 3]);
    await setIsr([1, 3]);
    assert.deepEqual(state(), { replicas: [2, 3, 1], isr: [1, 3], leader: 1, adding: [3], removing: [1] });
    await setIsr([1, 3, 2]);
    assert.deepEqual(state(), { replicas: [2, 3], isr: [3, 2], leader: 2 });
  });

  it("reorders or drops replicas at once, and writes nothing for a repeat", async () => {
    const { controller, move, state } = await setUp();
    await move([2, 1]);
    await move([2, 1]);
    assert.deepEqual(
      [state(), controller.partition("t").leaderEpoch],
      [{ replicas: [2, 1], isr: [1, 2], leader: 1 }, 1],
    );
    await move([2]);
    assert.deepEqual(state(), { replicas: [2], isr: [2], leader: 2 });
  });

  it("replaces a move, and cancels back to where the first one began", async () => {
    const { move, state, setIsr } = await setUp([[1]]);
    await move([2, 3]);
    await setIsr([1, 2]);
    await move([4]);
    assert.deepEqual(state(), {
      replicas: [4, 1, 2, 3],
      isr: [1, 2],
      leader: 1,
      adding: [4, 2, 3],
      removing: [1, 2, 3],
    });
    assert.equal(await move(null), "NONE");
    assert.deepEqual(state(), { replicas: [1], isr: [1], leader: 1 });
    assert.equal(await move(null), "NO_REASSIGNMENT_IN_PROGRESS");
  });

  for (const unclean of [false, true]) {
    it(`${unclean ? "allows" : "refuses"} a cancel that would lose records, with unclean elections ${unclean ? "on" : "off"}`, async () => {
      const { controller, move, state, setIsr } = await setUp([[1]], {
        "unclean.leader.election.enable": String(unclean),
      });
      await move([2, 3]);
      await setIsr([1, 2]);
      await controller.heartbeat(1, { wantFence: true });
      assert.equal(await move(null), "INVALID_REPLICA_ASSIGNMENT");
      await controller.heartbeat(1);
      assert.equal(await move(null), unclean ? "NONE" : "INVALID_REPLICA_ASSIGNMENT");
      assert.deepEqual([state().leader, state().replicas], unclean ? [1, [1]] : [2, [2, 3, 1]]);
    });
  }

  it("gives up no copy while the only target is down, and finishes when it returns", async () => {
    const { controller, move, state } = await setUp();
    for (const id of [2, 1]) await controller.heartbeat(id, { wantFence: true });
    await move([1]);
    assert.deepEqual(state(), { replicas: [1, 2], isr: [1], leader: -1, adding: [], removing: [2] });
    await controller.heartbeat(1);
    assert.deepEqual(state(), { replicas: [1], isr: [1], leader: 1 });
  });

  it("refuses each bad item alone", async () => {
    const { alter, move, list } = await setUp([[1], [1], [1], [1]]);
    const partitions = [[], [2, 2], [9], [2], [2]].map((replicas, partitionIndex) => ({ partitionIndex, replicas }));
    const invalid = Array(3).fill("INVALID_REPLICA_ASSIGNMENT");
    assert.deepEqual(await alter(partitions), [...invalid, "NONE", "UNKNOWN_TOPIC_OR_PARTITION"]);
    assert.deepEqual(await alter(partitions.slice(4), {}, "u"), ["UNKNOWN_TOPIC_OR_PARTITION"]);
    assert.equal(await move([1, 2], { allowReplicationFactorChange: false }), "INVALID_REPLICATION_FACTOR");
    assert.deepEqual(
      (await list())[0].partitions.map(({ partitionIndex }) => partitionIndex),
      [3],
    );
  });

  it("moves more partitions in one request than a batch holds", async () => {
    const { controller, list } = await setUp();
    const names = ["a", "b"];
    for (const name of names) await controller.create(name, Array(6_000).fill([1]));
    const partitions = Array.from({ length: 6_000 }, (_, partitionIndex) => ({ partitionIndex, replicas: [2] }));
    await controller.call(AlterPartitionReassignments, { topics: names.map((name) => ({ name, partitions })) });
    assert.deepEqual(
      (await list()).map(({ partitions }) => partitions.length),
      [6_000, 6_000],
    );
  });
});
