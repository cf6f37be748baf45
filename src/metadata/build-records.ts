// Records in the terms of the image.
import type { Uuid } from "../base/uuid.ts";
import { lostSlotsOf } from "./directories.ts";
import type { Broker, Config, ConfigResource } from "./image.ts";
import { METADATA_VERSION } from "./metadata-version.ts";
import type { Partition } from "./partition-table.ts";
import { LEADER_UNCHANGED, type RecordOf } from "./records.ts";

const NONE: readonly number[] = [];

export function registerBrokerRecord(broker: Broker): RecordOf<"RegisterBroker"> {
  const { firstEpoch, incarnationId, features, rack, logDirs, fenced, vouched, lockId } = broker;
  return {
    type: "RegisterBroker",
    brokerId: broker.id,
    brokerEpoch: broker.epoch,
    endPoints: broker.endpoints,
    inControlledShutdown: broker.shuttingDown,
    isMigratingZkBroker: false,
    firstEpoch,
    incarnationId,
    features,
    rack,
    logDirs,
    fenced,
    vouched,
    isPontoon: broker.kind === "pontoon",
    lockId,
    startDirs: broker.startDirs,
    missingDirs: broker.missingDirs,
    newDirs: broker.newDirs,
  };
}

export function brokerChangeRecord(
  broker: Broker,
  change: { readonly fenced?: boolean; readonly shuttingDown?: true; readonly logDirs?: readonly Uuid[] },
): RecordOf<"BrokerRegistrationChange"> {
  return {
    type: "BrokerRegistrationChange",
    brokerId: broker.id,
    brokerEpoch: broker.epoch,
    fenced: change.fenced === undefined ? 0 : change.fenced ? 1 : -1,
    inControlledShutdown: change.shuttingDown ? 1 : 0,
    logDirs: change.logDirs ?? [],
  };
}

export function partitionRecord(topicId: Uuid, partitionId: number, partition: Partition): RecordOf<"Partition"> {
  const { replicas, directories, isr, leader, leaderEpoch, partitionEpoch } = partition;
  return {
    type: "Partition",
    partitionId,
    topicId,
    replicas,
    directories,
    lostSlots: lostSlotsOf(directories),
    isr,
    leader,
    leaderEpoch,
    partitionEpoch,
    removingReplicas: partition.reassignment?.removing ?? NONE,
    addingReplicas: partition.reassignment?.adding ?? NONE,
    leaderRecoveryState: Number(partition.recovering),
  };
}

/**
 * Naming the leader raises the leader epoch, even if it is the same leader. Naming the replicas also sets the
 * reassignment, to none unless one is given, and needs their directories.
 */
export type PartitionChange = Partial<Omit<Partition, "leaderEpoch" | "partitionEpoch">>;

export function partitionChangeRecord(
  topicId: Uuid,
  partitionId: number,
  change: PartitionChange,
): RecordOf<"PartitionChange"> {
  return {
    type: "PartitionChange",
    partitionId,
    topicId,
    isr: change.isr ?? null,
    leader: change.leader ?? LEADER_UNCHANGED,
    replicas: change.replicas ?? null,
    removingReplicas: change.replicas ? (change.reassignment?.removing ?? []) : null,
    addingReplicas: change.replicas ? (change.reassignment?.adding ?? []) : null,
    leaderRecoveryState: change.recovering === undefined ? -1 : Number(change.recovering),
    directories: change.directories ?? null,
    lostSlots: change.directories ? lostSlotsOf(change.directories) : null,
  };
}

/** One record for each key that differs, and for each that is to be restated even if it does not. */
export function configRecords(
  resource: ConfigResource,
  before: Config,
  after: Config,
  restated: readonly string[] = [],
): RecordOf<"Config">[] {
  if (before === after && restated.length === 0) return [];
  const differing = [...before.keys(), ...after.keys()].filter((name) => before.get(name) !== after.get(name));
  return [...new Set([...differing, ...restated])].map((name) => ({
    type: "Config",
    resourceType: resource.type,
    resourceName: resource.name,
    name,
    value: after.get(name) ?? null,
  }));
}

export function metadataLevelRecord(featureLevel: number): RecordOf<"FeatureLevel"> {
  return { type: "FeatureLevel", name: METADATA_VERSION, featureLevel };
}

export function producerIdsRecord(nextProducerId: bigint, broker?: Broker): RecordOf<"ProducerIds"> {
  return { type: "ProducerIds", brokerId: broker?.id ?? -1, brokerEpoch: broker?.epoch ?? -1n, nextProducerId };
}

export const NO_OP: RecordOf<"NoOp"> = { type: "NoOp", notes: [], adopted: false, releasedOffset: -1n };

/** A null value removes the note. */
export function noteRecord(key: string, value: string | null): RecordOf<"NoOp"> {
  return { ...NO_OP, notes: [{ key, value }] };
}
