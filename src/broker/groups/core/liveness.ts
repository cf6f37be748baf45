// How members stay in a group, and how they leave it: by asking, or by missing a deadline.
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { Group, Identity, Member } from "./group.ts";
import { completeIfAllJoined, completeJoin, rebalance } from "./rebalance.ts";
import type { Turn } from "./turn.ts";

export function heartbeat(group: Group, request: Identity & { readonly generationId: number }, turn: Turn): number {
  const member = group.identify(request, request.generationId);
  if (typeof member === "number") return member;
  group.renewSession(member, turn);
  return group.phase.state === "PreparingRebalance" ? ErrorCode.REBALANCE_IN_PROGRESS : ErrorCode.NONE;
}

/** An operator removes a static member by its instance id alone. */
export function leave(group: Group, { memberId, groupInstanceId }: Identity, turn: Turn): number {
  if (group.invited.delete(memberId)) {
    completeIfAllJoined(group, turn);
    return ErrorCode.NONE;
  }
  const member = group.identify({
    memberId: memberId || (group.staticMember(groupInstanceId)?.id ?? ""),
    groupInstanceId,
  });
  if (typeof member === "number") return member;
  group.remove(member);
  rebalance(group, turn, `${member.id} left`);
  return ErrorCode.NONE;
}

/** Acts on every deadline that has passed, and sets `wakeAtMs` to the next. */
export function passTime(group: Group, turn: Turn): void {
  const { nowMs } = turn;
  for (const [id, deadlineMs] of group.invited) if (deadlineMs <= nowMs) group.invited.delete(id);
  const silent = [...group.members.values()].filter((member) => deadlineOf(group, member) <= nowMs);
  for (const member of silent) {
    turn.notes.push({ message: "removed a member that timed out", fields: { member: member.id } });
    group.remove(member);
  }
  if (silent.length > 0) rebalance(group, turn, "a member timed out");
  else completeIfAllJoined(group, turn);
  if (joinDeadlineOf(group) <= nowMs) completeJoin(group, turn);

  group.wakeAtMs = joinDeadlineOf(group);
  for (const deadlineMs of group.invited.values()) group.deadlineAt(deadlineMs);
  for (const member of group.members.values()) group.deadlineAt(deadlineOf(group, member));
}

/** The coordinator has moved, so whoever waits must look for the new one. */
export function dismiss(group: Group): void {
  for (const member of group.members.values()) group.remove(member, ErrorCode.NOT_COORDINATOR);
}

/** A member cannot heartbeat while it waits for a reply, so its session is on hold. */
function deadlineOf(group: Group, member: Member): number {
  const isOnHold = !member.isNew && (member.awaitingJoin || member.awaitingSync);
  const syncDeadlineMs = group.unsynced.has(member.id) ? group.syncDeadlineMs : Infinity;
  return Math.min(isOnHold ? Infinity : member.sessionDeadlineMs, syncDeadlineMs);
}

function joinDeadlineOf({ phase }: Group): number {
  return phase.state === "PreparingRebalance" ? phase.deadlineMs : Infinity;
}
