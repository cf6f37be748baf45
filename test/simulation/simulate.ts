// One seed: a migration under faults, and then its end without them.
import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../src/base/errors.ts";
import { Clients } from "./clients.ts";
import { runWithFaults } from "./faults.ts";
import { Operator } from "./operator.ts";
import { World } from "./world.ts";

const PROGRESS_MS = 150_000;

/** A failure names the seed, and carries the last events. */
export async function simulate(seed: number, scenario: (world: World) => Promise<void> = migrate) {
  const world = new World(seed);
  try {
    await scenario(world);
    // Node reports a rejection that nobody handled only when the event loop turns.
    await setImmediate();
    return world;
  } catch (cause) {
    const transcript = world.transcript().slice(-Number(process.env["PONTOON_EVENTS"] ?? 60));
    const replay = `PONTOON_SEEDS=${seed} npm run simulate`;
    throw new Error(`Seed ${seed} (replay with ${replay}): ${messageOf(cause)}\n${transcript.join("\n")}`, { cause });
  }
}

async function migrate(world: World) {
  const clients = new Clients(world);
  const operator = new Operator(world);
  await runWithFaults(world, world.pick([15_000, 30_000, 50_000]));

  clients.isAdministering = false;
  await reach(world, operator, "verified", "the stores converge once the faults end");
  await reach(world, operator, world.pick(["finalized", "zookeeper"]), "the migration can finish, or be rolled back");
  const counts = new Map([...world.promises.records].map(([name, { size }]) => [name, size]));
  await world.runUntil("every partition heals, and takes writes", PROGRESS_MS, () => unhealthyPartition(world, counts));
  world.promises.checkChanges();
  world.promises.checkRecords();
}

export function reach(world: World, operator: Operator, goal: Operator["goal"], progress: string) {
  world.note("operator", `now wants the cluster ${goal}`);
  Object.assign(operator, { goal, hasReachedGoal: false });
  return world.runUntil(
    progress,
    PROGRESS_MS,
    () => !operator.hasReachedGoal && `the cluster is not ${goal}: ${JSON.stringify(operator.lastStatus)}`,
  );
}

function unhealthyPartition(world: World, earlierCounts: Map<string, number>) {
  const { store, records } = world.promises;
  for (const { topicName, index, leader, replicas, isr } of store.partitions()) {
    const name = `${topicName}-${index}`;
    if (isr.length < replicas.length) return `${name} is on ${replicas}, with the ISR ${isr}`;
    if (!world.hostOf(leader)?.leads(topicName, index)) return `${name} is not led by ${leader}`;
    if (records.has(name) && records.get(name).size === earlierCounts.get(name)) return `${name} takes no writes`;
  }
  return undefined;
}
