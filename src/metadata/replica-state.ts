import type { Uuid } from "../base/uuid.ts";
import { Directory } from "./directories.ts";
import type { Broker, Image } from "./image.ts";
import type { Partition } from "./partition-table.ts";

/** The broker runs, and the replica's directory is online. */
export function isOnline(image: Image, partition: Partition, brokerId: number): boolean {
  return isOnlineIn(image.brokers.get(brokerId), directoryOf(partition, brokerId));
}

export function directoryOf({ replicas, directories }: Partition, brokerId: number): Uuid {
  const slot = replicas.indexOf(brokerId);
  return (slot < 0 ? undefined : directories[slot]) ?? Directory.MIGRATING;
}

export function isOnlineIn(broker: Broker | undefined, directory: Uuid): boolean {
  if (!broker || broker.fenced) return false;
  if (directory === Directory.MIGRATING || directory === Directory.UNASSIGNED) return true;
  return directory !== Directory.LOST && (broker.logDirs.length === 0 || broker.logDirs.includes(directory));
}

/** Of a broker that is starting: if it were elected, other replicas would cut their logs to match its own. */
export function isReliedOn({ isr, replicas }: Partition, brokerId: number): boolean {
  return replicas.length > 1 && isr.includes(brokerId);
}
