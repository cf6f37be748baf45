import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import type { SyncGroup } from "../../../protocol/messages/sync-group.ts";
import { answerSync, type Group, type Member, NO_BYTES, type Respond, type SyncReply } from "./group.ts";
import { answerSyncs, rebalance } from "./rebalance.ts";
import { membershipOf } from "./stored-group.ts";
import { type Turn, write } from "./turn.ts";

type Sync = RequestOf<typeof SyncGroup>;

/** Members wait here until the leader has sent the assignments and the log has them. */
export function sync(group: Group, request: Sync, respond: Respond<SyncReply>, turn: Turn): void {
  const member = validate(group, request);
  if (typeof member === "number") {
    respond({ errorCode: member });
    return;
  }
  const { phase, protocolType, protocolName } = group;
  group.unsynced.delete(member.id);
  if (phase.state !== "CompletingRebalance") {
    group.renewSession(member, turn);
    respond({ errorCode: ErrorCode.NONE, protocolType, protocolName, assignment: member.assignment });
    return;
  }
  answerSync(member, { errorCode: ErrorCode.REBALANCE_IN_PROGRESS });
  member.awaitingSync = respond;
  if (member.id !== group.leaderId || phase.isStoring) return;
  phase.isStoring = true;
  storeAssignments(group, request, turn);
}

function validate(group: Group, request: Sync): Member | number {
  const member = group.identify(request, request.generationId);
  if (typeof member === "number") return member;
  const { protocolType, protocolName } = group;
  if (
    (request.protocolType ?? protocolType) !== protocolType ||
    (request.protocolName ?? protocolName) !== protocolName
  ) {
    return ErrorCode.INCONSISTENT_GROUP_PROTOCOL;
  }
  return group.phase.state === "PreparingRebalance" ? ErrorCode.REBALANCE_IN_PROGRESS : member;
}

function storeAssignments(group: Group, request: Sync, turn: Turn): void {
  const { phase } = group;
  // Copies, so that the group does not keep the connection's buffer alive.
  const assignments = new Map(
    request.assignments.map(({ memberId, assignment }) => [memberId, Buffer.from(assignment)]),
  );
  write(group, turn, [membershipOf(group, assignments)], (errorCode, later) => {
    if (group.phase !== phase) return;
    if (errorCode !== ErrorCode.NONE) {
      answerSyncs(group, later, errorCode);
      rebalance(group, later, "the assignments could not be stored");
      return;
    }
    for (const member of group.members.values()) member.assignment = assignments.get(member.id) ?? NO_BYTES;
    group.enter({ state: "Stable" }, later);
    answerSyncs(group, later, errorCode);
    const fields = { generation: group.generation, members: group.members.size, protocol: group.protocolName };
    later.notes.push({ message: "a group became stable", fields });
  });
}
