import { Message } from "../protocol/message.ts";
import { DecodeError, Reader } from "../protocol/reader.ts";
import {
  array,
  bool,
  bytes,
  type Decoded,
  float64,
  int8,
  int16,
  int32,
  int64,
  type Shape,
  string,
  structs,
  uint16,
  uuid,
} from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { MetadataLevel } from "./metadata-version.ts";

interface RecordType<S extends Shape = Shape> {
  readonly id: number;
  readonly message: Message<S>;
  /** The version written below MetadataLevel.DIRECTORIES. From there on it is the highest. */
  readonly versionWithoutDirectories: number;
}

function recordType<S extends Shape>(
  id: number,
  name: string,
  versions: { readonly max: number; readonly withoutDirectories?: number },
  shape: S,
): RecordType<S> {
  const message = new Message({ name, versions: { min: 0, max: versions.max }, flexibleSince: 0 }, shape);
  return { id, message, versionWithoutDirectories: versions.withoutDirectories ?? versions.max };
}

const endPoints = structs({ name: string, host: string, port: uint16, securityProtocol: int16 });
const features = structs({ name: string, minSupportedVersion: int16, maxSupportedVersion: int16 });

export const NO_LEADER = -1;
export const LEADER_UNCHANGED = -2;

/** Kafka allows no private record types, so Pontoon's own state is in tagged fields from 10000, which it ignores. */
export const RECORD_TYPES = {
  RegisterBroker: recordType(
    0,
    "RegisterBrokerRecord",
    { max: 3, withoutDirectories: 2 },
    {
      brokerId: int32,
      isMigratingZkBroker: bool.since(2),
      incarnationId: uuid,
      brokerEpoch: int64,
      endPoints,
      features,
      rack: string.nullable(),
      fenced: bool.default(true),
      inControlledShutdown: bool.since(1),
      logDirs: array(uuid).since(3).tag(0),
      vouched: bool.tag(10_000),
      firstEpoch: int64.default(-1n).tag(10_001),
      isPontoon: bool.tag(10_002),
      lockId: uuid.tag(10_003),
      startDirs: array(uuid).tag(10_004),
      missingDirs: array(uuid).tag(10_005),
      newDirs: array(uuid).tag(10_006),
    },
  ),
  UnregisterBroker: recordType(1, "UnregisterBrokerRecord", { max: 0 }, { brokerId: int32, brokerEpoch: int64 }),
  Topic: recordType(2, "TopicRecord", { max: 0 }, { name: string, topicId: uuid }),
  Partition: recordType(
    3,
    "PartitionRecord",
    { max: 1, withoutDirectories: 0 },
    {
      partitionId: int32.default(-1),
      topicId: uuid,
      replicas: array(int32),
      isr: array(int32),
      removingReplicas: array(int32),
      addingReplicas: array(int32),
      leader: int32.default(NO_LEADER),
      leaderRecoveryState: int8.tag(0),
      leaderEpoch: int32.default(-1),
      partitionEpoch: int32.default(-1),
      directories: array(uuid).since(1),
      /** Stands in for `directories`: the places in `replicas` of those whose directory has failed. */
      lostSlots: array(int32).until(0).tag(10_000),
    },
  ),
  Config: recordType(
    4,
    "ConfigRecord",
    { max: 0 },
    {
      resourceType: int8,
      resourceName: string,
      name: string,
      value: string.nullable(),
    },
  ),
  PartitionChange: recordType(
    5,
    "PartitionChangeRecord",
    { max: 1, withoutDirectories: 0 },
    {
      partitionId: int32.default(-1),
      topicId: uuid,
      isr: array(int32).nullable().default(null).tag(0),
      leader: int32.default(LEADER_UNCHANGED).tag(1),
      replicas: array(int32).nullable().default(null).tag(2),
      removingReplicas: array(int32).nullable().default(null).tag(3),
      addingReplicas: array(int32).nullable().default(null).tag(4),
      leaderRecoveryState: int8.default(-1).tag(5),
      directories: array(uuid).since(1).nullable().default(null).tag(8),
      lostSlots: array(int32).until(0).nullable().default(null).tag(10_000),
    },
  ),
  RemoveTopic: recordType(9, "RemoveTopicRecord", { max: 0 }, { topicId: uuid }),
  FeatureLevel: recordType(12, "FeatureLevelRecord", { max: 0 }, { name: string, featureLevel: int16 }),
  ProducerIds: recordType(
    15,
    "ProducerIdsRecord",
    { max: 0 },
    {
      brokerId: int32,
      brokerEpoch: int64.default(-1n),
      nextProducerId: int64,
    },
  ),
  BrokerRegistrationChange: recordType(
    17,
    "BrokerRegistrationChangeRecord",
    { max: 2, withoutDirectories: 1 },
    {
      brokerId: int32,
      brokerEpoch: int64,
      /** 1 fences, -1 unfences, and 0 changes nothing. */
      fenced: int8.tag(0),
      inControlledShutdown: int8.since(1).tag(1),
      logDirs: array(uuid).since(2).tag(2),
    },
  ),
  AccessControlEntry: recordType(
    18,
    "AccessControlEntryRecord",
    { max: 0 },
    {
      id: uuid,
      resourceType: int8,
      resourceName: string,
      patternType: int8,
      principal: string,
      host: string,
      operation: int8,
      permissionType: int8,
    },
  ),
  RemoveAccessControlEntry: recordType(19, "RemoveAccessControlEntryRecord", { max: 0 }, { id: uuid }),
  ClientQuota: recordType(
    14,
    "ClientQuotaRecord",
    { max: 0 },
    {
      entity: structs({ entityType: string, entityName: string.nullable() }),
      key: string,
      value: float64,
      remove: bool,
    },
  ),
  UserScramCredential: recordType(
    11,
    "UserScramCredentialRecord",
    { max: 0 },
    { name: string, mechanism: int8, salt: bytes, storedKey: bytes, serverKey: bytes, iterations: int32 },
  ),
  RemoveUserScramCredential: recordType(
    22,
    "RemoveUserScramCredentialRecord",
    { max: 0 },
    { name: string, mechanism: int8 },
  ),
  DelegationToken: recordType(
    10,
    "DelegationTokenRecord",
    { max: 0 },
    {
      owner: string,
      requester: string,
      renewers: array(string),
      issueTimestamp: int64,
      maxTimestamp: int64,
      expirationTimestamp: int64,
      tokenId: string,
    },
  ),
  RemoveDelegationToken: recordType(26, "RemoveDelegationTokenRecord", { max: 0 }, { tokenId: string }),
  RegisterController: recordType(
    27,
    "RegisterControllerRecord",
    { max: 0 },
    { controllerId: int32, incarnationId: uuid, zkMigrationReady: bool, endPoints, features },
  ),
  /** Of Apache's own migration. */
  ZkMigrationState: recordType(21, "ZkMigrationStateRecord", { max: 0 }, { zkMigrationState: int8 }),
  /** These two are in logs that began below metadata.version 6. */
  FenceBroker: recordType(7, "FenceBrokerRecord", { max: 0 }, { id: int32, epoch: int64 }),
  UnfenceBroker: recordType(8, "UnfenceBrokerRecord", { max: 0 }, { id: int32, epoch: int64 }),
  BeginTransaction: recordType(
    23,
    "BeginTransactionRecord",
    { max: 0 },
    { name: string.nullable().default(null).tag(0) },
  ),
  EndTransaction: recordType(24, "EndTransactionRecord", { max: 0 }, {}),
  AbortTransaction: recordType(
    25,
    "AbortTransactionRecord",
    { max: 0 },
    { reason: string.nullable().default(null).tag(0) },
  ),
  NoOp: recordType(
    20,
    "NoOpRecord",
    { max: 0 },
    {
      /** Sets notes in the image. A null value removes one. */
      notes: structs({ key: string, value: string.nullable() }).tag(10_000),
      /** The batch restates what a plug-in found in another store, so it is never written back there. */
      adopted: bool.tag(10_001),
      /** Everything below this offset had been released when the record was written. */
      releasedOffset: int64.default(-1n).tag(10_002),
    },
  ),
} as const;

