import assert from "node:assert/strict";
import { seededRandom } from "../../../src/base/random.ts";
import { DeleteGroups } from "../../../src/protocol/messages/delete-groups.ts";
import { offering, REBALANCE_MS, ScriptedMember } from "./scripted-member.ts";
import { codeOf, GROUP, SimulatedCoordinator } from "./simulated-coordinator.ts";

const SEEDS = 25;
const STEPS = 400;
const OFFERS = [offering("range"), offering("sticky"), offering("range", "sticky"), offering("sticky", "range")];

describe("a group under random requests and faults", () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    it(`answers everyone, has one leader a generation, and serves what its log holds, seed ${seed}`, async () => {
      const random = seededRandom(seed);
      const pick = <T>(choices: T[]) => choices[random.below(choices.length)];
      const settings = { "group.max.size": "3", "group.initial.rebalance.delay.ms": pick(["0", "3000"]) };
      const coordinator = await SimulatedCoordinator.start(settings);
      const fresh = () =>
        new ScriptedMember(coordinator, { groupInstanceId: pick([null, null, "a", "b"]), ...pick(OFFERS) });
      const members = [fresh(), fresh(), fresh(), fresh()];
      const unanswered = new Set<Promise<unknown>>();
      const failures: unknown[] = [];
      const send = (request: Promise<unknown>) => {
        unanswered.add(request);
        request.then(
          () => unanswered.delete(request),
          (error) => failures.push(error),
        );
      };
      let resume: (() => Promise<void>) | undefined;
      let lastOffset = 0;

      // A reload or a deletion may take generations back, so leaders are compared only between those.
      let leaders = new Map<number, string>();
      const joinAndSync = async (member: ScriptedMember) => {
        const seen = leaders;
        const reply = await member.join({}, 9);
        if (codeOf(reply) === "UNKNOWN_MEMBER_ID") member.memberId = "";
        if (reply.errorCode !== 0) return;
        // A static leader changes its id when it restarts, but not the instance id that it begins with.
        const leader = reply.leader.replace(/^([ab])-.*/, "$1");
        assert.equal(leader, seen.get(reply.generationId) ?? leader);
        seen.set(reply.generationId, leader);
        if (random.below(8) > 0) await member.sync(members);
      };
      const usual = [
        () => send(joinAndSync(pick(members))),
        () => members.map((member) => send(joinAndSync(member))),
        () => members.map((member) => send(member.heartbeat())),
        () => send(pick(members).commit({ [`orders-${random.below(3)}`]: ++lastOffset })),
        () => coordinator.pass(random.below(4000)),
      ];
      const rare = [
        () => send(pick(members).leave()),
        () => members.splice(random.below(members.length), 1, fresh()),
        () => coordinator.pass(REBALANCE_MS),
        () => send(coordinator.commit({ "refunds-0": ++lastOffset })),
        () => coordinator.createTopic("orders", 3),
        () => {
          leaders = new Map();
          return pick([
            () => coordinator.lead(),
            () => send(coordinator.call(DeleteGroups, { groupsNames: [GROUP] })),
          ])();
        },
        () => {
          coordinator.refuseWith = pick(["NOT_ENOUGH_REPLICAS", undefined, undefined] as const);
        },
        async () => {
          await resume?.();
          resume = random.below(3) === 0 ? coordinator.stall() : undefined;
        },
      ];
      for (let step = 0; step < STEPS; step++) {
        await pick(random.below(4) === 0 ? rare : usual)();
        await coordinator.pass(0);
      }

      coordinator.refuseWith = undefined;
      await resume?.();
      // Long enough for every session to end, and for tombstones to be tried again.
      await coordinator.pass(20 * REBALANCE_MS);
      assert.deepEqual([failures, unanswered.size, (await coordinator.describe()).members], [[], 0, []]);
      const served = await coordinator.offsets();
      await coordinator.lead();
      assert.deepEqual(await coordinator.offsets(), served);
    });
  }
});
