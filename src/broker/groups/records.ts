// The records of __consumer_offsets. A key starts with an int16 type, and a value with an int16 version.
import { ZERO_UUID } from "../../base/uuid.ts";
import { Message } from "../../protocol/message.ts";
import { Reader } from "../../protocol/reader.ts";
import type { BatchRecord } from "../../protocol/record-batch.ts";
import {
  bytes,
  type Decoded,
  type Draft,
  int32,
  int64,
  type Shape,
  string,
  structs,
  uuid,
} from "../../protocol/schema.ts";
import { Writer } from "../../protocol/writer.ts";
import type { CommittedOffset } from "./core/offset-table.ts";
import type { Change } from "./core/turn.ts";

const OFFSET_KEY_TYPE = 1;
const GROUP_KEY_TYPE = 2;
/** Kafka before 3.4.1 drops every group of a partition in which it meets a later version. */
const WRITTEN_VERSION = 3;
/** The only version with room for an expiry time. */
const EXPIRING_OFFSET_VERSION = 1;
const MAX_STRING_BYTES = 0x7fff;

const OffsetCommitKey = new Message(
  { name: "OffsetCommitKey", versions: { min: 0, max: OFFSET_KEY_TYPE } },
  { group: string, topic: string, partition: int32 },
);

const GroupMetadataKey = new Message(
  { name: "GroupMetadataKey", versions: { min: GROUP_KEY_TYPE, max: GROUP_KEY_TYPE } },
  { group: string },
);

const OffsetCommitValue = new Message(
  { name: "OffsetCommitValue", versions: { min: 0, max: 4 }, flexibleSince: 4 },
  {
    offset: int64,
    leaderEpoch: int32.since(3).default(-1),
    metadata: string,
    commitTimestamp: int64,
    expireTimestamp: int64.since(1).until(1).default(-1n),
    topicId: uuid.since(4).tag(0),
  },
);

const GroupMetadataValue = new Message(
  { name: "GroupMetadataValue", versions: { min: 0, max: 4 }, flexibleSince: 4 },
  {
    protocolType: string,
    generation: int32,
    protocol: string.nullable(),
    leader: string.nullable(),
    currentStateTimestamp: int64.since(2).default(-1n),
    members: structs({
      memberId: string,
      groupInstanceId: string.since(3).nullable().default(null),
      clientId: string,
      clientHost: string,
      rebalanceTimeout: int32.since(1).default(-1),
      sessionTimeout: int32,
      subscription: bytes,
      assignment: bytes,
    }),
  },
);

export type GroupValue = Decoded<typeof GroupMetadataValue.shape>;

/** Whether a record can hold the text, with `spareBytes` to add to it. */
export function fitsRecord(text: string, spareBytes = 0): boolean {
  return Buffer.byteLength(text) + spareBytes <= MAX_STRING_BYTES;
}

export function encodeChange(group: string, change: Change): BatchRecord {
  if ("membership" in change) {
    const value = change.membership && encode(GroupMetadataValue, change.membership, WRITTEN_VERSION);
    return { key: encode(GroupMetadataKey, { group }, GROUP_KEY_TYPE), value };
  }
  const { topic, partition, value } = change;
  return {
    key: encode(OffsetCommitKey, { group, topic, partition }, OFFSET_KEY_TYPE),
    value: value && encodeOffset(value),
  };
}

/** Undefined for the records of Kafka 4's new kinds of group. The result shares no memory with the record. */
export function decodeChange({ key, value }: BatchRecord): { groupId: string; change: Change } | undefined {
  if (!key) return undefined;
  const type = new Reader(key).int16();
  if (type === GROUP_KEY_TYPE) {
    const membership = value && decode(GroupMetadataValue, Buffer.from(value));
    return { groupId: decode(GroupMetadataKey, key).group, change: { membership } };
  }
  if (type < 0 || type > OFFSET_KEY_TYPE) return undefined;
  const { group, topic, partition } = decode(OffsetCommitKey, key);
  return { groupId: group, change: { topic, partition, value: value && decodeOffset(value) } };
}

function encodeOffset({ offset, leaderEpoch, metadata, commitWallMs, expireWallMs }: CommittedOffset): Buffer {
  const times = { commitTimestamp: BigInt(commitWallMs), expireTimestamp: BigInt(expireWallMs ?? -1) };
  const version = expireWallMs === undefined ? WRITTEN_VERSION : EXPIRING_OFFSET_VERSION;
  return encode(OffsetCommitValue, { offset, leaderEpoch, metadata, ...times }, version);
}

function decodeOffset(value: Buffer): CommittedOffset {
  const { offset, leaderEpoch, metadata, commitTimestamp, expireTimestamp, topicId } = decode(OffsetCommitValue, value);
  return {
    offset,
    leaderEpoch,
    metadata,
    commitWallMs: Number(commitTimestamp),
    expireWallMs: expireTimestamp === -1n ? undefined : Number(expireTimestamp),
    topicId: topicId === ZERO_UUID ? undefined : topicId,
    topicDeleted: false,
  };
}

function encode<S extends Shape>(message: Message<S>, value: NoInfer<Draft<S>>, version: number): Buffer {
  const writer = new Writer();
  writer.int16(version);
  message.write(writer, value, version);
  return writer.finish();
}

function decode<S extends Shape>(message: Message<S>, buffer: Buffer): Decoded<S> {
  const reader = new Reader(buffer);
  return message.read(reader, reader.int16());
}
