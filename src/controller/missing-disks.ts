// A broker that comes back without one of its disks must not lead on the strength of what that disk held: the intact
// replicas would erase their copies to match. Such a replica is marked as lost until the broker says that it has it.
import type { Uuid } from "../base/uuid.ts";
import { Directory, directoryNumber } from "../metadata/directories.ts";
import type { Broker, Image } from "../metadata/image.ts";
import type { ReplicaTest } from "../metadata/partition-page.ts";
import type { Partition } from "../metadata/partition-table.ts";
import { isReliedOn } from "../metadata/replica-state.ts";
import type { Slices } from "./decision.ts";
import { moveDirectory } from "./elections.ts";
import { type Seek, sweep } from "./sweep.ts";

/** Stands for the directories of a predecessor that did not name them. It never comes back. */
const UNNAMED = Directory.MIGRATING;

export type DiskChanges = Pick<Broker, "missingDirs" | "newDirs">;
export const NO_DISK_CHANGES: DiskChanges = { missingDirs: [], newDirs: [] };

/** Before a Pontoon broker registers, with its predecessor fenced. `changes` is for the new registration. */
export function* reviewDisks(
  start: Image,
  brokerId: number,
  presentDirs: readonly Uuid[],
): Slices<{ readonly image: Image; readonly changes: DiskChanges }> {
  const previous = start.brokers.get(brokerId);
  const isAbsent = (id: Uuid): boolean => !presentDirs.includes(id);
  const { missingDirs: awaited, newDirs: stillNew } =
    previous && awaitsDisk(start, previous) ? previous : NO_DISK_CHANGES;
  const areBack = awaited.length > 0 && !awaited.some(isAbsent);
  // Apache's brokers make a folder for every replica, so whatever such a predecessor had will be found.
  const known = previous?.kind === "pontoon" ? previous.startDirs : [UNNAMED];
  const missingDirs = [...new Set([...awaited, ...known])].filter(isAbsent);
  const isNew = (id: Uuid): boolean => stillNew.includes(id) || !(known.includes(id) || known.includes(UNNAMED));
  let isAnyLost = false;
  const image = yield* markReplicas(
    start,
    brokerId,
    (partition, wasLost) => {
      const isLost = missingDirs.length > 0 && isReliedOn(partition, brokerId) && !(wasLost && areBack);
      isAnyLost ||= isLost;
      return isLost;
    },
    missingDirs.length === 0,
  );
  return { image, changes: isAnyLost ? { missingDirs, newDirs: presentDirs.filter(isNew) } : NO_DISK_CHANGES };
}

/** Before one of Apache's brokers takes an id whose replicas may be marked, since it would never take a mark back. */
export function forgetLostReplicas(start: Image, brokerId: number): Slices<Image> {
  return markReplicas(start, brokerId, () => false, true);
}

function awaitsDisk({ topics }: Image, { id, missingDirs }: Broker): boolean {
  if (missingDirs.length === 0) return false;
  const seek = seekReplicas(id, true);
  for (const { partitions } of topics.values()) {
    const { size } = partitions;
    for (let index = seek(partitions, 0, size); index < size; index = seek(partitions, index + 1, size)) {
      if (isReliedOn(partitions.get(index) as Partition, id)) return true;
    }
  }
  return false;
}

function isMarked({ replicas, directories }: Partition, brokerId: number): boolean {
  return directories[replicas.indexOf(brokerId)] === Directory.LOST;
}

function seekReplicas(brokerId: number, onlyMarked: boolean): Seek {
  const lost = directoryNumber(Directory.LOST);
  const isWanted: ReplicaTest = (id, directory) => id === brokerId && (!onlyMarked || directory === lost);
  return (table, from, end) => table.firstHolding(from, end, isWanted);
}

function markReplicas(
  start: Image,
  brokerId: number,
  isLost: (partition: Partition, wasLost: boolean) => boolean,
  onlyUnmarks: boolean,
): Slices<Image> {
  const seek = seekReplicas(brokerId, onlyUnmarks);
  return sweep(
    start,
    (image, _topic, partition) => {
      const wasLost = isMarked(partition, brokerId);
      if (isLost(partition, wasLost) === wasLost) return undefined;
      const slot = partition.replicas.indexOf(brokerId);
      return moveDirectory(image, partition, slot, wasLost ? Directory.MIGRATING : Directory.LOST);
    },
    () => seek,
  );
}
