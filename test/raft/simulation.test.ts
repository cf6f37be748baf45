import assert from "node:assert/strict";
import { messageOf } from "../../src/base/errors.ts";
import { seedRange } from "../support/simulation/simulation.ts";
import { runWithFaults } from "./simulation/faults.ts";
import { World } from "./simulation/world.ts";

const [firstSeed, lastSeed] = seedRange("1-100");

function simulate(seed: number, size: number | undefined, scenario: (world: World) => void) {
  const world = new World(seed, size);
  try {
    scenario(world);
    return world;
  } catch (cause) {
    const transcript = world.transcript().slice(-60).join("\n");
    throw new Error(`Seed ${seed} (replay with PONTOON_SEEDS=${seed}): ${messageOf(cause)}\n${transcript}`, { cause });
  }
}

function survive(world: World) {
  runWithFaults(world, 25_000);
  world.requireProgress(30_000);
}

/** Three voters that all count, under one leader. */
function settled(scenario: (world: World) => void) {
  for (let seed = firstSeed; seed <= Math.min(lastSeed, firstSeed + 9); seed++) {
    simulate(seed, 3, (world) => {
      world.runUntil(
        "a quorum forms",
        10_000,
        () => world.leaders.length > 0 && world.voters.every((voter) => voter.isMember),
      );
      world.run(2000);
      scenario(world);
      world.requireProgress(30_000);
    });
  }
}

function epochsOf(world: World) {
  return world.voters.map(({ process }) => process?.driver.status().epoch);
}

describe("the quorum, simulated", function () {
  this.timeout(0);

  it("keeps every invariant under faults, and makes progress once they end", () => {
    for (let seed = firstSeed; seed <= lastSeed; seed++) simulate(seed, undefined, survive);
  });

  it("replays a seed exactly", () => {
    const [first, second] = [simulate(3, 3, survive), simulate(3, 3, survive)];
    assert.ok(first.history.leaderCount > 1 && first.history.values.length > 0);
    assert.deepEqual(first.transcript(), second.transcript());
  });

  it("holds no election after the whole machine has been paused", () => {
    settled((world) => {
      const epochs = epochsOf(world);
      for (const voter of world.voters) voter.pause(20_000 + world.random.below(1000));
      world.run(30_000);
      assert.deepEqual(epochsOf(world), epochs);
    });
  });

  it("keeps its leader when a follower is cut off, and when it returns", () => {
    settled((world) => {
      const epochs = epochsOf(world);
      const { id } = world.pick(world.voters.filter((voter) => !world.leaders.includes(voter)));
      for (const other of world.voterIds) world.network.cut.add(`${id}>${other}`).add(`${other}>${id}`);
      world.run(15_000);
      world.network.cut.clear();
      world.run(5000);
      assert.deepEqual(epochsOf(world), epochs);
    });
  });

  it("ends the leadership of a voter that is cut off, and elects another", () => {
    settled((world) => {
      const leader = world.pick(world.leaders);
      for (const other of world.voterIds) world.network.cut.add(`${leader.id}>${other}`).add(`${other}>${leader.id}`);
      world.runUntil(
        "another voter leads alone",
        6000,
        () => world.leaders.length === 1 && world.leaders[0] !== leader,
      );
      world.network.cut.clear();
    });
  });

  it("elects a successor to a killed leader well within the fetch timeout", () => {
    settled((world) => {
      const leader = world.pick(world.leaders);
      leader.crash();
      const hasSuccessor = () => world.voters.some(({ id, process }) => process?.driver.status().leaderId === id);
      world.runUntil("a successor is elected", 600, hasSuccessor);
      leader.start();
    });
  });
});
