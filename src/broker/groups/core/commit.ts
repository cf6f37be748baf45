import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { Group, Identity, Respond } from "./group.ts";
import type { OffsetEntry } from "./offset-table.ts";
import { type Turn, write } from "./turn.ts";

interface Commit extends Identity {
  /** Negative from a client that takes no part in the group, such as an admin tool. */
  readonly generationId: number;
  readonly offsets: readonly OffsetEntry[];
}

/** All of the offsets are stored, or none. */
export function commit(group: Group, request: Commit, respond: Respond<number>, turn: Turn): void {
  const errorCode = admitCommit(group, request, turn);
  if (errorCode === ErrorCode.NONE) write(group, turn, request.offsets, (outcome) => respond(outcome));
  else respond(errorCode);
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
