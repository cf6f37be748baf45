// The records of __consumer_offsets. A key starts with an int16 type, and a value with an int16 version.
import { ZERO_UUID } from "../../base/uuid.ts";
import { Message } from "../../protocol/message.ts";
import { Reader } from "../../protocol/reader.ts";
import type { BatchRecord } from "../../protocol/record-batch.ts";
import { bytes, type Decoded, int32, int64, string, structs, uuid } from "../../protocol/schema.ts";
import { decodeVersioned, encodeVersioned } from "../coordinator-records.ts";
import type { CommittedOffset } from "./core/offset-table.ts";
import type { Change } from "./core/turn.ts";

const OFFSET_KEY_TYPE = 1;
const GROUP_KEY_TYPE = 2;
/** Kafka before 3.4.1 drops every group of a partition in which it meets a later version. */
const WRITTEN_VERSION = 3;
/** The only version with room for an expiry time. */
const EXPIRING_OFFSET_VERSION = 1;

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

export function encodeChange(group: string, change: Change): BatchRecord {
  if ("membership" in change) {
    const value = change.membership && encodeVersioned(GroupMetadataValue, change.membership, WRITTEN_VERSION);
    return { key: encodeVersioned(GroupMetadataKey, { group }, GROUP_KEY_TYPE), value };
  }
  const { topic, partition, value } = change;
  return {
    key: encodeVersioned(OffsetCommitKey, { group, topic, partition }, OFFSET_KEY_TYPE),
    value: value && encodeOffset(value),
  };
}

/** Undefined for the records of Kafka 4's new kinds of group. The result shares no memory with the record. */
export function decodeChange({ key, value }: BatchRecord): { groupId: string; change: Change } | undefined {
  if (!key) return undefined;
  const type = new Reader(key).int16();
  if (type === GROUP_KEY_TYPE) {
    const membership = value && decodeVersioned(GroupMetadataValue, Buffer.from(value));
    return { groupId: decodeVersioned(GroupMetadataKey, key).group, change: { membership } };
  }
  if (type < 0 || type > OFFSET_KEY_TYPE) return undefined;
  const { group, topic, partition } = decodeVersioned(OffsetCommitKey, key);
  return { groupId: group, change: { topic, partition, value: value && decodeOffset(value) } };
}

function encodeOffset({ offset, leaderEpoch, metadata, commitWallMs, expireWallMs }: CommittedOffset): Buffer {
  const times = { commitTimestamp: BigInt(commitWallMs), expireTimestamp: BigInt(expireWallMs ?? -1) };
  const version = expireWallMs === undefined ? WRITTEN_VERSION : EXPIRING_OFFSET_VERSION;
  return encodeVersioned(OffsetCommitValue, { offset, leaderEpoch, metadata, ...times }, version);
}

function decodeOffset(value: Buffer): CommittedOffset {
  const { offset, leaderEpoch, metadata, commitTimestamp, expireTimestamp, topicId } = decodeVersioned(
    OffsetCommitValue,
    value,
  );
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
