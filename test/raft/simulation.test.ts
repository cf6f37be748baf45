import assert from "node:assert/strict";
import { messageOf } from "../../src/base/errors.ts";
import { seedRange } from "../support/simulation/simulation.ts";
import { runWithFaults } from "./simulation/faults.ts";
import { World } from "./simulation/world.ts";

const [firstSeed, lastSeed] = seedRange("1-100");

function simulate(seed: number, size: number | undefined, scenario: (world: World) => void, isGated?: boolean) {
  const world = new World(seed, size, isGated);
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
function settled(scenario: (world: World) => void, { isGated }: { isGated?: boolean } = {}) {
  for (let seed = firstSeed; seed <= Math.min(lastSeed, firstSeed + 9); seed++) {
    simulate(
      seed,
      3,
      (world) => {
        world.runUntil(
          "a quorum forms",
          10_000,
          () => world.leaders.length > 0 && world.voters.every((voter) => voter.isMember),
        );
        world.run(2000);
        scenario(world);
        world.requireProgress(30_000);
      },
      isGated,
    );
  }
}

function hasLeader({ voters }: World) {
  return voters.some(({ id, process }) => process?.driver.status().leaderId === id);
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
      world.runUntil("a successor is elected", 450, () => hasLeader(world));
      leader.start();
    });
  });

  it("does so too when the dead leader's connections are reset, and never refused", () => {
    settled((world) => {
      const leader = world.pick(world.leaders);
      for (const other of world.voterIds) world.network.reset.add(`${other}>${leader.id}`);
      leader.crash();
      world.runUntil("a successor is elected", 450, () => hasLeader(world));
      world.network.reset.clear();
      leader.start();
    });
  });

  it("keeps its leader when one follower's connections to it are reset", () => {
    settled((world) => {
      const epochs = epochsOf(world);
      const leader = world.pick(world.leaders);
      world.network.reset.add(`${world.pick(world.voters.filter((voter) => voter !== leader)).id}>${leader.id}`);
      // With no writes, its log stays good enough to win.
      world.isWriting = false;
      world.run(10_000);
      world.network.reset.clear();
      world.isWriting = true;
      assert.deepEqual(epochsOf(world), epochs);
    });
  });

  it("takes back a voter that has lost its disk under an Apache leader, but only once the others commit without it", () => {
    const scenario = (world: World) => {
      const [victim, ...others] = world.voters;
      for (const voter of world.voters) voter.crash();
      victim.wipe();
      for (const voter of others) Object.assign(voter, { runsApache: true }).start();
      world.runUntil("an Apache voter leads", 10_000, () => world.leaders.length > 0);
      const follower = others.find((voter) => !world.leaders.includes(voter));
      follower.crash();
      victim.start();
      world.run(10_000);
      assert.equal(victim.isMember, false);
      follower.start();
    };
    settled(scenario, { isGated: false });
  });
});
