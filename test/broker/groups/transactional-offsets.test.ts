import assert from "node:assert/strict";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { TxnOffsetCommit } from "../../../src/protocol/messages/txn-offset-commit.ts";
import { stableGroup } from "./scripted-member.ts";
import { codeOf, GROUP, SimulatedCoordinator } from "./simulated-coordinator.ts";

describe("offsets in a transaction", () => {
  let coordinator: SimulatedCoordinator;
  beforeEach(async () => {
    coordinator = await SimulatedCoordinator.start();
  });
  afterEach(() => coordinator.close());

  async function commit(producerId: bigint, offset: number, member: object = {}) {
    const topics = [{ name: "orders", partitions: [{ committedOffset: BigInt(offset) }] }];
    const reply = await coordinator.call(TxnOffsetCommit, { groupId: GROUP, producerId, topics, ...member });
    return codeOf(reply.topics[0].partitions[0]);
  }

  async function stable() {
    const request = { groupId: GROUP, requireStable: true, topics: [{ name: "orders", partitionIndexes: [0] }] };
    const [found] = (await coordinator.call(OffsetFetch, request, 7)).topics[0].partitions;
    return found.errorCode === 0 ? Number(found.committedOffset) : codeOf(found);
  }

  async function assertStable(expected: number) {
    assert.equal(await stable(), expected);
    await coordinator.lead();
    assert.equal(await stable(), expected, "after a load");
  }

  it("are unstable from the moment of their append, before the ISR has them", async () => {
    const resume = coordinator.stall();
    const committing = commit(1n, 5);
    await coordinator.pass(0);
    assert.equal(await stable(), "UNSTABLE_OFFSET_COMMIT");
    await resume();
    assert.equal(await committing, "NONE");
  });

  it("leave nothing unstable if they cannot be written", async () => {
    coordinator.refuseWith = "NOT_ENOUGH_REPLICAS";
    assert.equal(await commit(1n, 5), "COORDINATOR_NOT_AVAILABLE");
    await assertStable(-1);
  });

  it("are dropped by an abort that comes while they are on their way", async () => {
    const resume = coordinator.stall();
    const committing = commit(1n, 5);
    await coordinator.pass(0);
    await coordinator.endTransaction(1n, false);
    await Promise.all([resume(), committing]);
    await assertStable(-1);
  });

  it("yield to a later record, whichever marker comes first", async () => {
    for (const order of [
      [1n, 2n],
      [2n, 1n],
    ]) {
      await coordinator.commit({ "orders-0": 0 });
      await commit(1n, 10);
      await commit(2n, 20);
      for (const producerId of order) await coordinator.endTransaction(producerId, true);
      await assertStable(20);
    }
    await commit(1n, 30);
    await coordinator.commit({ "orders-0": 40 });
    await coordinator.endTransaction(1n, true);
    await assertStable(40);
  });

  it("count once a marker comes that the load was too early to read", async () => {
    await commit(1n, 5);
    const resume = coordinator.stall();
    await coordinator.lead();
    await coordinator.endTransaction(1n, true);
    const marker = coordinator.log.pop();
    await resume();
    coordinator.log.push(marker);
    await assertStable(5);
  });

  it("go with their topic, even if the transaction then commits", async () => {
    await commit(1n, 5);
    coordinator.deleteTopic("orders");
    coordinator.createTopic("orders", 1);
    await coordinator.endTransaction(1n, true);
    await assertStable(-1);
  });

  it("are refused from an earlier generation or an unknown member, but not from a producer that names none", async () => {
    const [{ identity }] = await stableGroup(coordinator, {});
    const members = [identity, { ...identity, generationId: 0 }, { ...identity, memberId: "gone" }, {}];
    const outcomes = await Promise.all(members.map((member) => commit(1n, 5, member)));
    assert.deepEqual(outcomes, ["NONE", "ILLEGAL_GENERATION", "UNKNOWN_MEMBER_ID", "NONE"]);
  });
});
