import type { Random } from "../base/random.ts";
import type { Broker, Image } from "../metadata/image.ts";
import { KafkaError } from "../protocol/error-codes.ts";

export type Assignment = readonly (readonly number[])[];

/**
 * Chooses replicas for new partitions. Leaders go round the active brokers, and a partition's replicas share a rack only
 * when it has used every rack. Brokers that are down are a last resort, so that topics can be made during a restart.
 */
export function placeReplicas(image: Image, partitions: number, replicationFactor: number, random: Random): Assignment {
  const known = [...image.brokers.values()].filter((broker) => broker.endpoints.length > 0);
  const active = alternateRacks(known.filter((broker) => !broker.fenced && !broker.shuttingDown));
  const resting = alternateRacks(known.filter((broker) => broker.fenced || broker.shuttingDown));
  if (active.length === 0) throw new KafkaError("INVALID_REPLICATION_FACTOR", "No broker is running.");
  if (replicationFactor > known.length) {
    const message = `The replication factor is ${replicationFactor}, but only ${known.length} broker(s) are registered.`;
    throw new KafkaError("INVALID_REPLICATION_FACTOR", message);
  }

  const firstLeader = random.below(active.length);
  const firstShift = random.below(active.length);
  return Array.from({ length: partitions }, (_, index) => {
    const [leader, ...others] = rotate(active, firstLeader + index) as [Broker, ...Broker[]];
    // Followers shift with each lap, so that a failed broker's leaderships spread over all the others.
    const followers = rotate(others, firstShift + Math.floor(index / active.length));
    const chosen = [leader];
    fillAcrossRacks(chosen, followers, replicationFactor);
    fillAcrossRacks(chosen, rotate(resting, index), replicationFactor);
    return chosen.map((broker) => broker.id);
  });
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
