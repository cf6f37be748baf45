// Every change to a transaction. Each gives the state to store, or the code to answer with if there is none.
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ProducerEpoch } from "../../../protocol/transactional-batch.ts";
import type { TopicPartition } from "../../placement.ts";
import { includes, isPrepared, NO_PARTITIONS, type Transaction } from "./transaction.ts";

const MAX_EPOCH = 0x7fff;
/** The highest epoch is never given out, so that its holder can always be fenced. */
const LAST_GIVEN_EPOCH = MAX_EPOCH - 1;

export interface Initialization {
  readonly timeoutMs: number;
  /** Set by a running producer that wants a new epoch for itself (KIP-360). A new one displaces whoever there is. */
  readonly claimed: ProducerEpoch | undefined;
}

export function needsProducerId(current: Transaction | undefined): boolean {
  return !current || current.producerEpoch >= LAST_GIVEN_EPOCH;
}

/** A transaction that is open must first be aborted, and then this is asked again. NONE means that it is a retry. */
export function initialize(
  current: Transaction | undefined,
  { timeoutMs, claimed }: Initialization,
  spareProducerId: bigint | undefined,
  wallMs: number,
): Transaction | number {
  if (current && claimed && !isSame(claimed, current)) {
    return current.previous && isSame(claimed, current.previous) ? ErrorCode.NONE : ErrorCode.PRODUCER_FENCED;
  }
  if (current && isPrepared(current)) return ErrorCode.CONCURRENT_TRANSACTIONS;
  if (current?.status === "Ongoing") return fence(current, wallMs);
  const empty = { timeoutMs, partitions: NO_PARTITIONS, startWallMs: -1, updateWallMs: wallMs, previous: claimed };
  if (current && !needsProducerId(current)) {
    return { status: "Empty", producerId: current.producerId, producerEpoch: current.producerEpoch + 1, ...empty };
  }
  if (spareProducerId === undefined) return ErrorCode.COORDINATOR_LOAD_IN_PROGRESS;
  return { status: "Empty", producerId: spareProducerId, producerEpoch: 0, ...empty };
}

export function addPartitions(
  current: Transaction | undefined,
  producer: ProducerEpoch,
  wanted: readonly TopicPartition[],
  wallMs: number,
): Transaction | number {
  const owned = ownedBy(current, producer);
  if (typeof owned === "number") return owned;
  if (isPrepared(owned)) return ErrorCode.CONCURRENT_TRANSACTIONS;
  const isOngoing = owned.status === "Ongoing";
  if (isOngoing && wanted.every((each) => includes(owned, each))) return ErrorCode.NONE;
  const partitions = new Map(Array.from(owned.partitions, ([topic, indexes]) => [topic, new Set(indexes)]));
  for (const { topic, partition } of wanted)
    partitions.set(topic, (partitions.get(topic) ?? new Set<number>()).add(partition));
  const startWallMs = isOngoing ? owned.startWallMs : wallMs;
  return { ...owned, status: "Ongoing", partitions, startWallMs, updateWallMs: wallMs };
}

export function verify(current: Transaction | undefined, producer: ProducerEpoch, wanted: TopicPartition): number {
  const owned = ownedBy(current, producer);
  if (typeof owned === "number") return owned;
  if (isPrepared(owned)) return ErrorCode.CONCURRENT_TRANSACTIONS;
  return includes(owned, wanted) ? ErrorCode.NONE : ErrorCode.INVALID_TXN_STATE;
}

/** To repeat the last verdict is no error. */
export function end(
  current: Transaction | undefined,
  producer: ProducerEpoch,
  isCommit: boolean,
  wallMs: number,
): Transaction | number {
  const owned = ownedBy(current, producer);
  if (typeof owned === "number") return owned;
  const verdict = isCommit ? "Commit" : "Abort";
  if (owned.status === "Ongoing") return { ...owned, status: `Prepare${verdict}`, updateWallMs: wallMs };
  return owned.status.endsWith(verdict) ? ErrorCode.NONE : ErrorCode.INVALID_TXN_STATE;
}

/** Aborts behind the producer's back. The markers carry the new epoch, so the partitions refuse it too. */
export function fence(ongoing: Transaction, wallMs: number): Transaction {
  const producerEpoch = Math.min(ongoing.producerEpoch + 1, MAX_EPOCH);
  return { ...ongoing, status: "PrepareAbort", producerEpoch, previous: undefined, updateWallMs: wallMs };
}

export function complete(prepared: Transaction, wallMs: number): Transaction {
  const status = prepared.status === "PrepareCommit" ? "CompleteCommit" : "CompleteAbort";
  return { ...prepared, status, partitions: NO_PARTITIONS, updateWallMs: wallMs };
}

export function hasTimedOut({ status, startWallMs, timeoutMs }: Transaction, wallMs: number): boolean {
  return status === "Ongoing" && wallMs > startWallMs + timeoutMs;
}

export function isUnusedSince(transaction: Transaction, wallMs: number): boolean {
  return transaction.status !== "Ongoing" && !isPrepared(transaction) && transaction.updateWallMs <= wallMs;
}

function ownedBy(current: Transaction | undefined, producer: ProducerEpoch): Transaction | number {
  if (current?.producerId !== producer.producerId) return ErrorCode.INVALID_PRODUCER_ID_MAPPING;
  return current.producerEpoch === producer.producerEpoch ? current : ErrorCode.PRODUCER_FENCED;
}

function isSame(one: ProducerEpoch, other: ProducerEpoch): boolean {
  return one.producerId === other.producerId && one.producerEpoch === other.producerEpoch;
}
