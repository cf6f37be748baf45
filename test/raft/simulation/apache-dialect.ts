// Makes a simulated voter look like one of Apache's to the others: it neither sends nor reads Pontoon's tagged fields.
import { NO_REPLICA_ID, type Outcome, type Request } from "../../../src/raft/core/messages.ts";

export function untaggedRequest(request: Request): Request {
  const untagged = { ...request, identity: undefined };
  return untagged.kind === "fetch" ? { ...untagged, card: undefined, rejoinToken: undefined } : untagged;
}

export function untaggedOutcome(outcome: Outcome): Outcome {
  if (typeof outcome === "string") return outcome;
  const { identity, card, releasedOffset, rejoined, voterEndOffset, ...untagged } = outcome;
  return untagged;
}

/**
 * Apache's leader gives its whole log to a fetcher that bears no id, and counts it for nothing. The production leader
 * does just that for a voter with a token. Any fetch that does bear an id is counted.
 */
export function asApacheTakesIt(request: Request, senderId: number): Request {
  if (request.from !== NO_REPLICA_ID) return untaggedRequest(request);
  return { ...request, from: senderId, identity: undefined };
}
