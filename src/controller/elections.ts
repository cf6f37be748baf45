// Who leads each partition. Every change here names the leader, and so raises the leader epoch: a legacy broker
// ignores any change that does not.
import type { Uuid } from "../base/uuid.ts";
import type { PartitionChange } from "../metadata/build-records.ts";
import { Directory, directoryId } from "../metadata/directories.ts";
import { ALL_BROKERS, type Broker, type Image, type Topic } from "../metadata/image.ts";
import type { ReplicaTest } from "../metadata/partition-page.ts";
import { hasStarted, type Partition, targetReplicas } from "../metadata/partition-table.ts";
import { NO_LEADER } from "../metadata/records.ts";
import { directoryOf, isOnline, isOnlineIn } from "../metadata/replica-state.ts";
import type { ControllerConfig } from "./config.ts";
import type { Slices } from "./decision.ts";
import { type Seek, sweep } from "./sweep.ts";

export const UNCLEAN_ELECTION_KEY = "unclean.leader.election.enable";

/** The replica may lead, or join the ISR. */
export function isEligible(image: Image, partition: Partition, brokerId: number): boolean {
  return isEligibleIn(image.brokers.get(brokerId), directoryOf(partition, brokerId));
}

function isEligibleIn(broker: Broker | undefined, directory: Uuid): boolean {
  return isOnlineIn(broker, directory) && !broker?.shuttingDown;
}

/** It starts at once on its eligible replicas. With none, it waits unstarted, and no ISR is invented. */
export function newPartition(image: Image, replicas: readonly number[]): Partition {
  const waiting = unstartedPartition(image, replicas);
  const isr = replicas.filter((id) => isEligible(image, waiting, id));
  const { directories } = waiting;
  if (isr[0] === undefined) return waiting;
  return { replicas, directories, isr, leader: isr[0], leaderEpoch: 0, partitionEpoch: 0, recovering: false };
}

export function unstartedPartition(image: Image, replicas: readonly number[]): Partition {
  const directories = replicas.map((id) => defaultDirectory(image.brokers.get(id)));
  return { replicas, directories, isr: [], leader: NO_LEADER, leaderEpoch: -1, partitionEpoch: -1, recovering: false };
}

function defaultDirectory(broker: Broker | undefined): string {
  const logDirs = broker?.logDirs ?? [];
  return logDirs.length > 1 ? Directory.UNASSIGNED : (logDirs[0] ?? Directory.MIGRATING);
}

/** The change that gives a partition these replicas, and no reassignment. Those that stay keep their directories. */
export function withReplicas(
  image: Image,
  partition: Partition,
  replicas: readonly number[],
): Pick<Partition, "replicas" | "directories" | "reassignment"> {
  const directories = replicas.map(
    (id) => partition.directories[partition.replicas.indexOf(id)] ?? defaultDirectory(image.brokers.get(id)),
  );
  return { replicas, directories, reassignment: undefined };
}

/** The change that ends a reassignment, once every target, old or new, is running and in sync. */
export function finishReassignment(image: Image, partition: Partition): PartitionChange | undefined {
  if (!partition.reassignment) return undefined;
  const target = targetReplicas(partition);
  if (!target.every((id) => partition.isr.includes(id) && isEligible(image, partition, id))) return undefined;
  const leader = target.includes(partition.leader) ? partition.leader : target[0];
  return { ...withReplicas(image, partition, target), isr: partition.isr.filter((id) => target.includes(id)), leader };
}

/** The change that brings a partition into line with its brokers' states, if it needs one. */
export function repair(image: Image, partition: Partition, uncleanAllowed: boolean): PartitionChange | undefined {
  const election = elect(image, partition, uncleanAllowed);
  return (partition.reassignment && finishReassignment(image, { ...partition, ...election })) ?? election;
}

