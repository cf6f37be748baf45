// Where transactions begin and end on the partitions that this broker leads. A write that began one after its marker
// would hold back the last stable offset for good, so the first write needs the coordinator's word (KIP-890).
import { ErrorCode, type ErrorName, errorNameOf, KafkaError } from "../../protocol/error-codes.ts";
import { encodeMarker, type Marker } from "../../protocol/transactional-batch.ts";
import type { AddressedMarker, MarkerWriter, TransactionalProducer } from "../transactions/ports.ts";
import { refusalOf } from "./apis/refusal.ts";
import { Leader } from "./leader.ts";
import type { Leaders } from "./leaders.ts";

const MARKER_TIMEOUT_MS = 15_000;
/** Past this many, the oldest is forgotten. */
const MAX_TURNED_AWAY = 10_000;

/** Any other answer means that the coordinator cannot tell just now. */
const FINAL_REFUSALS = new Map<number, ErrorName>([
  [ErrorCode.PRODUCER_FENCED, "INVALID_PRODUCER_EPOCH"],
  [ErrorCode.INVALID_PRODUCER_ID_MAPPING, "INVALID_PRODUCER_ID_MAPPING"],
  [ErrorCode.INVALID_TXN_STATE, "INVALID_TXN_STATE"],
  [ErrorCode.TRANSACTION_ABORTABLE, "INVALID_TXN_STATE"],
  [ErrorCode.INVALID_REQUEST, "INVALID_TXN_STATE"],
  [ErrorCode.CLUSTER_AUTHORIZATION_FAILED, "INVALID_TXN_STATE"],
]);

/** An Apache coordinator leaves a transaction hanging if it gets any other. */
const MARKER_REFUSALS: readonly number[] = [
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.NOT_ENOUGH_REPLICAS,
  ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ErrorCode.REQUEST_TIMED_OUT,
  ErrorCode.INVALID_PRODUCER_EPOCH,
  ErrorCode.TRANSACTION_COORDINATOR_FENCED,
];

export interface TransactionalWrite {
  readonly producer: TransactionalProducer;
  /** Absent from a coordinator's writes. */
  readonly baseSequence?: number;
}

interface Question {
  readonly producerId: bigint;
  /** A marker came while the coordinator was being asked, so its answer may be about a transaction that has ended. */
  isOvertaken: boolean;
}

export class TransactionGate implements MarkerWriter {
  readonly #leaders: Leaders;
  readonly #questions = new Set<Question>();
  /**
   * The sequence of a batch that was told to try again. A producer that a log does not know may start anywhere, so the
   * batches behind that one would otherwise get in first.
   */
  readonly #turnedAway = new Map<string, number>();
  readonly #markerListeners = new WeakMap<Leader, (marker: Marker) => void>();

  constructor(leaders: Leaders) {
    this.#leaders = leaders;
  }

  /** Calls `append` at once if the transaction is open here, and otherwise once it may be. Rejects with a KafkaError. */
  async admit<T>(leader: Leader, write: TransactionalWrite, append: (current: Leader) => T): Promise<T> {
    const { context } = this.#leaders.holdings;
    const { producer } = write;
    const known = leader.log.producer(producer.producerId);
    const isOpen = known?.transactionFirstOffset !== undefined && known.producerEpoch === producer.producerEpoch;
    if (isOpen || context.brokerSetting("transaction.partition.verification.enable") !== "true") return append(leader);

    const question = { producerId: producer.producerId, isOvertaken: false };
    this.#questions.add(question);
    const answer = await context.verifyClaim({ producer, topic: leader.topicName, partition: leader.index });
    this.#questions.delete(question);

    const refusal = FINAL_REFUSALS.get(answer);
    if (refusal) {
      throw new KafkaError(refusal, `The coordinator knows no open transaction of this producer on the partition.`);
    }
    const isConfirmed = answer === ErrorCode.NONE && !question.isOvertaken;
    const current = this.#inSameEpoch(leader);
    if (!known) this.#keepOrder(current, write, isConfirmed);
    if (isConfirmed) return append(current);
    // Every client retries after this code, and none looks for another leader.
    const reason = question.isOvertaken ? "a marker came meanwhile" : errorNameOf(answer);
    throw new KafkaError("NOT_ENOUGH_REPLICAS", `The transaction's coordinator could not confirm it (${reason}).`);
  }

  async writeMarker({ topic, partition, marker }: AddressedMarker): Promise<number> {
    const { image, context } = this.#leaders.holdings;
    const leader = this.#leaders.find(image.topics.get(topic), partition);
    if (!(leader instanceof Leader)) return leader;
    try {
      const { endOffset } = leader.append(encodeMarker(marker, BigInt(context.clock.wallMs())), true, "coordinator");
      for (const question of this.#questions) question.isOvertaken ||= question.producerId === marker.producerId;
      this.#markerListeners.get(leader)?.(marker);
      await leader.until(MARKER_TIMEOUT_MS, (current) => current.hasReplicated(endOffset));
      return ErrorCode.NONE;
    } catch (error) {
      const { errorCode } = refusalOf(error);
      return MARKER_REFUSALS.includes(errorCode) ? errorCode : ErrorCode.KAFKA_STORAGE_ERROR;
    }
  }

  /** For a leader that is held. */
  onMarker(leader: Leader, listener: (marker: Marker) => void): void {
    this.#markerListeners.set(leader, listener);
  }

  /** Under another leader, a marker could have come unseen. */
  #inSameEpoch({ topicName, topicId, index, epoch }: Leader): Leader {
    const current = this.#leaders.find(this.#leaders.holdings.image.topics.get(topicName), index, epoch);
    if (current instanceof Leader && current.topicId === topicId) return current;
    throw new KafkaError("NOT_LEADER_OR_FOLLOWER", "The partition's leader epoch has changed.");
  }

  #keepOrder(leader: Leader, { producer, baseSequence }: TransactionalWrite, isConfirmed: boolean): void {
    if (baseSequence === undefined) return;
    const key = [leader.topicId, leader.index, leader.epoch, producer.producerId, producer.producerEpoch].join();
    const awaited = this.#turnedAway.get(key) ?? baseSequence;
    if (baseSequence > awaited) {
      const message = `Producer ${producer.producerId} sent sequence ${baseSequence}, but ${awaited} comes first.`;
      throw new KafkaError("OUT_OF_ORDER_SEQUENCE_NUMBER", message);
    }
    if (isConfirmed) this.#turnedAway.delete(key);
    else this.#turnedAway.set(key, baseSequence);
    const [oldest] = this.#turnedAway.keys();
    if (oldest && this.#turnedAway.size > MAX_TURNED_AWAY) this.#turnedAway.delete(oldest);
  }
}
