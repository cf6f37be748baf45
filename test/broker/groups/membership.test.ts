import assert from "node:assert/strict";
import { LeaveGroup } from "../../../src/protocol/messages/leave-group.ts";
import {
  offering,
  REBALANCE_MS,
  ScriptedMember,
  SESSION_MS,
  stableGroup,
  subscription,
  watch,
} from "./scripted-member.ts";
import { codeOf, GROUP, SimulatedCoordinator } from "./simulated-coordinator.ts";

describe("group membership", () => {
  let coordinator: SimulatedCoordinator;
  const member = (options = {}) => new ScriptedMember(coordinator, options);
  const memberIds = async () => (await coordinator.describe()).members.map(({ memberId }) => memberId);
  const heartbeatFor = async (durationMs: number, ...members: ScriptedMember[]) => {
    for (let passedMs = 0; passedMs < durationMs; passedMs += 5000) {
      for (const each of members) await each.heartbeat();
      await coordinator.pass(5000);
    }
  };
  beforeEach(async () => {
    coordinator = await SimulatedCoordinator.start();
  });

  describe("joining", () => {
    it("gives a member its id first from v4, and at once before that", async () => {
      assert.equal(codeOf(await member().askToJoin({}, 4)), "MEMBER_ID_REQUIRED");
      const old = await member({ groupId: "old" }).askToJoin({}, 0);
      assert.deepEqual([codeOf(old), old.generationId, old.leader], ["NONE", 1, old.memberId]);
    });

    it("waits for an id that was given out, until it lapses", async () => {
      const late = member();
      await late.askToJoin();
      const joining = watch(member().join());
      await coordinator.pass(SESSION_MS - 1);
      assert.equal(joining.reply, undefined);
      await coordinator.pass(1);
      assert.equal(joining.reply.members.length, 1);
      assert.equal(codeOf(await late.askToJoin()), "UNKNOWN_MEMBER_ID");
    });

    it("forgets a group that nobody came back to join", async () => {
      await member().askToJoin();
      await coordinator.pass(SESSION_MS);
      assert.equal(await coordinator.state(), "Dead");
      assert.equal(coordinator.log.length, 0);
    });

    it("extends the initial delay for each newcomer, up to the rebalance timeout", async () => {
      coordinator = await SimulatedCoordinator.start({ "group.initial.rebalance.delay.ms": "3000" });
      const joins = [];
      for (let count = 0; count < 3; count++) {
        joins.push(watch(member({ rebalanceTimeoutMs: 6500 }).join()));
        await coordinator.pass(2000);
      }
      assert.equal(joins[0].reply, undefined);
      await coordinator.pass(500);
      assert.deepEqual(
        joins.map(({ reply }) => [reply.generationId, reply.members.length]),
        [
          [1, 3],
          [1, 0],
          [1, 0],
        ],
      );
    });

    it("picks the common protocol that most members prefer", async () => {
      await stableGroup(
        coordinator,
        offering("range", "sticky"),
        offering("own", "sticky", "range"),
        offering("sticky", "range"),
      );
      assert.equal((await coordinator.describe()).protocolData, "sticky");
    });

    for (const [what, request, refusal] of [
      ["a short session", { sessionTimeoutMs: 5999 }, "INVALID_SESSION_TIMEOUT"],
      ["a long session", { sessionTimeoutMs: 1_800_001 }, "INVALID_SESSION_TIMEOUT"],
      ["an empty group id", { groupId: "" }, "INVALID_GROUP_ID"],
      ["another protocol type", { protocolType: "connect" }, "INCONSISTENT_GROUP_PROTOCOL"],
      ["no protocol in common", offering("sticky"), "INCONSISTENT_GROUP_PROTOCOL"],
      ["no protocol at all", { groupId: "new", protocols: [] }, "INCONSISTENT_GROUP_PROTOCOL"],
      ["an id that was never given", { memberId: "stranger" }, "UNKNOWN_MEMBER_ID"],
      ["an instance id that no record could hold", { groupInstanceId: "x".repeat(32_760) }, "INVALID_REQUEST"],
      ["too many protocols", offering(...Array(101).fill("range")), "INVALID_REQUEST"],
    ] as const) {
      it(`refuses ${what}, and leaves the group alone`, async () => {
        const [resident] = await stableGroup(coordinator, {});
        assert.equal(codeOf(await member(request).join()), refusal);
        assert.equal(await resident.heartbeat(), "NONE");
      });
    }

    it("holds a group to group.max.size, but lets a static member of a full group restart", async () => {
      coordinator = await SimulatedCoordinator.start({ "group.max.size": "2" });
      await stableGroup(coordinator, {}, { groupInstanceId: "b" });
      assert.equal(codeOf(await member().join()), "GROUP_MAX_SIZE_REACHED");
      assert.equal(codeOf(await member({ groupInstanceId: "b" }).join()), "NONE");
      assert.equal(await coordinator.state(), "Stable");
    });

    it("shrinks a loaded group to a lower group.max.size", async () => {
      const old = await stableGroup(coordinator, {}, {}, {});
      coordinator = await SimulatedCoordinator.start({ "group.max.size": "2" }, coordinator.log);
      const replies = await Promise.all(old.map(({ memberId }) => member({ memberId }).join()));
      assert.deepEqual(replies.map(codeOf), ["NONE", "NONE", "GROUP_MAX_SIZE_REACHED"]);
      assert.equal(replies[0].members.length, 2);
    });
  });

  describe("rebalancing", () => {
    it("hands out assignments only once the log has them", async () => {
      const [leader, follower] = await stableGroup(coordinator, {}, {});
      await Promise.all([leader.join(), follower.join()]);
      const resume = coordinator.stall();
      const syncs = [watch(follower.sync()), watch(leader.sync([follower, leader]))];
      await coordinator.pass(0);
      assert.deepEqual(syncs, [{}, {}]);
      await resume();
      assert.deepEqual(
        syncs.map(({ reply }) => String(reply.assignment)),
        ["share 0", "share 1"],
      );
    });

    it("starts again if the assignments cannot be stored", async () => {
      const leader = member();
      await leader.join();
      coordinator.refuseWith = "NOT_ENOUGH_REPLICAS";
      assert.equal(codeOf(await leader.sync([leader])), "COORDINATOR_NOT_AVAILABLE");
      assert.equal(await leader.heartbeat(), "REBALANCE_IN_PROGRESS");
    });

    it("drops assignments that a newcomer overtook", async () => {
      const leader = member();
      await leader.join();
      const resume = coordinator.stall();
      const syncing = leader.sync([leader]);
      void member().join();
      assert.equal(codeOf(await syncing), "REBALANCE_IN_PROGRESS");
      await resume();
      assert.equal(await coordinator.state(), "PreparingRebalance");
    });

    it("repeats a follower's reply, unless its subscription changed as in a cooperative second round", async () => {
      const [leader, follower] = await stableGroup(coordinator, {}, {});
      assert.equal((await follower.join()).generationId, leader.generationId);
      assert.equal(await leader.heartbeat(), "NONE");
      void follower.join({ protocols: [{ name: "range", metadata: subscription("refunds") }] });
      assert.equal(await leader.heartbeat(), "REBALANCE_IN_PROGRESS");
      assert.equal(await leader.commit({ "orders-0": 1 }), "NONE");
      assert.deepEqual((await leader.join()).members[1].metadata, subscription("refunds"));
    });

    it("answers a join that the same member's next one replaces", async () => {
      const [leader] = await stableGroup(coordinator, {}, {});
      const first = leader.join();
      void leader.join();
      assert.equal(codeOf(await first), "REBALANCE_IN_PROGRESS");
    });

    it("refuses a sync of another generation or protocol", async () => {
      const [leader] = await stableGroup(coordinator, {});
      assert.equal(codeOf(await leader.sync([], { generationId: 9 })), "ILLEGAL_GENERATION");
      assert.equal(codeOf(await leader.sync([], { protocolName: "sticky" })), "INCONSISTENT_GROUP_PROTOCOL");
    });

    it("passes the lead on when the leader leaves, and stores the group when the last one has", async () => {
      const [first, second] = await stableGroup(coordinator, {}, {});
      assert.equal(await first.leave(), "NONE");
      assert.equal((await second.join()).leader, second.memberId);
      assert.equal(codeOf(await coordinator.call(LeaveGroup, second.identity, 0)), "NONE");
      assert.equal(await second.leave(), "UNKNOWN_MEMBER_ID");
      await coordinator.lead();
      assert.equal(await coordinator.state(), "Empty");
    });
  });

  describe("timeouts", () => {
    it("removes a member at the end of its session, and not before", async () => {
      const [alive, silent] = await stableGroup(coordinator, {}, {});
      await coordinator.pass(SESSION_MS - 1);
      assert.equal(await alive.heartbeat(), "NONE");
      await coordinator.pass(1);
      assert.deepEqual(
        [await alive.heartbeat(), await silent.heartbeat()],
        ["REBALANCE_IN_PROGRESS", "UNKNOWN_MEMBER_ID"],
      );
    });

    it("keeps a member that waits, and removes one that heartbeats but never rejoins", async () => {
      const [leader, stuck] = await stableGroup(coordinator, {}, {});
      const joining = watch(leader.join());
      await heartbeatFor(REBALANCE_MS - 5000, stuck);
      assert.equal(joining.reply, undefined);
      await heartbeatFor(5000, stuck);
      assert.equal(codeOf(joining.reply), "NONE");
      assert.deepEqual(await memberIds(), [leader.memberId]);
    });

    it("removes a leader that heartbeats but never assigns", async () => {
      const [leader, follower] = await stableGroup(coordinator, {}, {});
      await Promise.all([leader.join(), follower.join()]);
      const syncing = watch(follower.sync());
      await heartbeatFor(REBALANCE_MS, leader);
      assert.equal(codeOf(syncing.reply), "REBALANCE_IN_PROGRESS");
      assert.deepEqual(await memberIds(), [follower.memberId]);
    });

    it("drops a newcomer that has waited five minutes", async () => {
      const [slow] = await stableGroup(coordinator, { rebalanceTimeoutMs: 600_000 });
      const joining = watch(member().join());
      await heartbeatFor(300_000, slow);
      assert.equal(codeOf(joining.reply), "UNKNOWN_MEMBER_ID");
    });
  });

  describe("static members", () => {
    const [A, B] = [{ groupInstanceId: "a" }, { groupInstanceId: "b" }];

    it("gives a restarted one its assignment with no rebalance, and fences the old one, also after a move", async () => {
      const [leader, old] = await stableGroup(coordinator, A, B);
      const restarted = member(B);
      assert.equal((await restarted.join()).generationId, leader.generationId);
      await coordinator.lead();
      assert.equal(String((await restarted.sync()).assignment), "share 1");
      assert.equal(await leader.heartbeat(), "NONE");
      const tries = [
        await old.heartbeat(),
        await old.commit({ "orders-0": 1 }),
        codeOf(await old.join()),
        await old.leave(),
      ];
      assert.deepEqual(tries, Array(4).fill("FENCED_INSTANCE_ID"));
    });

    it("keeps a restarted leader from assigning", async () => {
      await stableGroup(coordinator, A, B);
      const modern = await member(A).join();
      assert.deepEqual([modern.leader, modern.skipAssignment, modern.members.length], [modern.memberId, true, 2]);
      const older = await member(A).join({}, 8);
      assert.deepEqual([older.leader, older.members], [modern.memberId, []]);
    });

    it("rebalances when a restart changes the group's protocol", async () => {
      await stableGroup(coordinator, { ...A, ...offering("range") });
      const reply = await member({ ...A, ...offering("sticky", "range") }).join();
      assert.deepEqual([reply.generationId, reply.protocolName], [2, "sticky"]);
    });

    it("does not give out an id that the log lacks", async () => {
      await stableGroup(coordinator, A);
      coordinator.refuseWith = "REQUEST_TIMED_OUT";
      const restarted = member(A);
      assert.deepEqual([codeOf(await restarted.join()), restarted.memberId], ["COORDINATOR_NOT_AVAILABLE", ""]);
      coordinator.refuseWith = undefined;
      assert.equal((await restarted.join()).generationId, 1);
    });

    it("keeps an absent one through a rebalance, until its session ends", async () => {
      const patient = { sessionTimeoutMs: 100_000 };
      const [absent, present] = await stableGroup(coordinator, { ...A, ...patient }, { ...B, ...patient });
      const joining = watch(present.join(offering("range", "sticky")));
      await coordinator.pass(REBALANCE_MS);
      assert.deepEqual([joining.reply.leader, joining.reply.members.length], [present.memberId, 2]);
      await present.sync([absent, present]);
      await heartbeatFor(100_000, present);
      assert.deepEqual(await memberIds(), [present.memberId]);
    });

    it("goes on when one returns to a rebalance that had nobody to lead it", async () => {
      const patient = { sessionTimeoutMs: 1_000_000 };
      const [leaver] = await stableGroup(coordinator, {}, { ...A, ...patient }, { ...B, ...patient });
      await leaver.leave();
      await coordinator.pass(2 * REBALANCE_MS);
      const joining = watch(member(A).join());
      await coordinator.pass(REBALANCE_MS);
      assert.equal(joining.reply.members.length, 2);
    });

    it("lets an operator remove one by its instance id", async () => {
      await stableGroup(coordinator, A);
      const { members } = await coordinator.call(LeaveGroup, { groupId: GROUP, members: [B, A] });
      assert.deepEqual(members.map(codeOf), ["UNKNOWN_MEMBER_ID", "NONE"]);
      assert.equal(await coordinator.state(), "Empty");
    });
  });

  describe("when the coordinator moves", () => {
    it("carries a stable group on, with fresh sessions and no write", async () => {
      const [leader, follower] = await stableGroup(coordinator, {}, {});
      const [before, written] = [await coordinator.describe(), coordinator.log.length];
      await coordinator.pass(SESSION_MS - 1);
      const resume = coordinator.stall();
      await coordinator.lead();
      assert.deepEqual(
        [await leader.heartbeat(), await coordinator.offsets()],
        ["NONE", "COORDINATOR_LOAD_IN_PROGRESS"],
      );
      await resume();
      await coordinator.pass(SESSION_MS - 1);
      assert.equal(await follower.heartbeat(), "NONE");
      assert.deepEqual([await coordinator.describe(), coordinator.log.length], [before, written]);
      await coordinator.pass(1);
      assert.deepEqual(await memberIds(), [follower.memberId]);
    });

    it("sends away everyone who waits, and keeps no timer", async () => {
      const [leader, follower] = await stableGroup(coordinator, {}, {});
      const resume = coordinator.stall();
      const [committing, joining] = [follower.commit({ "orders-0": 1 }), leader.join()];
      coordinator.resign();
      await resume();
      assert.deepEqual(
        [await committing, codeOf(await joining), await follower.heartbeat()],
        Array(3).fill("NOT_COORDINATOR"),
      );
      assert.equal(coordinator.timerCount, 0);
    });
  });
});
