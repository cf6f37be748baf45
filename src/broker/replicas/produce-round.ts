// What one Produce request does to its partitions.
import { Pace, SLOW_STEP } from "../../base/pace.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import type { Produce } from "../../protocol/messages/produce.ts";
import {
  checkProducedBatch,
  ExpansionBudget,
  needsCodec,
  type ProduceTerms,
  type RecordError,
  RecordsRefused,
  restamp,
} from "../../protocol/produced-batch.ts";
import { producerOf } from "../../protocol/records.ts";
import { refusalOf } from "./apis/refusal.ts";
import { checkOnWorker, type Refusal, type Unchecked } from "./codec-checks.ts";
import { Leader } from "./leader.ts";
import type { Leaders } from "./leaders.ts";
import type { TransactionGate } from "./transaction-gate.ts";

type Request = RequestOf<typeof Produce>;

export const Acks = { NONE: 0, LEADER: 1, ALL: -1 } as const;
const FIRST_VERSION = 3;
/** A log's first write syncs several files. A request with more of them takes turns with other work. */
const MAX_FIRST_WRITES_AT_ONCE = 16;
const NO_RECORD_ERRORS: readonly RecordError[] = [];

/** A partition's entry in the reply. It holds no records, so that a reply that waits does not keep the request's frame. */
export class Outcome {
  readonly index: number;
  errorCode: number = ErrorCode.NONE;
  errorMessage: string | null = null;
  recordErrors = NO_RECORD_ERRORS;
  baseOffset = -1n;
  logAppendTimeMs = -1n;
  logStartOffset = -1n;
  currentLeader: { leaderId?: number; leaderEpoch?: number } | undefined;

  constructor(index: number) {
    this.index = index;
  }

  fail(error: unknown): void {
    Object.assign(this, refusalOf(error), { baseOffset: -1n });
    if (error instanceof RecordsRefused) this.recordErrors = error.recordErrors;
  }
}

export interface TopicOutcome {
  readonly name: string;
  readonly partitionResponses: readonly Outcome[];
}

interface PutOff extends Unchecked {
  readonly topicName: string;
  readonly outcome: Outcome;
}

export class ProduceRound {
  readonly topics: TopicOutcome[] = [];
  /** Each resolves when the ISR has a batch, or its outcome says why not. */
  readonly replications: Promise<void>[] = [];
  readonly #leaders: Leaders;
  readonly #gate: TransactionGate;
  readonly #request: Request;
  readonly #terms: ProduceTerms;
  /** From the first batch that cannot be written at once on, since a request may name one partition twice. */
  readonly #putOff: PutOff[] = [];
  /** Of a transaction's batches, which may have to wait for their coordinator. */
  readonly #admissions: Promise<void>[] = [];
  #firstWrites = 0;

  constructor(leaders: Leaders, gate: TransactionGate, request: Request, produceVersion: number) {
    this.#leaders = leaders;
    this.#gate = gate;
    this.#request = request;
    this.#terms = { wallMs: leaders.holdings.context.clock.wallMs(), produceVersion, budget: new ExpansionBudget() };
  }

