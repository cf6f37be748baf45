// Appends one batch to each partition. Versions below 3 carry the old message formats, and are refused; they are
// advertised because librdkafka compresses only if they are. From version 10 a refusal names the new leader.

import { isInternalTopic } from "../../../metadata/topic-names.ts";
import { bulkRoute, HangUp, type Route } from "../../../network/dispatch.ts";
import { Later } from "../../../network/reply.ts";
import { ErrorCode, errorNameOf, KafkaError } from "../../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../../protocol/message.ts";
import { Produce } from "../../../protocol/messages/produce.ts";
import {
  checkProducedBatch,
  ExpansionBudget,
  type ProduceTerms,
  type RecordError,
  RecordsRefused,
} from "../../../protocol/produced-batch.ts";
import { producerOf } from "../../../protocol/records.ts";
import { Leader } from "../leader.ts";
import type { Leaders } from "../leaders.ts";
import type { TransactionGate } from "../transaction-gate.ts";
import { LeaderHints } from "./leader-hints.ts";
import { refusalOf } from "./refusal.ts";

type Request = RequestOf<typeof Produce>;
type PartitionData = Request["topicData"][number]["partitionData"][number];

const Acks = { NONE: 0, LEADER: 1, ALL: -1 } as const;
const FIRST_VERSION = 3;

/** Holds no records, so that a reply that waits does not keep the request's frame. */
interface Outcome {
  readonly index: number;
  errorCode: number;
  errorMessage: string | null;
  recordErrors?: readonly RecordError[];
  baseOffset: bigint;
  logAppendTimeMs: bigint;
  logStartOffset: bigint;
  /** Set for a transaction's batch, which may have to wait for its coordinator before it is appended. */
  admitted?: Promise<void>;
  replicated?: Promise<void>;
}

interface TopicOutcome {
  readonly name: string;
  readonly outcomes: readonly Outcome[];
}

export function produceRoute(leaders: Leaders, gate: TransactionGate, listenerName: string): Route {
  return bulkRoute(Produce, async (request, { header: { apiVersion } }) => {
    const terms = {
      wallMs: leaders.holdings.context.clock.wallMs(),
      produceVersion: apiVersion,
      budget: new ExpansionBudget(),
    };
    const topics = request.topicData.map(({ name, partitionData }) => ({
      name,
      outcomes: partitionData.map((data) => write(leaders, gate, request, name, data, terms)),
    }));
    const outcomes = topics.flatMap((topic) => topic.outcomes);
    const admissions = outcomes.flatMap(({ admitted }) => admitted ?? []);
    // The connection's next request waits too, so that batches keep their order.
    if (admissions.length > 0) await Promise.all(admissions);
    if (request.acks === Acks.NONE) {
      // With no reply to read, only a closed connection makes the producer look for the leader again.
      const failed = outcomes.find(({ errorCode }) => errorCode !== ErrorCode.NONE);
      if (failed) throw new HangUp(`a write with acks=0 failed with ${errorNameOf(failed.errorCode)}`);
      return undefined;
    }
    const waits = outcomes.flatMap(({ replicated }) => replicated ?? []);
    const respond = responder(leaders, listenerName, topics, apiVersion);
    return waits.length === 0 ? respond() : new Later(Promise.all(waits).then(respond));
  });
}

function write(
  leaders: Leaders,
  gate: TransactionGate,
  request: Request,
  topicName: string,
  data: PartitionData,
  terms: ProduceTerms,
): Outcome {
  const { acks, transactionalId } = request;
  const { image } = leaders.holdings;
  const outcome: Outcome = {
    index: data.index,
    errorCode: ErrorCode.NONE,
    errorMessage: null,
    baseOffset: -1n,
    logAppendTimeMs: -1n,
    logStartOffset: -1n,
  };
  try {
    checkAllowed(topicName, acks, terms.produceVersion);
    const leader = leaders.find(image.topics.get(topicName), data.index);
    if (!(leader instanceof Leader)) return { ...outcome, errorCode: leader };
    outcome.logStartOffset = leader.log.startOffset;
    const batch = checkProducedBatch(data.records, leader.settings, terms);
    const sender = producerOf(batch);
    if (!sender?.isTransactional) append(leader, batch, request, outcome);
    else if (transactionalId === null) {
      throw new KafkaError("TRANSACTIONAL_ID_AUTHORIZATION_FAILED", "A transactional batch needs a transactional id.");
    } else {
      const { producerId, producerEpoch, baseSequence } = sender;
      const producer = { transactionalId, producerId, producerEpoch };
      outcome.admitted = gate
        .admit(leader, { producer, baseSequence }, (current) => append(current, batch, request, outcome))
        .catch((error: unknown) => refuse(outcome, error));
    }
  } catch (error) {
    refuse(outcome, error);
  }
  return outcome;
}

function append(leader: Leader, batch: Buffer, { acks, timeoutMs }: Request, outcome: Outcome): void {
  const { baseOffset, endOffset, maxTimestampMs } = leader.append(batch, acks === Acks.ALL);
  outcome.baseOffset = baseOffset;
  if (leader.settings.usesLogAppendTime) outcome.logAppendTimeMs = maxTimestampMs;
  // A duplicate waits too: its first copy may not have reached the others yet.
  if (acks === Acks.ALL && leader.log.highWatermark < endOffset) {
    outcome.replicated = leader
      .until(timeoutMs, (current) => current.hasReplicated(endOffset))
      .catch((error: unknown) => refuse(outcome, error));
  }
}

function checkAllowed(topicName: string, acks: number, version: number): void {
  if (version < FIRST_VERSION)
    throw new KafkaError("UNSUPPORTED_VERSION", `Produce must be of version ${FIRST_VERSION} or later.`);
  if (acks < Acks.ALL || acks > Acks.LEADER) throw new KafkaError("INVALID_REQUIRED_ACKS", "acks must be 0, 1 or -1.");
  if (isInternalTopic(topicName)) throw new KafkaError("INVALID_TOPIC_EXCEPTION", "Only brokers write to this topic.");
}

function refuse(outcome: Outcome, error: unknown): void {
  Object.assign(outcome, refusalOf(error), { baseOffset: -1n });
  if (error instanceof RecordsRefused) outcome.recordErrors = error.recordErrors;
}

function responder(
  { holdings }: Leaders,
  listenerName: string,
  topics: readonly TopicOutcome[],
  version: number,
): () => ResponseDraft<typeof Produce> {
  return () => {
    const { image } = holdings;
    const hints = new LeaderHints(image, listenerName);
    const responses = topics.map(({ name, outcomes }) => ({
      name,
      partitionResponses: outcomes.map((outcome) => {
        if (outcome.errorCode === ErrorCode.NONE) return outcome;
        const isTooNew = version < 4 && outcome.errorCode === ErrorCode.KAFKA_STORAGE_ERROR;
        const errorCode = isTooNew ? ErrorCode.NOT_LEADER_OR_FOLLOWER : outcome.errorCode;
        return {
          ...outcome,
          errorCode,
          currentLeader: hints.currentLeader(errorCode, image.topics.get(name), outcome.index),
        };
      }),
    }));
    return { responses, nodeEndpoints: hints.nodeEndpoints };
  };
}
