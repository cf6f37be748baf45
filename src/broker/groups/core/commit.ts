import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ProducerEpoch } from "../../../protocol/transactional-batch.ts";
import type { Group, Identity, Respond } from "./group.ts";
import type { OffsetEntry } from "./offset-table.ts";
import { type Turn, write } from "./turn.ts";

interface Commit extends Identity {
  /** Negative from a client that takes no part in the group, such as an admin tool. */
  readonly generationId: number;
  readonly offsets: readonly OffsetEntry[];
  /** Set if the offsets are to count only when that producer's transaction commits. */
  readonly producer?: ProducerEpoch;
}

/** All of the offsets are stored, or none. */
export function commit(group: Group, request: Commit, respond: Respond<number>, turn: Turn): void {
  const errorCode = request.producer ? admitTransactional(group, request) : admitCommit(group, request, turn);
  if (errorCode === ErrorCode.NONE)
    write(group, turn, request.offsets, (outcome) => respond(outcome), request.producer);
  else respond(errorCode);
}

/** Producers from before KIP-447 name no member. A producer's request says nothing of whether its consumer lives. */
function admitTransactional(group: Group, request: Commit): number {
  if (group.phase.state === "Dead") return ErrorCode.COORDINATOR_NOT_AVAILABLE;
  const namesNobody = request.memberId === "" && request.groupInstanceId === null;
  if (request.generationId < 0 && (namesNobody || group.phase.state === "Empty")) return ErrorCode.NONE;
  if (group.isBlank) return ErrorCode.ILLEGAL_GENERATION;
  const member = group.identify(request, request.generationId);
  return typeof member === "number" ? member : ErrorCode.NONE;
}

function admitCommit(group: Group, request: Commit, turn: Turn): number {
  if (request.generationId < 0 && group.phase.state === "Empty") return ErrorCode.NONE;
  if (group.isBlank) return ErrorCode.ILLEGAL_GENERATION;
  const member = group.identify(request, request.generationId);
  if (typeof member === "number") return member;
  // The member has the new generation, but not yet the partitions that go with it.
  if (group.phase.state === "CompletingRebalance") return ErrorCode.REBALANCE_IN_PROGRESS;
  group.renewSession(member, turn);
  return ErrorCode.NONE;
}
