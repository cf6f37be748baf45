// Appends one batch to each partition. Versions below 3 carry the old message formats, and are refused; they are
// advertised because librdkafka compresses only if they are. From version 10 a refusal names the new leader.

import { bulkRoute, HangUp, type Route } from "../../../network/dispatch.ts";
import { Later } from "../../../network/reply.ts";
import { ErrorCode, errorNameOf } from "../../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../../protocol/message.ts";
import { Produce } from "../../../protocol/messages/produce.ts";
import type { Leaders } from "../leaders.ts";
import { Acks, ProduceRound, type TopicOutcome } from "../produce-round.ts";
import type { TransactionGate } from "../transaction-gate.ts";
import { LeaderHints } from "./leader-hints.ts";

export function produceRoute(leaders: Leaders, gate: TransactionGate, listenerName: string): Route {
  const respond = (topics: readonly TopicOutcome[], version: number): ResponseDraft<typeof Produce> => {
    const { image } = leaders.holdings;
    const hints = new LeaderHints(image, listenerName);
    for (const { name, partitionResponses } of topics) {
      for (const outcome of partitionResponses) {
        if (outcome.errorCode === ErrorCode.NONE) continue;
        const isTooNew = version < 4 && outcome.errorCode === ErrorCode.KAFKA_STORAGE_ERROR;
        if (isTooNew) outcome.errorCode = ErrorCode.NOT_LEADER_OR_FOLLOWER;
        outcome.currentLeader = hints.currentLeader(outcome.errorCode, image.topics.get(name), outcome.index);
      }
    }
    return { responses: topics, nodeEndpoints: hints.nodeEndpoints };
  };

  const { key, versions, serve } = bulkRoute(Produce, async (request, { header: { apiVersion } }) => {
    const round = new ProduceRound(leaders, gate, request, apiVersion);
    const writing = round.write();
    // The connection's next request waits too, so that batches keep their order.
    if (writing !== undefined) await writing;
    const { topics, replications } = round;
    if (request.acks === Acks.NONE) return hangUpOnFailure(topics);
    if (replications.length === 0) return respond(topics, apiVersion);
    return new Later(Promise.all(replications).then(() => respond(topics, apiVersion)));
  });
  return { key, versions, serve, forgetsRequest: true };
}

/** With no reply to read, only a closed connection makes the producer look for the leader again. */
function hangUpOnFailure(topics: readonly TopicOutcome[]): undefined {
  for (const { partitionResponses } of topics) {
    const failed = partitionResponses.find(({ errorCode }) => errorCode !== ErrorCode.NONE);
    if (failed) throw new HangUp(`a write with acks=0 failed with ${errorNameOf(failed.errorCode)}`);
  }
}
