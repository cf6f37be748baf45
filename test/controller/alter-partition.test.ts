import assert from "node:assert/strict";
import { AlterPartition } from "../../src/protocol/messages/alter-partition.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";

describe("AlterPartition", () => {
  const start = controllerPerTest();

  async function setUp() {
    const controller = await start();
    await controller.addBrokers(1, 2, 3);
    const { topicId } = await controller.create("t", [[1, 2, 3]]);
    const epochOf = (id) => controller.image().brokers.get(id).epoch;
    const propose = async (newIsr, { brokerId = 1, version = 3, epochs = epochOf, ...extra } = {}) => {
      const newIsrWithEpochs = newIsr.map((id) => ({ brokerId: id, brokerEpoch: epochs(id) }));
      const { leaderEpoch, partitionEpoch } = controller.partition("t");
      const partitions = [{ leaderEpoch, partitionEpoch, newIsr, newIsrWithEpochs, ...extra }];
      const request = { brokerId, brokerEpoch: epochOf(brokerId), topics: [{ topicName: "t", topicId, partitions }] };
      return (await controller.call(AlterPartition, request, { version })).topics[0].partitions[0];
    };
    return { controller, propose };
  }

  for (const version of [1, 2, 3]) {
    it(`changes the ISR and keeps the leader epoch, in version ${version}`, async () => {
      const { controller, propose } = await setUp();
      const { isr, leaderEpoch, partitionEpoch } = await propose([1, 2], { version });
      assert.deepEqual({ isr, leaderEpoch, partitionEpoch }, { isr: [1, 2], leaderEpoch: 0, partitionEpoch: 1 });
      assert.deepEqual(controller.partition("t").isr, [1, 2]);
    });
  }

  it("spares a 2.8 leader the errors that freeze it, and wakes it after a shrink", async () => {
    const { controller, propose } = await setUp();
    assert.equal((await propose([1, 2], { version: 0 })).leaderEpoch, 0);
    assert.equal(controller.partition("t").leaderEpoch, 1);
    await controller.heartbeat(3, { wantFence: true });
    const { errorCode, isr, partitionEpoch } = await propose([1, 2, 3], { version: 0 });
    assert.deepEqual([errorCode, isr, partitionEpoch], [0, [1, 2], controller.partition("t").partitionEpoch]);
  });

  it("answers a repeat of a request whose reply was lost with success, and changes nothing", async () => {
    const { controller, propose } = await setUp();
    const first = await propose([1, 2]);
    assert.deepEqual(await propose([1, 2], { partitionEpoch: 0 }), first);
    assert.equal(errorOf(await propose([1, 3], { partitionEpoch: 0 })), "INVALID_UPDATE_VERSION");
    assert.equal(controller.partition("t").partitionEpoch, 1);
  });

  it("refuses stale, foreign and impossible proposals", async () => {
    const { controller, propose } = await setUp();
    assert.equal(errorOf(await propose([1], { leaderEpoch: 1 })), "NOT_CONTROLLER");
    assert.equal(errorOf(await propose([1], { leaderEpoch: -1 })), "FENCED_LEADER_EPOCH");
    assert.equal(errorOf(await propose([2], { brokerId: 2 })), "INVALID_REQUEST");
    assert.equal(errorOf(await propose([2, 3])), "INVALID_REQUEST");
    assert.equal(errorOf(await propose([1, 1])), "INVALID_REQUEST");
    assert.equal(errorOf(await propose([1], { partitionIndex: 9 })), "UNKNOWN_TOPIC_OR_PARTITION");
    assert.equal(controller.partition("t").partitionEpoch, 0);
  });

  it("admits no follower that is fenced, or that has restarted since it caught up", async () => {
    const { controller, propose } = await setUp();
    const oldEpoch = controller.image().brokers.get(3).epoch;
    await controller.heartbeat(3, { wantFence: true });
    assert.equal(errorOf(await propose([1, 2, 3])), "INELIGIBLE_REPLICA");
    assert.equal(errorOf(await propose([1, 2, 3], { version: 1 })), "OPERATION_NOT_ATTEMPTED");

    await controller.addBrokers(3);
    assert.equal(
      errorOf(await propose([1, 2, 3], { epochs: (id) => (id === 3 ? oldEpoch : -1n) })),
      "INELIGIBLE_REPLICA",
    );
    assert.equal(errorOf(await propose([1, 2, 3])), "NONE");
  });
});
