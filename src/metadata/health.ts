// How many partitions lack a leader or a replica. They are counted in their pages, at a few nanoseconds each.
import { type Clock, delay } from "../base/clock.ts";
import type { Image, Topic } from "./image.ts";
import { COUNTS, cell, isrCountIn, LEADER, PAGE_ROWS, type Page, replicaCountIn, rowStart } from "./partition-page.ts";
import { NO_LEADER } from "./records.ts";

export interface Health {
  readonly offlinePartitions: number;
  /** They have a leader, and a replica outside the ISR. */
  readonly underReplicatedPartitions: number;
}

/** A walk of all topics lets other work run after this many partitions. */
const SLICE_PARTITIONS = 20_000;

export function healthOf({ partitions }: Topic): Health {
  const health = { offlinePartitions: 0, underReplicatedPartitions: 0 };
  for (let index = 0; index < partitions.size; index++) {
    const page = partitions.pageOf(index) as Page;
    const start = rowStart(cell(page, 0), index % PAGE_ROWS);
    const counts = cell(page, start + COUNTS);
    if (cell(page, start + LEADER) === NO_LEADER) health.offlinePartitions++;
    else if (isrCountIn(counts) < replicaCountIn(counts)) health.underReplicatedPartitions++;
  }
  return health;
}

const totals = new WeakMap<Image["topics"], Promise<Health>>();

export function clusterHealthOf({ topics }: Image, clock: Clock): Promise<Health> {
  const total = totals.get(topics) ?? addUp(topics.values(), clock);
  totals.set(topics, total);
  return total;
}

async function addUp(topics: Iterable<Topic>, clock: Clock): Promise<Health> {
  const total = { offlinePartitions: 0, underReplicatedPartitions: 0 };
  let counted = 0;
  for (const topic of topics) {
    const health = healthOf(topic);
    total.offlinePartitions += health.offlinePartitions;
    total.underReplicatedPartitions += health.underReplicatedPartitions;
    counted += topic.partitions.size;
    if (counted < SLICE_PARTITIONS) continue;
    await delay(clock, 0);
    counted = 0;
  }
  return total;
}