  /** Appends or refuses every batch. Gives a promise if that cannot all be done at once. */
  write(): Promise<unknown> | undefined {
    for (const { name, partitionData } of this.#request.topicData) {
      const partitionResponses: Outcome[] = [];
      for (const { index, records } of partitionData) partitionResponses.push(this.#begin(name, index, records));
      this.topics.push({ name, partitionResponses });
    }
    if (this.#putOff.length > 0) return this.#writePutOff();
    return this.#admissions.length > 0 ? Promise.all(this.#admissions) : undefined;
  }

  #begin(topicName: string, index: number, records: Buffer | null): Outcome {
    const outcome = new Outcome(index);
    try {
      checkAllowed(topicName, this.#request.acks, this.#terms.produceVersion);
      const leader = this.#leaderFor(topicName, outcome);
      if (!leader) return outcome;
      const rules = leader.settings;
      const isOneTooMany = !leader.log.isOnDisk && ++this.#firstWrites > MAX_FIRST_WRITES_AT_ONCE;
      if (records && (this.#putOff.length > 0 || isOneTooMany || needsCodec(records, rules))) {
        this.#putOff.push({ topicName, records, rules, outcome });
      } else this.#admit(leader, checkProducedBatch(records, rules, this.#terms), outcome);
    } catch (error) {
      outcome.fail(error);
    }
    return outcome;
  }

  async #writePutOff(): Promise<void> {
    const { workers, clock } = this.#leaders.holdings.context;
    const verdicts = await checkOnWorker(workers, this.#putOff, this.#terms);
    const pace = new Pace(clock);
    for (const [index, one] of this.#putOff.entries()) {
      if (pace.isDue(SLOW_STEP)) await pace.rest();
      try {
        this.#resume(one, verdicts[index]);
      } catch (error) {
        one.outcome.fail(error);
      }
    }
    await Promise.all(this.#admissions);
  }

  /** The leader and the topic's settings may have changed while the batch was away. */
  #resume({ topicName, records, rules, outcome }: PutOff, verdict: Buffer | Refusal | undefined): void {
    const leader = this.#leaderFor(topicName, outcome);
    if (!leader) return;
    const { settings } = leader;
    const checked = settings === rules ? verdict : checkProducedBatch(records, settings, this.#terms);
    const wallMs = this.#leaders.holdings.context.clock.wallMs();
    if (Buffer.isBuffer(checked)) this.#admit(leader, restamp(checked, settings, wallMs), outcome);
    else Object.assign(outcome, checked);
  }

  #leaderFor(topicName: string, outcome: Outcome): Leader | undefined {
    const leader = this.#leaders.find(this.#leaders.holdings.topicNamed(topicName), outcome.index);
    if (!(leader instanceof Leader)) {
      outcome.errorCode = leader;
      return undefined;
    }
    outcome.logStartOffset = leader.log.startOffset;
    return leader;
  }

  #admit(leader: Leader, batch: Buffer, outcome: Outcome): void {
    const { transactionalId } = this.#request;
    const sender = producerOf(batch);
    if (!sender?.isTransactional) this.#append(leader, batch, outcome);
    else if (transactionalId === null) {
      throw new KafkaError("TRANSACTIONAL_ID_AUTHORIZATION_FAILED", "A transactional batch needs a transactional id.");
    } else {
      const { producerId, producerEpoch, baseSequence } = sender;
      const write = { producer: { transactionalId, producerId, producerEpoch }, baseSequence };
      const admitted = this.#gate.admit(leader, write, (current) => this.#append(current, batch, outcome));
      this.#admissions.push(admitted.catch((error) => outcome.fail(error)));
    }
  }

  #append(leader: Leader, batch: Buffer, outcome: Outcome): void {
    const { acks, timeoutMs } = this.#request;
    const { baseOffset, endOffset, maxTimestampMs } = leader.append(batch, acks === Acks.ALL);
    outcome.baseOffset = baseOffset;
    if (leader.settings.usesLogAppendTime) outcome.logAppendTimeMs = maxTimestampMs;
    // A duplicate waits too: its first copy may not have reached the others yet.
    if (acks === Acks.ALL && leader.log.highWatermark < endOffset) {
      this.replications.push(
        leader.until(timeoutMs, (current) => current.hasReplicated(endOffset)).catch((error) => outcome.fail(error)),
      );
    }
  }
}

function checkAllowed(topicName: string, acks: number, version: number): void {
  if (version < FIRST_VERSION)
    throw new KafkaError("UNSUPPORTED_VERSION", `Produce must be of version ${FIRST_VERSION} or later.`);
  if (acks < Acks.ALL || acks > Acks.LEADER) throw new KafkaError("INVALID_REQUIRED_ACKS", "acks must be 0, 1 or -1.");
  if (isInternalTopic(topicName)) throw new KafkaError("INVALID_TOPIC_EXCEPTION", "Only brokers write to this topic.");
}
