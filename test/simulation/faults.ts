import { isMember } from "../support/simulation/voter-files.ts";
import type { ControllerHost } from "./controller-host.ts";
import type { World } from "./world.ts";
import { ZOOKEEPER_HOST } from "./zookeeper.ts";

const AFTER_FINALIZE_MS = 5000;

/** A blink, a while, or long enough for sessions and leases to run out. */
function aWhile(world: World) {
  return world.random.below(world.pick([200, 4000, 12_000]));
}

function anyController(world: World): ControllerHost {
  return (world.random.below(3) && world.leader) || world.pick(world.controllers);
}

function anyHost(world: World) {
  return world.random.below(2) ? anyController(world) : world.pick(world.brokers);
}

function allNames({ controllers, brokers }: World) {
  return [ZOOKEEPER_HOST, ...[...controllers, ...brokers].map(({ name }) => name)];
}

function cutLinks(world: World, links: string[], forMs = aWhile(world)) {
  world.note("network", `cuts ${links.join(" ")}`);
  for (const link of links) world.network.cut.add(link);
  world.timeline.after(forMs, () => {
    for (const link of links) world.network.cut.delete(link);
  });
}

function separate(world: World, side: string[], rest = allNames(world).filter((name) => !side.includes(name))) {
  cutLinks(
    world,
    side.flatMap((a) => rest.flatMap((b) => [`${a}>${b}`, `${b}>${a}`])),
  );
}

function on<T extends { name: string }>(choose: (world: World) => T, act: (host: T, world: World) => unknown) {
  return (world: World) => {
    const host = choose(world);
    world.note(host.name, "is the victim");
    act(host, world);
  };
}

/** The leader's next write to ZooKeeper hangs on the wire, and the leader dies, so that it lands under a successor. */
export function strandNextWrite(world: World, forMs = aWhile(world)) {
  world.zookeeper.onNextWrite = ({ host: name }) => {
    cutLinks(world, [`${name}>${ZOOKEEPER_HOST}`], forMs);
    world.timeline.after(0, () => world.controllers.find((host) => host.name === name)?.kill());
  };
}

// Brokers acknowledge from the page cache, as Kafka's do, so only controllers lose power or disks.
const FAULTS: Record<string, (world: World) => void> = {
  kill: on(anyHost, (host, world) => host.kill(aWhile(world))),
  stop: on(anyHost, (host, world) => host.stop(aWhile(world))),
  pause: on(anyHost, (host, world) => host.process?.pause(aWhile(world))),
  "power cut": on(anyController, (host, world) => host.cutPower(aWhile(world))),
  "power cut in a write": on(
    anyController,
    (host, world) => host.process && host.disk.stopAfter(world.random.below(25)),
  ),
  "power cut to the quorum"(world) {
    const downMs = aWhile(world);
    for (const host of world.controllers) host.cutPower(downMs + world.random.below(500));
  },
  // One disk at a time: past that, no protocol can keep what was committed.
  wipe: on(anyController, (host, world) => {
    const others = world.controllers.filter((other) => other !== host);
    if (others.length > 1 && others.every(({ disk }) => isMember(disk))) host.wipe(aWhile(world));
  }),
  "hand over": ({ leader }) => leader?.process.run(() => leader.node.quorum.handOver()),
  isolate: (world) => separate(world, [anyHost(world).name]),
  split: (world) => separate(world, world.pickSome(allNames(world), 2 + world.random.below(2))),
  "cut one way": (world) => cutLinks(world, [`${anyHost(world).name}>${world.pick(allNames(world))}`]),
  "cut from ZooKeeper": (world) => separate(world, [anyHost(world).name], [ZOOKEEPER_HOST]),
  "a write is stranded": strandNextWrite,
  "a later write is stranded"(world) {
    world.zookeeper.onNextWrite = () => strandNextWrite(world);
  },
  "a write's reply is lost"(world) {
    world.zookeeper.onNextWrite = ({ host }) => cutLinks(world, [`${ZOOKEEPER_HOST}>${host}`]);
  },
  "ZooKeeper is away": (world) => separate(world, [ZOOKEEPER_HOST]),
  "ZooKeeper restarts": ({ zookeeper }) => zookeeper.restart(),
  "a session expires"(world) {
    const session = world.pick([...world.zookeeper.sessions.keys()]);
    if (session) world.zookeeper.expire(session);
  },
};

/** Each seed has its own mix and pace of faults, since a few kinds at a high rate reach further than all at once. */
export async function runWithFaults(world: World, forMs: number) {
  const { random, network, timeline } = world;
  const names = Object.keys(FAULTS).filter(() => random.below(2));
  network.rates = { drop: world.pick([0, 0, 2, 10]), longDelay: world.pick([0, 0, 2, 10]) };
  let endMs = timeline.nowMs + forMs;
  const strike = () => {
    if (timeline.nowMs >= endMs || names.length === 0) return false;
    const name = world.pick(names);
    world.note("all", `FAULT: ${name}`);
    return FAULTS[name](world);
  };
  world.repeat(world.pick([1500, 3000, 8000, 20_000]), strike);
  // Most stages last for milliseconds, so a fault at a random time would seldom fall in one.
  world.onStageChange = () => random.below(3) === 0 && timeline.after(random.below(world.pick([5, 50, 200])), strike);
  while (timeline.nowMs < endMs) {
    await world.run(1000);
    if (world.invariants.isFinalized) endMs = Math.min(endMs, timeline.nowMs + AFTER_FINALIZE_MS);
  }

  world.note("all", "the faults end");
  network.rates = { drop: 0, longDelay: 0 };
  network.cut.clear();
  world.zookeeper.onNextWrite = undefined;
}