function elect(image: Image, partition: Partition, uncleanAllowed: boolean): PartitionChange | undefined {
  const { replicas, leader } = partition;
  const eligible = (id: number): boolean => isEligible(image, partition, id);
  const isr = (hasStarted(partition) ? partition.isr : replicas).filter(eligible);
  const changeTo = (change: Required<Pick<Partition, "leader" | "isr">>): PartitionChange | undefined =>
    change.leader === leader && change.isr.length === partition.isr.length ? undefined : change;

  const clean = isr.includes(leader) ? leader : replicas.find((id) => isr.includes(id));
  if (clean !== undefined) return changeTo({ leader: clean, isr });
  // A broker that is shutting down keeps, until it stops, the partitions that nobody can take from it.
  if (leader !== NO_LEADER && isOnline(image, partition, leader)) return changeTo({ leader, isr: [leader] });
  const unclean = uncleanAllowed ? replicas.find(eligible) : undefined;
  if (unclean !== undefined) return { leader: unclean, isr: [unclean] };
  // The last leader stays in the ISR: it is the one replica known to hold everything.
  return leader === NO_LEADER ? undefined : { leader: NO_LEADER, isr: [leader] };
}

/** Moves leadership to the first replica, if that is in sync and does not lead already. */
export function preferLeader(image: Image, partition: Partition): PartitionChange | undefined {
  const [preferred = NO_LEADER] = partition.replicas;
  const possible = partition.isr.includes(preferred) && isEligible(image, partition, preferred);
  return possible && partition.leader !== preferred ? { leader: preferred } : undefined;
}

/** It depends on the image alone, so a new leader finishes an interrupted one by running it again. */
export function repairAll(start: Image, config: ControllerConfig): Slices<Image> {
  return sweep(
    start,
    (image, topic, partition) => repair(image, partition, allowsUncleanElection(image, topic, config)),
    unsettledIn,
  );
}

/** A partition needs no repair if it is not moving, and is led from an ISR whose members are all eligible. */
function unsettledIn({ brokers }: Image): Seek {
  const lastGoodDirectory = new Map<number, number>();
  const mayServe: ReplicaTest = (brokerId, directoryNumber) => {
    if (lastGoodDirectory.get(brokerId) === directoryNumber) return true;
    if (!isEligibleIn(brokers.get(brokerId), directoryId(directoryNumber))) return false;
    lastGoodDirectory.set(brokerId, directoryNumber);
    return true;
  };
  return (table, from, end) => table.firstUnsettled(from, end, mayServe);
}

export function allowsUncleanElection(image: Image, topic: Topic, config: ControllerConfig): boolean {
  const setting =
    topic.config.get(UNCLEAN_ELECTION_KEY) ?? image.brokerConfigs.get(ALL_BROKERS)?.get(UNCLEAN_ELECTION_KEY);
  return setting === undefined ? config.uncleanElection : /^\s*true\s*$/i.test(setting);
}

/** A legacy leader would miss a change that keeps the leader epoch, and then have every ISR change refused. */
export function moveDirectory(image: Image, partition: Partition, slot: number, directory: Uuid): PartitionChange {
  const { leader, directories } = partition;
  return { directories: directories.with(slot, directory), ...(image.brokers.get(leader)?.vouched && { leader }) };
}

/** Gives each partition that has a replica on these brokers a later leader epoch than it had `before`. */
export function outdateReplicas(start: Image, before: Image, brokerIds: readonly number[]): Slices<Image> {
  const seek: Seek = (table, from, end) => table.firstHolding(from, end, (id) => brokerIds.includes(id));
  return sweep(
    start,
    (_image, { name }, { leader, leaderEpoch }, index) => {
      const isSame = before.topics.get(name)?.partitions.get(index)?.leaderEpoch === leaderEpoch;
      return isSame && leader !== NO_LEADER ? { leader } : undefined;
    },
    () => seek,
  );
}

export function preferAllLeaders(start: Image): Slices<Image> {
  const seek: Seek = (table, from, end) => table.firstDisplaced(from, end);
  return sweep(
    start,
    (image, _topic, partition) => preferLeader(image, partition),
    () => seek,
  );
}
