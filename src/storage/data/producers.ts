// What a partition remembers of idempotent and transactional producers.
import { KafkaError } from "../../protocol/error-codes.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import { type BatchProducer, markerOf, producerOf } from "../../protocol/records.ts";
import type { Appended, Origin, ProducerState } from "../data-log.ts";
import type { Abort } from "./aborted-index.ts";

/** As many as a producer may have in flight. */
export const BATCHES_PER_PRODUCER = 5;
/** Past this, a partition forgets the producer that has been silent longest, unless that has a transaction open. */
export const MAX_PRODUCERS = 10_000;
const SEQUENCES = 2 ** 31;

export interface ProducedBatch {
  readonly lastSequence: number;
  readonly lastOffset: bigint;
  readonly offsetDelta: number;
  readonly timestampMs: bigint;
}

export interface Producer {
  readonly epoch: number;
  /** Of this epoch, oldest first. */
  readonly batches: ProducedBatch[];
  coordinatorEpoch: number;
  /** When it last wrote: by our clock if we saw it, and otherwise by its own. */
  lastWriteMs: number;
}

export interface EndedTransaction extends Abort {
  readonly isCommit: boolean;
}

export class Producers {
  /** By id, the longest silent first. */
  readonly known = new Map<bigint, Producer>();
  /** The first offset of each, by producer id, lowest first. */
  readonly openTransactions = new Map<bigint, bigint>();

  get firstOpenOffset(): bigint | undefined {
    return this.openTransactions.size === 0 ? undefined : this.openTransactions.values().next().value;
  }

  stateOf(producerId: bigint): ProducerState | undefined {
    const producer = this.known.get(producerId);
    if (!producer) return undefined;
    return {
      producerId,
      producerEpoch: producer.epoch,
      lastSequence: producer.batches.at(-1)?.lastSequence ?? -1,
      lastTimestampMs: BigInt.asIntN(64, BigInt(Math.trunc(producer.lastWriteMs))),
      coordinatorEpoch: producer.coordinatorEpoch,
      transactionFirstOffset: this.openTransactions.get(producerId),
    };
  }

  /** Returns the first copy of a batch that was sent before, and throws if the batch is out of turn. */
  check(batch: Batch, origin: Origin): Appended | undefined {
    const sender = producerOf(batch.bytes);
    const producer = sender && this.known.get(sender.producerId);
    // As in Kafka, one that is unknown may start anywhere, because it may have been forgotten.
    if (!sender || !producer) return undefined;
    const { producerId, producerEpoch, baseSequence } = sender;
    if (producerEpoch < producer.epoch) {
      const message = `Producer ${producerId} sent epoch ${producerEpoch}, but has reached ${producer.epoch}.`;
      throw new KafkaError("INVALID_PRODUCER_EPOCH", message);
    }
    if (origin === "coordinator") {
      checkCoordinatorEpoch(batch, producer);
      return undefined;
    }
    if (!sender.isTransactional && this.openTransactions.has(producerId)) {
      throw new KafkaError("INVALID_TXN_STATE", `Producer ${producerId} has a transaction open, and wrote outside it.`);
    }
    const batches = producerEpoch === producer.epoch ? producer.batches : [];
    const { lastSequence, offsetDelta } = describe(batch, sender);
    const copy = batches.find((one) => one.lastSequence === lastSequence && one.offsetDelta === offsetDelta);
    if (copy) {
      const baseOffset = copy.lastOffset - BigInt(offsetDelta);
      return { baseOffset, endOffset: copy.lastOffset + 1n, maxTimestampMs: copy.timestampMs, isDuplicate: true };
    }
    const expected = ((batches.at(-1)?.lastSequence ?? -1) + 1) % SEQUENCES;
    if (baseSequence === expected) return undefined;
    const message = `Producer ${producerId} sent sequence ${baseSequence}, but ${expected} comes next.`;
    throw new KafkaError("OUT_OF_ORDER_SEQUENCE_NUMBER", message);
  }

  /** Takes in a batch that is in the log. */
  apply(batch: Batch, wallMs = Number(batch.maxTimestampMs)): EndedTransaction | undefined {
    const sender = producerOf(batch.bytes);
    if (!sender) return undefined;
    const { producerId } = sender;
    const producer = this.touch(producerId, sender.producerEpoch, wallMs);
    const firstOffset = this.openTransactions.get(producerId);
    if (!batch.isControl) {
      if (producer.batches.push(describe(batch, sender)) > BATCHES_PER_PRODUCER) producer.batches.shift();
      if (sender.isTransactional && firstOffset === undefined) this.openTransactions.set(producerId, batch.baseOffset);
      return undefined;
    }
    const marker = markerOf(batch);
    if (!marker) return undefined;
    producer.coordinatorEpoch = marker.coordinatorEpoch;
    if (firstOffset === undefined) return undefined;
    this.openTransactions.delete(producerId);
    const lastStableOffset = this.firstOpenOffset ?? batch.endOffset;
    return { producerId, firstOffset, markerOffset: batch.baseOffset, lastStableOffset, isCommit: marker.isCommit };
  }

  /** The producer's state in that epoch, made if need be. */
  touch(producerId: bigint, epoch: number, lastWriteMs: number): Producer {
    const before = this.known.get(producerId);
    if (!before && this.known.size >= MAX_PRODUCERS) this.#forgetOne();
    // It moves to the end, where a lone one is already.
    if (before && this.known.size > 1) this.known.delete(producerId);
    const coordinatorEpoch = before?.coordinatorEpoch ?? -1;
    const producer = before?.epoch === epoch ? before : { epoch, batches: [], coordinatorEpoch, lastWriteMs };
    producer.lastWriteMs = lastWriteMs;
    this.known.set(producerId, producer);
    return producer;
  }

  forgetSilentSince(wallMs: number): void {
    for (const [producerId, { lastWriteMs }] of this.known) {
      if (lastWriteMs <= wallMs && !this.openTransactions.has(producerId)) this.known.delete(producerId);
    }
  }

  #forgetOne(): void {
    for (const producerId of this.known.keys()) {
      if (this.openTransactions.has(producerId)) continue;
      this.known.delete(producerId);
      return;
    }
  }
}

function checkCoordinatorEpoch(batch: Batch, { coordinatorEpoch }: Producer): void {
  const sentEpoch = markerOf(batch)?.coordinatorEpoch ?? coordinatorEpoch;
  if (sentEpoch >= coordinatorEpoch) return;
  const message = `The marker is from coordinator epoch ${sentEpoch}, but one has come from ${coordinatorEpoch}.`;
  throw new KafkaError("TRANSACTION_COORDINATOR_FENCED", message);
}

function describe(batch: Batch, { baseSequence }: BatchProducer): ProducedBatch {
  const lastOffset = batch.endOffset - 1n;
  const offsetDelta = Number(lastOffset - batch.baseOffset);
  const lastSequence = baseSequence < 0 ? -1 : (baseSequence + offsetDelta) % SEQUENCES;
  return { lastSequence, lastOffset, offsetDelta, timestampMs: batch.maxTimestampMs };
}
