// Adds partitions to Apache's brokers until one of them fails, or the probe reaches a bound of its own.
import { readdirSync, readFileSync, statfsSync } from "node:fs";
import type { Child } from "../../migration/rehearsal/child.ts";
import { messageOf } from "../../src/base/errors.ts";
import { residentBytesOf } from "../products.ts";
import type { FilledCluster } from "./filled-cluster.ts";

const STEP_PARTITIONS = 1_000;
const MAX_DISK_BYTES = 4e9;
/** Of the three brokers together. Each has a heap of 1 GiB. */
const MAX_RESIDENT_BYTES = 6e9;
const FAULT = /Too many open files|Map failed|OutOfMemoryError[^\n]*|No space left on device/;

export interface Bounds {
  readonly maxPartitions: number;
  readonly maxMs: number;
  /** On the disk that the brokers write to. */
  readonly directory: string;
}

export interface Usage {
  readonly openFiles: number;
  readonly memoryMaps: number;
  readonly residentBytes: number;
}

export interface Limit {
  readonly reason: string;
  /** Of the first broker, at the last size that all of them held. */
  readonly usage: Usage;
  readonly maxOpenFiles: number;
  readonly maxMemoryMaps: number;
}

export async function findLimit(cluster: FilledCluster, bounds: Bounds, onStep: () => void): Promise<Limit> {
  const { maxPartitions, maxMs, directory } = bounds;
  const deadlineMs = performance.now() + maxMs;
  const minFreeBytes = Math.max(freeBytes(directory) - MAX_DISK_BYTES, MAX_DISK_BYTES);
  const first = cluster.broker(1);
  const maxOpenFiles = Number(/Max open files\s+(\d+)/.exec(readFileSync(`/proc/${first.pid}/limits`, "utf8"))?.[1]);
  const maxMemoryMaps = Number(readFileSync("/proc/sys/vm/max_map_count", "utf8"));
  let usage = usageOf(first);
  const limit = (reason: string): Limit => ({ reason, usage, maxOpenFiles, maxMemoryMaps });
  const outOfTime = `the probe's ${maxMs / 1000} s ran out`;
  while (cluster.partitionCount < maxPartitions) {
    const leftMs = Math.ceil(deadlineMs - performance.now());
    if (leftMs <= 0) return limit(outOfTime);
    if (freeBytes(directory) < minFreeBytes) return limit("the probe's share of the disk ran out");
    try {
      const residentBytes = cluster.brokers.reduce((sum, broker) => sum + residentBytesOf(broker), 0);
      if (residentBytes > MAX_RESIDENT_BYTES) return limit("the probe's share of memory ran out");
      await cluster.grow(STEP_PARTITIONS, leftMs);
      usage = usageOf(first);
    } catch (error) {
      const fault = cluster.brokers.map((broker) => FAULT.exec(broker.log())?.[0]).find((one) => one !== undefined);
      if (fault) return limit(`a broker failed with "${fault}"`);
      return limit(performance.now() >= deadlineMs ? outOfTime : `the next step failed: ${messageOf(error)}`);
    }
    onStep();
  }
  return limit("the probe goes no further");
}

function usageOf(broker: Child): Usage {
  return {
    openFiles: readdirSync(`/proc/${broker.pid}/fd`).length,
    memoryMaps: readFileSync(`/proc/${broker.pid}/maps`, "latin1").split("\n").length - 1,
    residentBytes: residentBytesOf(broker),
  };
}

function freeBytes(directory: string): number {
  const { bavail, bsize } = statfsSync(directory);
  return bavail * bsize;
}
