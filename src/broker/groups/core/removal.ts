// Every way in which offsets and groups go: on request, with their topic, or by age.
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { TopicPartition } from "../../placement.ts";
import type { Group, Respond } from "./group.ts";
import { type OffsetEntry, OffsetTable } from "./offset-table.ts";
import { CONSUMER_PROTOCOL_TYPE } from "./protocols.ts";
import { type Change, type Turn, write } from "./turn.ts";

export function deleteGroup(group: Group, respond: Respond<number>, turn: Turn): void {
  if (group.isBlank) respond(ErrorCode.GROUP_ID_NOT_FOUND);
  else if (group.phase.state === "Dead") respond(ErrorCode.COORDINATOR_NOT_AVAILABLE);
  else if (group.phase.state !== "Empty") respond(ErrorCode.NON_EMPTY_GROUP);
  else bury(group, turn, respond);
}

export interface OffsetDeletion {
  readonly errorCode: number;
  /** The topics whose offsets were kept, because the group consumes them. */
  readonly subscribed?: ReadonlySet<string>;
}

export function deleteOffsets(
  group: Group,
  partitions: readonly TopicPartition[],
  respond: Respond<OffsetDeletion>,
  turn: Turn,
): void {
  const { state } = group.phase;
  if (group.isBlank) respond({ errorCode: ErrorCode.GROUP_ID_NOT_FOUND });
  else if (state === "Dead") respond({ errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE });
  else if (state !== "Empty" && group.protocolType !== CONSUMER_PROTOCOL_TYPE) {
    respond({ errorCode: ErrorCode.NON_EMPTY_GROUP });
  } else {
    const topics = partitions.map(({ topic }) => topic);
    const subscribed = new Set(
      topics.filter((topic) => state !== "Empty" && (group.subscribedTopics?.has(topic) ?? true)),
    );
    const stored = storedPartitions(group);
    const doomed = partitions.filter((each) => !subscribed.has(each.topic) && stored.get(each));
    write(group, turn, tombstonesFor(doomed), (errorCode) => respond({ errorCode, subscribed }));
  }
}

export function forgetTopics(group: Group, isDeleted: (topic: string) => boolean, turn: Turn): void {
  for (const { value } of group.offsets.entries(isDeleted)) value.topicDeleted = true;
  for (const { value } of group.pending.entries(isDeleted)) value.topicDeleted = true;
  for (const { topic, value } of offsetsBeingWritten(group)) if (isDeleted(topic)) value.topicDeleted = true;
  write(group, turn, tombstonesFor([...storedPartitions(group, isDeleted).entries()]));
}

/** Removes the offsets that are past retention, and with the last of them an empty group (KIP-211, KIP-496). */
export function expire(group: Group, turn: Turn): void {
  // A tombstone must not land on top of a commit that is on its way.
  if (group.writing.size > 0) return;
  const all = [...group.offsets.entries()];
  const expired = all.filter((entry) => hasExpired(group, entry, turn));
  if (expired.length > 0) turn.notes.push({ message: "offsets expired", fields: { offsets: expired.length } });
  const isIdle = group.phase.state === "Empty" && group.invited.size === 0 && group.pending.isEmpty;
  if (isIdle && expired.length === all.length) bury(group, turn);
  else write(group, turn, tombstonesFor(expired));
}

function hasExpired(group: Group, entry: OffsetEntry, { wallMs, settings }: Turn): boolean {
  if (entry.value.topicDeleted) return true;
  const idleSinceMs = idleSinceMsOf(group, entry);
  if (idleSinceMs === undefined || group.pending.has(entry)) return false;
  return wallMs >= (entry.value.expireWallMs ?? idleSinceMs + settings.offsetsRetentionMs);
}

/** Undefined for an offset that may be in use. */
function idleSinceMsOf(group: Group, { topic, value }: OffsetEntry): number | undefined {
  if (group.protocolType === "") return value.commitWallMs;
  if (group.phase.state === "Empty") return group.phaseWallMs ?? value.commitWallMs;
  const isUnsubscribed = group.phase.state === "Stable" && group.subscribedTopics?.has(topic) === false;
  return isUnsubscribed ? value.commitWallMs : undefined;
}

/** Leaves the group blank, or as it was if the write fails. */
function bury(group: Group, turn: Turn, respond?: Respond<number>): void {
  const changes = tombstonesFor([...storedPartitions(group).entries()]);
  if (group.hasRecord) changes.push({ membership: null });
  group.phase = { state: "Dead" };
  write(group, turn, changes, (errorCode) => {
    group.phase = { state: "Empty" };
    if (errorCode === ErrorCode.NONE) {
      group.hasRecord = false;
      group.invited.clear();
    }
    respond?.(errorCode);
  });
}

/** The partitions for which the log has an offset, counting writes that are on their way. */
function storedPartitions(group: Group, includesTopic = (_topic: string): boolean => true): OffsetTable<true> {
  const stored = new OffsetTable<true>();
  for (const entry of group.offsets.entries(includesTopic)) stored.set(entry, true);
  for (const entry of group.pending.entries(includesTopic)) stored.set(entry, true);
  for (const entry of offsetsBeingWritten(group)) if (includesTopic(entry.topic)) stored.set(entry, true);
  return stored;
}

function* offsetsBeingWritten(group: Group): Generator<OffsetEntry> {
  for (const { changes } of group.writing) {
    for (const change of changes) if ("value" in change && change.value) yield { ...change, value: change.value };
  }
}

function tombstonesFor(partitions: readonly TopicPartition[]): Change[] {
  return partitions.map(({ topic, partition }) => ({ topic, partition, value: null }));
}
