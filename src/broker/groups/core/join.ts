import { randomUuid } from "../../../base/uuid.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { fitsRecord } from "../../coordinator-records.ts";
import {
  answerJoin,
  type Group,
  type Identity,
  type JoinReply,
  type Member,
  NO_BYTES,
  type Protocol,
  type Respond,
} from "./group.ts";
import { acceptsProtocols, electProtocol, readSubscribedTopics, sameProtocols } from "./protocols.ts";
import { extendGathering, joinReplyFor, rebalance, resumeRebalance } from "./rebalance.ts";
import { membershipOf } from "./stored-group.ts";
import { type Turn, write } from "./turn.ts";

/** A client that gave up on its first join leaves a member that nobody owns. It is dropped after this long. */
export const NEW_MEMBER_TIMEOUT_MS = 300_000;
/** Past this many unused member ids in one group, the oldest lapses. */
export const MAX_INVITED = 10_000;
export const MAX_PROTOCOLS = 100;
/** What a member id adds to the client's own name. */
const ID_SUFFIX_BYTES = 23;

export interface Join extends Identity {
  readonly clientId: string;
  readonly clientHost: string;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  readonly protocolType: string;
  readonly protocols: readonly Protocol[];
  /** The client understands MEMBER_ID_REQUIRED (KIP-394). */
  readonly canTakeIdFirst: boolean;
  /** The client can lead without assigning (KIP-814). */
  readonly canSkipAssignment: boolean;
}

export function join(group: Group, request: Join, respond: Respond<JoinReply>, turn: Turn): void {
  const { memberId, groupInstanceId } = request;
  const errorCode = refusalOf(group, request, turn);
  if (errorCode !== undefined) {
    respond({ errorCode, memberId });
  } else if (!hasRoomFor(group, request, turn.settings.maxSize)) {
    turnAway(group, request, respond, turn);
  } else if (memberId === "") {
    joinWithoutId(group, request, respond, turn);
  } else if (groupInstanceId === null && group.invited.delete(memberId)) {
    admit(group, newMember(memberId, request, respond), request, turn);
  } else {
    const member = group.identify(request);
    if (typeof member === "number") respond({ errorCode: member, memberId });
    else rejoin(group, member, request, respond, turn);
  }
  resumeRebalance(group, turn);
}

function refusalOf(group: Group, request: Join, { settings }: Turn): number | undefined {
  const { sessionTimeoutMs, protocolType, protocols } = request;
  if (sessionTimeoutMs < settings.minSessionTimeoutMs || sessionTimeoutMs > settings.maxSessionTimeoutMs) {
    return ErrorCode.INVALID_SESSION_TIMEOUT;
  }
  if (protocols.length > MAX_PROTOCOLS) return ErrorCode.INVALID_REQUEST;
  const texts = [request.clientId, request.groupInstanceId ?? "", protocolType, ...protocols.map(({ name }) => name)];
  if (!texts.every((text) => fitsRecord(text, ID_SUFFIX_BYTES))) return ErrorCode.INVALID_REQUEST;
  if (group.phase.state === "Dead") return ErrorCode.COORDINATOR_NOT_AVAILABLE;
  return acceptsProtocols(group, protocolType, protocols) ? undefined : ErrorCode.INCONSISTENT_GROUP_PROTOCOL;
}

/** In a rebalance the places go to those who join first, which is how a group shrinks to a lowered limit. */
function hasRoomFor(group: Group, { memberId, groupInstanceId }: Identity, maxSize: number): boolean {
  if (group.members.size < maxSize) return true;
  const member = group.members.get(memberId) ?? group.staticMember(groupInstanceId);
  if (group.phase.state !== "PreparingRebalance") return member !== undefined;
  const joined = [...group.members.values()].filter((each) => each.awaitingJoin && each !== member);
  return joined.length < maxSize;
}

function turnAway(group: Group, { memberId }: Identity, respond: Respond<JoinReply>, turn: Turn): void {
  respond({ errorCode: ErrorCode.GROUP_MAX_SIZE_REACHED });
  const member = group.members.get(memberId);
  if (member) group.remove(member);
  group.invited.delete(memberId);
  if (group.phase.state === "PreparingRebalance") rebalance(group, turn, "the group is full");
}

