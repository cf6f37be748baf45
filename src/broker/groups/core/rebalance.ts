// From one generation to the next. Eager and cooperative rebalancing differ only in what the clients do meanwhile.
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { answerJoin, answerSync, type Group, type JoinReply, type Member, NO_BYTES } from "./group.ts";
import { electProtocol, metadataOf, readSubscribedTopics } from "./protocols.ts";
import { membershipOf } from "./stored-group.ts";
import { type Turn, write } from "./turn.ts";

/** Starts a rebalance unless one is under way, and completes it if nobody is left to wait for. */
export function rebalance(group: Group, turn: Turn, reason: string): void {
  if (group.phase.state !== "PreparingRebalance") prepare(group, turn, reason);
  completeIfAllJoined(group, turn);
}

export function completeIfAllJoined(group: Group, turn: Turn): void {
  const { phase } = group;
  if (phase.state !== "PreparingRebalance" || phase.gatherUntilMs !== undefined || group.invited.size > 0) return;
  if ([...group.members.values()].every((member) => member.awaitingJoin)) completeJoin(group, turn);
}

/** Each member that joins a group that was empty buys the others one more initial delay. */
export function extendGathering(group: Group, turn: Turn): void {
  const { phase } = group;
  if (phase.state !== "PreparingRebalance" || phase.gatherUntilMs === undefined) return;
  phase.deadlineMs = group.deadlineAt(
    Math.min(turn.nowMs + turn.settings.initialRebalanceDelayMs, phase.gatherUntilMs),
  );
}

/** Begins the next generation with those who have joined. A static member keeps its place until its session ends. */
export function completeJoin(group: Group, turn: Turn): void {
  for (const member of group.members.values()) {
    if (member.awaitingJoin || member.instanceId !== null) continue;
    turn.notes.push({ message: "removed a member that did not rejoin in time", fields: { member: member.id } });
    group.remove(member);
  }
  const incumbent = group.members.get(group.leaderId ?? "");
  const leader = incumbent?.awaitingJoin
    ? incumbent
    : [...group.members.values()].find((member) => member.awaitingJoin);
  if (leader) beginGeneration(group, leader, turn);
  else if (group.members.size === 0) becomeEmpty(group, turn);
  // Only absent static members are left, so nobody can lead. The next join or the end of a session decides.
  else group.phase = { state: "PreparingRebalance", deadlineMs: Infinity, gatherUntilMs: undefined };
}

/** A rebalance that had nobody to lead it starts its clock again when somebody joins. */
export function resumeRebalance(group: Group, turn: Turn): void {
  if (group.phase.state === "PreparingRebalance" && group.phase.deadlineMs === Infinity) {
    group.phase.deadlineMs = group.deadlineAt(turn.nowMs + rebalanceTimeoutMs(group));
  }
}

/** Only the leader is told of the other members. */
export function joinReplyFor(group: Group, member: Member): JoinReply {
  const visible = member.id === group.leaderId ? [...group.members.values()] : [];
  return {
    errorCode: ErrorCode.NONE,
    generationId: group.generation,
    protocolType: group.protocolType,
    protocolName: group.protocolName,
    leader: group.leaderId ?? "",
    memberId: member.id,
    members: visible.map((each) => ({
      memberId: each.id,
      groupInstanceId: each.instanceId,
      metadata: metadataOf(group, each),
    })),
  };
}

/** Answers every member that waits for its assignment. Their sessions were on hold, and start again. */
export function answerSyncs(group: Group, turn: Turn, errorCode: number): void {
  const { protocolType, protocolName } = group;
  for (const member of group.members.values()) {
    if (!member.awaitingSync) continue;
    const { assignment } = member;
    answerSync(
      member,
      errorCode === ErrorCode.NONE ? { errorCode, protocolType, protocolName, assignment } : { errorCode },
    );
    group.renewSession(member, turn);
  }
}

function prepare(group: Group, turn: Turn, reason: string): void {
  answerSyncs(group, turn, ErrorCode.REBALANCE_IN_PROGRESS);
  group.unsynced.clear();
  const timeoutAtMs = turn.nowMs + rebalanceTimeoutMs(group);
  const gathers = group.phase.state === "Empty" && turn.settings.initialRebalanceDelayMs > 0;
  const deadlineMs = group.deadlineAt(timeoutAtMs);
  group.enter({ state: "PreparingRebalance", deadlineMs, gatherUntilMs: gathers ? timeoutAtMs : undefined }, turn);
  extendGathering(group, turn);
  turn.notes.push({ message: "a group began to rebalance", fields: { generation: group.generation, reason } });
}

function beginGeneration(group: Group, leader: Member, turn: Turn): void {
  group.generation++;
  group.leaderId = leader.id;
  group.protocolName = electProtocol(group);
  group.subscribedTopics = readSubscribedTopics(group);
  group.enter({ state: "CompletingRebalance", isStoring: false }, turn);
  group.syncDeadlineMs = group.deadlineAt(turn.nowMs + rebalanceTimeoutMs(group));
  for (const member of group.members.values()) {
    member.isNew = false;
    member.assignment = NO_BYTES;
    group.unsynced.add(member.id);
    group.renewSession(member, turn);
    answerJoin(member, joinReplyFor(group, member));
  }
}

function becomeEmpty(group: Group, turn: Turn): void {
  group.generation++;
  group.leaderId = null;
  group.protocolName = null;
  group.subscribedTopics = readSubscribedTopics(group);
  group.enter({ state: "Empty" }, turn);
  turn.notes.push({ message: "a group became empty", fields: { generation: group.generation } });
  // If this write fails, the next coordinator loads the old members, and their sessions run out there.
  write(group, turn, [membershipOf(group)]);
}

function rebalanceTimeoutMs(group: Group): number {
  return [...group.members.values()].reduce((longest, member) => Math.max(longest, member.rebalanceTimeoutMs), 0);
}