type RecordTypes = typeof RECORD_TYPES;

export type RecordOf<T extends keyof RecordTypes> = { readonly type: T } & Decoded<RecordTypes[T]["message"]["shape"]>;
export type MetadataRecord = { [T in keyof RecordTypes]: RecordOf<T> }[keyof RecordTypes];

export const FRAME_VERSION = 1;
const TYPES_BY_ID = new Map(
  Object.entries<RecordType>(RECORD_TYPES).map(([type, { id, message }]) => [id, { type, message }]),
);

export function versionAt({ message, versionWithoutDirectories }: RecordType, metadataLevel: number): number {
  return metadataLevel >= MetadataLevel.DIRECTORIES ? message.versions.max : versionWithoutDirectories;
}

/** The values share one buffer. */
export function encodeRecords(records: readonly MetadataRecord[], metadataLevel: number): Buffer[] {
  const writer = new Writer(128 * records.length);
  const ends = records.map((record) => {
    const type: RecordType = RECORD_TYPES[record.type];
    const version = versionAt(type, metadataLevel);
    writer.unsignedVarint(FRAME_VERSION);
    writer.unsignedVarint(type.id);
    writer.unsignedVarint(version);
    type.message.write(writer, record, version);
    return writer.length;
  });
  const all = writer.finish();
  return ends.map((end, index) => all.subarray(ends[index - 1] ?? 0, end));
}

export function decodeRecord(value: Buffer): MetadataRecord {
  const reader = new Reader(value);
  const frameVersion = reader.unsignedVarint();
  const id = reader.unsignedVarint();
  const known = TYPES_BY_ID.get(id);
  if (frameVersion !== FRAME_VERSION || !known) {
    throw new DecodeError(`this release cannot read metadata records of type ${id} in frame version ${frameVersion}`);
  }
  const fields = known.message.read(reader, reader.unsignedVarint());
  reader.expectPosition(value.length);
  return Object.assign(fields, { type: known.type }) as MetadataRecord;
}