function joinWithoutId(group: Group, request: Join, respond: Respond<JoinReply>, turn: Turn): void {
  const memberId = `${request.groupInstanceId ?? request.clientId}-${randomUuid(turn.random)}`;
  const predecessor = group.staticMember(request.groupInstanceId);
  if (predecessor) {
    replace(group, predecessor, newMember(memberId, request, respond), request, turn);
  } else if (request.groupInstanceId === null && request.canTakeIdFirst) {
    const [oldest] = group.invited.keys();
    if (oldest !== undefined && group.invited.size >= MAX_INVITED) group.invited.delete(oldest);
    group.invited.set(memberId, group.deadlineAt(turn.nowMs + request.sessionTimeoutMs));
    respond({ errorCode: ErrorCode.MEMBER_ID_REQUIRED, memberId });
  } else {
    admit(group, newMember(memberId, request, respond), request, turn);
  }
}

function admit(group: Group, member: Member, { protocolType }: Join, turn: Turn): void {
  group.protocolType = protocolType;
  member.sessionDeadlineMs = group.deadlineAt(turn.nowMs + NEW_MEMBER_TIMEOUT_MS);
  group.add(member);
  extendGathering(group, turn);
  rebalance(group, turn, `${member.id} joined`);
}

function rejoin(group: Group, member: Member, request: Join, respond: Respond<JoinReply>, turn: Turn): void {
  const { state } = group.phase;
  // A member that brings nothing new has only missed its reply. But a leader rejoins when its topics have changed.
  const missedReply = state === "CompletingRebalance" || (state === "Stable" && member.id !== group.leaderId);
  if (missedReply && sameProtocols(member.protocols, request.protocols)) {
    group.renewSession(member, turn);
    respond(joinReplyFor(group, member));
    return;
  }
  answerJoin(member, { errorCode: ErrorCode.REBALANCE_IN_PROGRESS, memberId: member.id });
  member.awaitingJoin = respond;
  member.protocols = request.protocols;
  member.sessionTimeoutMs = request.sessionTimeoutMs;
  member.rebalanceTimeoutMs = request.rebalanceTimeoutMs;
  rebalance(group, turn, `${member.id} rejoined`);
}

/** A static member that restarts takes over its own assignment under a new id, which fences the old one (KIP-345). */
function replace(group: Group, predecessor: Member, member: Member, request: Join, turn: Turn): void {
  const { phase, leaderId } = group;
  group.remove(predecessor, ErrorCode.FENCED_INSTANCE_ID);
  member.assignment = predecessor.assignment;
  member.isNew = false;
  group.add(member);
  group.renewSession(member, turn);
  if (leaderId === predecessor.id) group.leaderId = member.id;
  // While the leader assigns, it knows only the old id.
  if (phase.state !== "Stable" || electProtocol(group) !== group.protocolName) {
    rebalance(group, turn, `${member.id} replaced ${predecessor.id}`);
    return;
  }
  group.subscribedTopics = readSubscribedTopics(group);
  // The next coordinator would fence the new id, unless the log has it.
  write(group, turn, [membershipOf(group)], (errorCode, later) => {
    if (group.phase !== phase) return;
    group.renewSession(member, later);
    const reply = joinReplyFor(group, member);
    if (errorCode !== ErrorCode.NONE) answerJoin(member, { errorCode });
    else if (request.canSkipAssignment) answerJoin(member, { ...reply, skipAssignment: member.id === group.leaderId });
    // An older leader would assign afresh, and nobody would hear of it. So it is not told that it leads.
    else answerJoin(member, { ...reply, leader: leaderId ?? "", members: [] });
  });
}

function newMember(id: string, request: Join, respond: Respond<JoinReply>): Member {
  const { groupInstanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, protocols } = request;
  return {
    id,
    instanceId: groupInstanceId,
    clientId,
    clientHost,
    sessionTimeoutMs,
    rebalanceTimeoutMs,
    protocols,
    assignment: NO_BYTES,
    sessionDeadlineMs: Infinity,
    isNew: true,
    awaitingJoin: respond,
    awaitingSync: undefined,
  };
}
