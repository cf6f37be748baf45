import type { SimulatedVoter } from "./voter.ts";
import type { World } from "./world.ts";

type Fault = (world: World, victim: SimulatedVoter) => void;

function restartLater({ timeline, random }: World, victim: SimulatedVoter) {
  timeline.after(random.below(random.below(2) ? 100 : 5000), () => victim.start());
}

function cutLinks({ network, timeline, random }: World, links: string[], broken = network.cut) {
  for (const link of links) broken.add(link);
  timeline.after(random.below(6000), () => {
    for (const link of links) broken.delete(link);
  });
}

const FAULTS: Record<string, Fault> = {
  crash(world, victim) {
    victim.crash();
    restartLater(world, victim);
  },
  "crash in a write": (world, victim) => victim.crashAfter(world.random.below(25)),
  "crash all"(world) {
    for (const voter of world.voters) {
      voter.crash();
      restartLater(world, voter);
    }
  },
  stop(world, victim) {
    victim.stop();
    restartLater(world, victim);
  },
  // As `migrate controller` allows it: in a quorum that has formed and holds nothing back, for a voter that counts.
  swap(world, victim) {
    if (world.isGated || world.history.committedOffset === 0n || !victim.isMember) return;
    victim.runsApache = !victim.runsApache;
    victim.stop();
    restartLater(world, victim);
  },
  "hand over": (_, victim) => victim.act(({ driver }) => driver.handOver()),
  pause: (world, victim) => victim.pause(world.random.below(5000)),
  // One disk at a time, and only where the rest are a majority: past that, no protocol can keep what was committed.
  wipe(world, victim) {
    if (world.voters.length < 3 || !world.voters.every((voter) => voter === victim || voter.isMember)) return;
    // Apache's own controller would count at once.
    victim.runsApache = false;
    victim.wipe();
    restartLater(world, victim);
  },
  isolate: (world, { id }) =>
    cutLinks(
      world,
      world.voterIds.flatMap((other) => [`${id}>${other}`, `${other}>${id}`]),
    ),
  "cut one way": (world, { id }) => cutLinks(world, [`${id}>${world.pick(world.voterIds)}`]),
  "reset one way": (world, { id }) => cutLinks(world, [`${id}>${world.pick(world.voterIds)}`], world.network.reset),
  split(world) {
    const side = world.voterIds.filter(() => world.random.below(2));
    const rest = world.voterIds.filter((id) => !side.includes(id));
    cutLinks(
      world,
      side.flatMap((a) => rest.flatMap((b) => [`${a}>${b}`, `${b}>${a}`])),
    );
  },
};

/** Each seed has its own mix and pace of faults, since a few kinds at a high rate reach further than all at once. */
export function runWithFaults(world: World, forMs: number) {
  const { random, network, timeline } = world;
  const names = Object.keys(FAULTS).filter(() => random.below(2));
  const rate = () => world.pick([0, 0, 5, 40]);
  network.rates = { drop: rate(), duplicate: rate(), longDelay: rate() };
  const endMs = timeline.nowMs + forMs;
  world.repeat(world.pick([500, 1500, 4000]), () => {
    if (timeline.nowMs >= endMs || names.length === 0) return false;
    const name = world.pick(names);
    const victim = world.pick(world.leaders.length > 0 && random.below(2) ? world.leaders : world.voters);
    world.note(victim.id, `FAULT: ${name}`);
    return FAULTS[name]?.(world, victim);
  });
  world.run(forMs);

  world.note("all", "the faults end");
  network.rates = { drop: 0, duplicate: 0, longDelay: 0 };
  network.cut.clear();
  network.reset.clear();
  world.repeat(1000, () => {
    for (const voter of world.voters) voter.start();
  });
}
