// A group's membership, to and from its record. With it, the next coordinator carries on the same generation.
import type { GroupValue } from "../records.ts";
import type { Group } from "./group.ts";
import { metadataOf, readSubscribedTopics } from "./protocols.ts";
import type { Change, Turn } from "./turn.ts";

/** `assignments` are those that the members will have once the record is written. */
export function membershipOf(group: Group, assignments?: ReadonlyMap<string, Buffer>): Change {
  const members = Array.from(group.members.values(), (member) => ({
    memberId: member.id,
    groupInstanceId: member.instanceId,
    clientId: member.clientId,
    clientHost: member.clientHost,
    rebalanceTimeout: member.rebalanceTimeoutMs,
    sessionTimeout: member.sessionTimeoutMs,
    subscription: metadataOf(group, member),
    assignment: assignments?.get(member.id) ?? member.assignment,
  }));
  const { protocolType, generation, protocolName: protocol, leaderId: leader } = group;
  const currentStateTimestamp = BigInt(group.phaseWallMs ?? -1);
  return { membership: { protocolType, generation, protocol, leader, currentStateTimestamp, members } };
}

/** Every member gets a whole session in which to find its new coordinator. */
export function restoreMembership(group: Group, stored: GroupValue, turn: Turn): void {
  group.phase = { state: stored.members.length > 0 ? "Stable" : "Empty" };
  group.phaseWallMs = stored.currentStateTimestamp < 0n ? undefined : Number(stored.currentStateTimestamp);
  group.hasRecord = true;
  group.generation = stored.generation;
  group.protocolType = stored.protocolType;
  group.protocolName = stored.protocol;
  group.leaderId = stored.leader;
  for (const member of stored.members) {
    group.add({
      id: member.memberId,
      instanceId: member.groupInstanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      sessionTimeoutMs: member.sessionTimeout,
      rebalanceTimeoutMs: member.rebalanceTimeout < 0 ? member.sessionTimeout : member.rebalanceTimeout,
      protocols: [{ name: stored.protocol ?? "", metadata: member.subscription }],
      assignment: member.assignment,
      sessionDeadlineMs: group.deadlineAt(turn.nowMs + member.sessionTimeout),
      isNew: false,
      awaitingJoin: undefined,
      awaitingSync: undefined,
    });
  }
  group.subscribedTopics = readSubscribedTopics(group);
}
