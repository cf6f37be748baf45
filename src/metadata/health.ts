// How many partitions lack a leader or a replica. A table is counted once, so asking again costs only what changed.
import { type Clock, delay } from "../base/clock.ts";
import type { Image, Topic } from "./image.ts";
import type { PartitionTable } from "./partition-table.ts";
import { NO_LEADER } from "./records.ts";

export interface Health {
  readonly offlinePartitions: number;
  /** They have a leader, and a replica outside the ISR. */
  readonly underReplicatedPartitions: number;
}

const HEALTHY: Health = { offlinePartitions: 0, underReplicatedPartitions: 0 };
/** A walk of all topics lets other work run this often. */
const SLICE_MS = 10;

const counted = new WeakMap<PartitionTable, Health>();

export function healthOf({ partitions }: Topic): Health {
  const known = counted.get(partitions);
  if (known) return known;
  const health = { ...HEALTHY };
  for (const [, { leader, replicas, isr }] of partitions.entries()) {
    if (leader === NO_LEADER) health.offlinePartitions++;
    else if (isr.length < replicas.length) health.underReplicatedPartitions++;
  }
  counted.set(partitions, health.offlinePartitions + health.underReplicatedPartitions === 0 ? HEALTHY : health);
  return health;
}

const totals = new WeakMap<Image["topics"], Promise<Health>>();

export function clusterHealthOf({ topics }: Image, clock: Clock): Promise<Health> {
  const total = totals.get(topics) ?? addUp(topics.values(), clock);
  totals.set(topics, total);
  return total;
}

async function addUp(topics: Iterable<Topic>, clock: Clock): Promise<Health> {
  const total = { ...HEALTHY };
  let sliceEndMs = clock.nowMs() + SLICE_MS;
  for (const topic of topics) {
    const health = healthOf(topic);
    total.offlinePartitions += health.offlinePartitions;
    total.underReplicatedPartitions += health.underReplicatedPartitions;
    if (clock.nowMs() < sliceEndMs) continue;
    await delay(clock, 0);
    sliceEndMs = clock.nowMs() + SLICE_MS;
  }
  return total;
}
