import assert from "node:assert/strict";
import { FaultPlan, type Scene, SESSION_MS } from "../../../../migration/rehearsal/faults/plan.ts";
import { seededRandom } from "../../../../src/base/random.ts";

const MIXED: Scene = { cues: ["stopping", "starting"], legacy: [3], upgraded: [1], hasZooKeeper: true };

function roundsOf(seed: number, scene: Scene, count = 40) {
  const plan = new FaultPlan(seededRandom(seed));
  return Array.from({ length: count }, () => plan.deal(scene));
}

describe("the plan of faults", () => {
  it("is the same for the same seed, and differs for another", () => {
    assert.deepEqual(roundsOf(7, MIXED), roundsOf(7, MIXED));
    assert.notDeepEqual(roundsOf(7, MIXED), roundsOf(8, MIXED));
  });

  it("deals each of the 22 kinds of fault, and strikes no process twice at once", () => {
    const rounds = roundsOf(1, MIXED);
    assert.equal(new Set(rounds.flat().map(({ target, action }) => `${target} ${action}`)).size, 22);
    assert.deepEqual(new Set(rounds.map((round) => round.length)), new Set([1, 2]));
    for (const round of rounds) {
      assert.equal(new Set(round.map(({ target }) => target.replace(/.*-controller/, ""))).size, round.length);
    }
  });

  it("aims only at what is there", () => {
    const finalized: Scene = { cues: ["begin"], legacy: [], upgraded: [1, 3], hasZooKeeper: false };
    for (const { target, action, brokerId } of roundsOf(2, finalized).flat()) {
      assert.ok(target !== "zookeeper" && target !== "legacy-broker" && action !== "expire-session");
      assert.ok(target === "upgraded-broker" ? finalized.upgraded.includes(brokerId) : brokerId === undefined);
    }
  });

  it("cuts a session off for longer than it lives", () => {
    const expiries = roundsOf(3, MIXED)
      .flat()
      .filter(({ action }) => action === "expire-session");
    assert.ok(expiries.length > 0 && expiries.every(({ forMs }) => forMs > SESSION_MS));
  });
});
