import type { Random } from "../base/random.ts";
import type { Broker, Image } from "../metadata/image.ts";
import { KafkaError } from "../protocol/error-codes.ts";

export type Assignment = readonly (readonly number[])[];

/** A layout forgets its choices when it has this many. */
const MAX_KEPT_CHOICES = 10_000;

/** All that placement takes from the brokers, and the replicas chosen from them so far. */
interface Layout {
  readonly active: readonly Broker[];
  readonly resting: readonly Broker[];
  readonly choices: Map<number, readonly number[]>;
}

const layouts = new WeakMap<Image["brokers"], Layout>();

/**
 * Chooses replicas for new partitions. Leaders go round the active brokers, and a partition's replicas share a rack only
 * when it has used every rack. Brokers that are down are a last resort, so that topics can be made during a restart.
 */
export function placeReplicas(image: Image, partitions: number, replicationFactor: number, random: Random): Assignment {
  const layout = layoutOf(image.brokers);
  const { active, resting } = layout;
  const known = active.length + resting.length;
  if (active.length === 0) throw new KafkaError("INVALID_REPLICATION_FACTOR", "No broker is running.");
  if (replicationFactor > known) {
    const message = `The replication factor is ${replicationFactor}, but only ${known} broker(s) are registered.`;
    throw new KafkaError("INVALID_REPLICATION_FACTOR", message);
  }

  const firstLeader = random.below(active.length);
  const firstShift = random.below(active.length);
  const assignment: (readonly number[])[] = [];
  for (let index = 0; index < partitions; index++) {
    // Followers shift with each lap, so that a failed broker's leaderships spread over all the others.
    const shift = (firstShift + Math.floor(index / active.length)) % Math.max(1, active.length - 1);
    const restingShift = replicationFactor > active.length ? index % resting.length : 0;
    assignment.push(choose(layout, replicationFactor, (firstLeader + index) % active.length, shift, restingShift));
  }
  return assignment;
}

/** Replaces the ids that no broker has, from the least used racks. The result is shorter if there are too few brokers. */
export function topUpReplicas(image: Image, replicas: readonly number[], random: Random): number[] {
  const { active, resting } = layoutOf(image.brokers);
  const chosen = replicas.flatMap((id) => image.brokers.get(id) ?? []);
  for (const brokers of [active, resting]) {
    const spare = brokers.filter(({ id }) => !replicas.includes(id));
    if (spare.length > 0) fillAcrossRacks(chosen, rotate(spare, random.below(spare.length)), replicas.length);
  }
  return chosen.map(({ id }) => id);
}

function layoutOf(brokers: Image["brokers"]): Layout {
  const kept = layouts.get(brokers);
  if (kept) return kept;
  const known = [...brokers.values()].filter((broker) => broker.endpoints.length > 0);
  const layout = {
    active: alternateRacks(known.filter((broker) => !broker.fenced && !broker.shuttingDown)),
    resting: alternateRacks(known.filter((broker) => broker.fenced || broker.shuttingDown)),
    choices: new Map(),
  };
  layouts.set(brokers, layout);
  return layout;
}

function choose(
  layout: Layout,
  wanted: number,
  leaderPlace: number,
  shift: number,
  restingShift: number,
): readonly number[] {
  const { active, resting, choices } = layout;
  const base = active.length + resting.length;
  const key = ((wanted * base + leaderPlace) * base + shift) * base + restingShift;
  const kept = choices.get(key);
  if (kept) return kept;
  const [leader, ...others] = rotate(active, leaderPlace) as [Broker, ...Broker[]];
  const chosen = [leader];
  fillAcrossRacks(chosen, rotate(others, shift), wanted);
  fillAcrossRacks(chosen, rotate(resting, restingShift), wanted);
  const replicas = chosen.map((broker) => broker.id);
  if (choices.size >= MAX_KEPT_CHOICES) choices.clear();
  choices.set(key, replicas);
  return replicas;
}

/** Moves candidates to `chosen`, each time the first from a rack that has the fewest so far. */
function fillAcrossRacks(chosen: Broker[], candidates: Broker[], wanted: number): void {
  while (chosen.length < wanted && candidates.length > 0) {
    const uses = candidates.map(({ rack }) => chosen.filter((broker) => broker.rack === rack).length);
    chosen.push(...candidates.splice(uses.indexOf(Math.min(...uses)), 1));
  }
}

/** The first broker of each rack, then the second of each, and so on. */
function alternateRacks(brokers: readonly Broker[]): Broker[] {
  const seen = new Map<string | null, number>();
  return brokers
    .toSorted((a, b) => a.id - b.id)
    .map((broker) => {
      const turn = seen.get(broker.rack) ?? 0;
      seen.set(broker.rack, turn + 1);
      return { broker, turn, rack: [...seen.keys()].indexOf(broker.rack) };
    })
    .sort((a, b) => a.turn - b.turn || a.rack - b.rack)
    .map(({ broker }) => broker);
}

function rotate<T>(items: readonly T[], by: number): T[] {
  const start = items.length === 0 ? 0 : by % items.length;
  return [...items.slice(start), ...items.slice(0, start)];
}
