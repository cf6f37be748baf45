import assert from "node:assert/strict";
import { DeleteGroups } from "../../../src/protocol/messages/delete-groups.ts";
import { OffsetDelete } from "../../../src/protocol/messages/offset-delete.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { ScriptedMember, stableGroup, watch } from "./scripted-member.ts";
import { codeOf, DAY_MS, GROUP, SimulatedCoordinator } from "./simulated-coordinator.ts";

/** Sessions outlast every test, and retention is checked once a day. */
const SETTINGS = {
  "group.max.session.timeout.ms": String(24 * DAY_MS),
  "offsets.retention.check.interval.ms": String(DAY_MS),
};
const PATIENT = { sessionTimeoutMs: 24 * DAY_MS };

describe("committed offsets", () => {
  let coordinator: SimulatedCoordinator;
  beforeEach(async () => {
    coordinator = await SimulatedCoordinator.start(SETTINGS);
  });

  /** What is served now must also be what the next coordinator finds in the log. */
  const assertOffsets = async (expected: Record<string, number>) => {
    assert.deepEqual(await coordinator.offsets(), expected);
    assert.deepEqual(await (await SimulatedCoordinator.start(SETTINGS, coordinator.log)).offsets(), expected);
  };
  const deleteGroup = async (groupId = GROUP) =>
    codeOf((await coordinator.call(DeleteGroups, { groupsNames: [groupId] })).results[0]);
  const deleteOffsets = async (...names: string[]) => {
    const topics = names.map((name) => ({ name, partitions: [{ partitionIndex: 0 }] }));
    const reply = await coordinator.call(OffsetDelete, { groupId: GROUP, topics });
    return reply.errorCode === 0 ? reply.topics.map(({ partitions }) => codeOf(partitions[0])) : codeOf(reply);
  };

  describe("committing and fetching", () => {
    it("keeps 64-bit offsets, epochs and metadata, and answers in every version", async () => {
      const stored = { partitionIndex: 1, committedOffset: 2n ** 62n + 1n, committedLeaderEpoch: 7 };
      await coordinator.commit(
        {},
        { topics: [{ name: "orders", partitions: [{ ...stored, committedMetadata: "é" }] }] },
      );
      await coordinator.lead();
      const wanted = { groupId: GROUP, topics: [{ name: "orders", partitionIndexes: [1, 2, 1] }] };
      for (let version = 1; version <= 9; version++) {
        const reply = await coordinator.call(OffsetFetch, { ...wanted, groups: [wanted] }, version);
        assert.deepEqual((reply.groups[0] ?? reply).topics[0].partitions, [
          { ...stored, committedLeaderEpoch: version < 5 ? -1 : 7, metadata: "é", errorCode: 0 },
          { partitionIndex: 2, committedOffset: -1n, committedLeaderEpoch: -1, metadata: "", errorCode: 0 },
        ]);
      }
    });

    it("puts a refusal on each partition in v1, which has nowhere else for it", async () => {
      coordinator.resign();
      const reply = await coordinator.call(
        OffsetFetch,
        { groupId: GROUP, topics: [{ name: "orders", partitionIndexes: [0] }] },
        1,
      );
      assert.equal(codeOf(reply.topics[0].partitions[0]), "NOT_COORDINATOR");
    });

    it("neither acknowledges nor serves an offset before the ISR has it", async () => {
      await coordinator.commit({ "orders-0": 1 });
      const resume = coordinator.stall();
      const committing = watch(coordinator.commit({ "orders-0": 2 }));
      await coordinator.pass(0);
      assert.deepEqual([committing.reply, await coordinator.offsets()], [undefined, { "orders-0": 1 }]);
      await resume();
      assert.equal(committing.reply, "NONE");
      await assertOffsets({ "orders-0": 2 });
    });

    for (const [failure, code] of [
      ["NOT_ENOUGH_REPLICAS", "COORDINATOR_NOT_AVAILABLE"],
      ["KAFKA_STORAGE_ERROR", "NOT_COORDINATOR"],
      ["MESSAGE_TOO_LARGE", "INVALID_COMMIT_OFFSET_SIZE"],
    ] as const) {
      it(`reports ${failure} as ${code}, and keeps the old offset`, async () => {
        await coordinator.commit({ "orders-0": 1 });
        coordinator.refuseWith = failure;
        assert.equal(await coordinator.commit({ "orders-0": 2 }), code);
        await assertOffsets({ "orders-0": 1 });
      });
    }

    it("refuses unknown partitions and long metadata one by one", async () => {
      assert.equal(
        await coordinator.commit({ "orders-3": 1, "absent-0": 1, "orders-0": 1 }),
        "UNKNOWN_TOPIC_OR_PARTITION,NONE",
      );
      const partitions = [4097, 4096].map((length, index) => ({
        partitionIndex: index + 1,
        committedMetadata: "m".repeat(length),
      }));
      assert.equal(
        await coordinator.commit({}, { topics: [{ name: "orders", partitions }] }),
        "OFFSET_METADATA_TOO_LARGE,NONE",
      );
      await assertOffsets({ "orders-0": 1, "orders-2": 0 });
    });

    it("refuses a small request that would make a huge batch", async () => {
      const topics = [{ name: "orders", partitions: Array(10_000).fill({ partitionIndex: 0 }) }];
      assert.equal(await coordinator.commit({}, { groupId: "g".repeat(32_000), topics }), "INVALID_COMMIT_OFFSET_SIZE");
      assert.equal(coordinator.log.length, 0);
    });

    it("takes commits only from the current generation of a group that has members", async () => {
      assert.equal(await coordinator.commit({ "orders-0": 1 }, { generationIdOrMemberEpoch: 3 }), "ILLEGAL_GENERATION");
      const member = new ScriptedMember(coordinator);
      await member.join();
      assert.equal(await member.commit({ "orders-0": 2 }), "REBALANCE_IN_PROGRESS");
      await member.sync([member]);
      assert.equal(await member.commit({ "orders-0": 3 }), "NONE");
      assert.equal(await coordinator.commit({ "orders-0": 4 }), "UNKNOWN_MEMBER_ID");
      member.generationId--;
      assert.equal(await member.commit({ "orders-0": 5 }), "ILLEGAL_GENERATION");
      await assertOffsets({ "orders-0": 3 });
    });
  });

  describe("expiry", () => {
    it("counts from each commit for a group without members, and then removes the group", async () => {
      await coordinator.commit({ "orders-0": 1 });
      await coordinator.pass(DAY_MS);
      await coordinator.commit({ "orders-1": 2 });
      await coordinator.pass(6 * DAY_MS - 1);
      await assertOffsets({ "orders-0": 1, "orders-1": 2 });
      await coordinator.pass(1);
      await assertOffsets({ "orders-1": 2 });
      await coordinator.pass(DAY_MS);
      assert.equal(await coordinator.state(), "Dead");
      assert.equal(coordinator.records.length, 4, "two commits and their tombstones");
    });

    it("spares subscribed topics, and counts from when the group emptied, across a move", async () => {
      const [member] = await stableGroup(coordinator, PATIENT);
      await member.commit({ "orders-0": 1, "refunds-0": 2 });
      await coordinator.pass(10 * DAY_MS);
      await assertOffsets({ "orders-0": 1 });
      await member.leave();
      await coordinator.pass(3 * DAY_MS);
      await coordinator.lead();
      await coordinator.pass(4 * DAY_MS - 1);
      await assertOffsets({ "orders-0": 1 });
      await coordinator.pass(1);
      await coordinator.lead();
      assert.equal(await coordinator.state(), "Dead");
    });

    for (const [what, options] of [
      ["are not consumers", { protocolType: "connect" }],
      ["send subscriptions that cannot be read", { protocols: [{ name: "range", metadata: Buffer.from([0]) }] }],
    ] as const) {
      it(`spares every offset of a group whose members ${what}`, async () => {
        const [member] = await stableGroup(coordinator, { ...PATIENT, ...options });
        await member.commit({ "refunds-0": 2 });
        await coordinator.pass(10 * DAY_MS);
        await assertOffsets({ "refunds-0": 2 });
      });
    }

    it("honours the retention that an old client asks for", async () => {
      await coordinator.commit({ "orders-0": 1 }, { retentionTimeMs: BigInt(DAY_MS) }, 4);
      await coordinator.commit({ "orders-1": 2 }, { retentionTimeMs: 2n ** 63n - 1n }, 2);
      await coordinator.lead();
      await coordinator.pass(DAY_MS);
      await assertOffsets({ "orders-1": 2 });
      await coordinator.pass(10 * DAY_MS);
      await assertOffsets({ "orders-1": 2 });
    });

    it("never buries a commit that is on its way", async () => {
      await coordinator.commit({ "orders-0": 1 });
      await coordinator.pass(7 * DAY_MS - 1);
      const resume = coordinator.stall();
      void coordinator.commit({ "orders-0": 2 });
      await coordinator.pass(1);
      await resume();
      await assertOffsets({ "orders-0": 2 });
    });
  });

  describe("of a deleted topic", () => {
    beforeEach(() => coordinator.commit({ "orders-0": 1, "refunds-0": 2 }));

    for (const inSnapshot of [false, true]) {
      const how = inSnapshot ? "a snapshot" : "a delta";
      it(`go when ${how} lacks the topic`, async () => {
        coordinator.deleteTopic("orders", { inSnapshot });
        await assertOffsets({ "refunds-0": 2 });
      });

      it(`go when ${how} has another topic of that name`, async () => {
        coordinator.createTopic("orders", 3, { inSnapshot });
        await assertOffsets({ "refunds-0": 2 });
      });
    }

    it("go when the topic went during the load", async () => {
      const resume = coordinator.stall();
      await coordinator.lead();
      coordinator.deleteTopic("orders");
      await resume();
      await assertOffsets({ "refunds-0": 2 });
    });

    it("go when the topic was replaced during a load that a new epoch cut short", async () => {
      const resume = coordinator.stall();
      await coordinator.lead();
      coordinator.createTopic("orders", 3);
      coordinator.setLeader(0);
      await coordinator.lead();
      await resume();
      await assertOffsets({ "refunds-0": 2 });
    });

    for (const [what, leader, isReplaced, kept] of [
      ["go when the topic was replaced while there was no leader", -1, true, {}],
      ["go when the topic went under a leader that left them", 1, false, {}],
      ["stay if another leader may have taken them for a new topic of that name", 1, true, { "orders-0": 1 }],
    ] as const) {
      it(what, async () => {
        coordinator.resign();
        coordinator.setLeader(leader);
        coordinator.deleteTopic("orders");
        if (isReplaced) coordinator.createTopic("orders", 3);
        coordinator.setLeader(0);
        await coordinator.lead();
        await assertOffsets({ ...kept, "refunds-0": 2 });
      });
    }

    it("go even if still on their way, but a commit to the new topic stays", async () => {
      const resume = coordinator.stall();
      void coordinator.commit({ "orders-1": 5 });
      coordinator.createTopic("orders", 3);
      void coordinator.commit({ "orders-0": 6 });
      await resume();
      await assertOffsets({ "orders-0": 6, "refunds-0": 2 });
    });

    it("are hidden while their tombstones cannot be written, which is tried again", async () => {
      coordinator.refuseWith = "NOT_ENOUGH_REPLICAS";
      coordinator.deleteTopic("orders");
      await coordinator.pass(0);
      assert.deepEqual(await coordinator.offsets(), { "refunds-0": 2 });
      coordinator.refuseWith = undefined;
      await coordinator.pass(DAY_MS);
      await assertOffsets({ "refunds-0": 2 });
    });
  });

  describe("deleting on request", () => {
    it("deletes a group only once it is empty", async () => {
      assert.equal(await deleteGroup(), "GROUP_ID_NOT_FOUND");
      const [member] = await stableGroup(coordinator, {});
      await member.commit({ "orders-0": 1 });
      assert.equal(await deleteGroup(), "NON_EMPTY_GROUP");
      await member.leave();
      assert.equal(await deleteGroup(), "NONE");
      await assertOffsets({});
      await coordinator.lead();
      assert.equal(await coordinator.state(), "Dead");
    });

    it("holds off newcomers while a group is being deleted, and takes its last commit along", async () => {
      const resume = coordinator.stall();
      void coordinator.commit({ "orders-0": 1 });
      const deleting = deleteGroup();
      assert.equal(codeOf(await new ScriptedMember(coordinator).join()), "COORDINATOR_NOT_AVAILABLE");
      assert.equal(await coordinator.commit({ "orders-1": 1 }), "COORDINATOR_NOT_AVAILABLE");
      await resume();
      assert.equal(await deleting, "NONE");
      await assertOffsets({});
    });

    it("keeps a group whose tombstones cannot be written", async () => {
      await coordinator.commit({ "orders-0": 1 });
      coordinator.refuseWith = "NOT_ENOUGH_REPLICAS";
      assert.deepEqual([await deleteGroup(), await coordinator.state()], ["COORDINATOR_NOT_AVAILABLE", "Empty"]);
      await assertOffsets({ "orders-0": 1 });
    });

    it("deletes a group whose tombstones exceed one batch", async () => {
      const groupId = "g".repeat(30_000);
      coordinator.createTopic("wide", 50);
      for (let index = 0; index < 50; index++) await coordinator.commit({ [`wide-${index}`]: 1 }, { groupId });
      assert.equal(await deleteGroup(groupId), "NONE");
      await coordinator.lead();
      assert.deepEqual(await coordinator.offsets(groupId), {});
    });

    it("deletes only the offsets of topics that the group does not consume", async () => {
      assert.equal(await deleteOffsets("orders"), "GROUP_ID_NOT_FOUND");
      const [member] = await stableGroup(coordinator, {});
      await member.commit({ "orders-0": 1, "refunds-0": 2 });
      assert.deepEqual(await deleteOffsets("orders", "refunds", "absent"), [
        "GROUP_SUBSCRIBED_TO_TOPIC",
        "NONE",
        "UNKNOWN_TOPIC_OR_PARTITION",
      ]);
      await assertOffsets({ "orders-0": 1 });
      await member.leave();
      assert.deepEqual(await deleteOffsets("orders"), ["NONE"]);
      await assertOffsets({});
    });

    it("deletes no offset of a running group that is not of consumers", async () => {
      await stableGroup(coordinator, { protocolType: "connect" });
      assert.equal(await deleteOffsets("refunds"), "NON_EMPTY_GROUP");
    });
  });
});
