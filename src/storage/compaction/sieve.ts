// What compaction keeps. These are Kafka's rules, so that either kind of broker can carry on from the other.
import { magicOf } from "../../protocol/log-entry.ts";
import { BATCH_HEADER_BYTES, type Batch } from "../../protocol/record-batch.ts";
import { type BatchProducer, markerOf, producerOf } from "../../protocol/records.ts";
import { deleteHorizonOf, emptied, thinEntry, withDeleteHorizon } from "../../protocol/thin-entry.ts";
import type { Abort } from "../data/aborted-index.ts";
import type { AbortsAhead } from "./aborts-ahead.ts";
import type { PassPlan } from "./compactor.ts";
import type { KeyMap } from "./key-map.ts";

/** A horizon later than this, over 30,000 years away, is not written. */
const MAX_HORIZON_MS = 2 ** 50;

export interface Sifted {
  /** The batch's own bytes if it stays as it is, and undefined if it goes. */
  readonly bytes: Buffer | undefined;
  /** For the new `.txnindex`. */
  readonly abort?: Abort | undefined;
}

/** Must be shown every batch of the log, from its start and in order. */
export class Sieve {
  /** Of the tombstones kept so far. */
  latestHorizonMs = -Infinity;
  readonly #plan: PassPlan;
  readonly #keys: KeyMap;
  readonly #mappedOffset: bigint;
  /** The producers of which a transactional batch, even an empty one, has been seen since their last marker. */
  readonly #inTransaction = new Set<bigint>();

  constructor(plan: PassPlan, keys: KeyMap, mappedOffset: bigint) {
    this.#plan = plan;
    this.#keys = keys;
    this.#mappedOffset = mappedOffset;
  }

  sift(batch: Batch, aborts: AbortsAhead, isPastOldFormatHorizon: boolean): Sifted {
    const producer = producerOf(batch.bytes);
    if (!producer) return { bytes: batch.isControl ? batch.bytes : this.#siftRecords(batch, isPastOldFormatHorizon) };
    const { producerId, isTransactional } = producer;
    const abort = isTransactional ? aborts.of(producerId, batch) : undefined;
    let bytes: Buffer | undefined;
    if (batch.isControl) {
      const isMarker = markerOf(batch) !== undefined;
      if (isMarker && this.#inTransaction.delete(producerId)) return { bytes: batch.bytes, abort };
      if (isMarker) bytes = this.#hasExpired(batch) ? undefined : this.#withHorizon(batch.bytes);
      else if (batch.sizeBytes > BATCH_HEADER_BYTES) bytes = batch.bytes;
    } else {
      if (isTransactional) this.#inTransaction.add(producerId);
      if (!abort) bytes = this.#siftRecords(batch, false);
    }
    return { bytes: bytes ?? (this.#holdsProducerState(batch, producer) ? emptied(batch.bytes) : undefined) };
  }

  #siftRecords(batch: Batch, isPastOldFormatHorizon: boolean): Buffer | undefined {
    const isOldFormat = magicOf(batch.bytes) < 2;
    const dropsTombstones = isOldFormat ? isPastOldFormatHorizon : this.#hasExpired(batch);
    let hasTombstones = false;
    const bytes = thinEntry(batch, ({ offset, key, value }) => {
      if (offset >= this.#mappedOffset) return true;
      if (!key || offset < (this.#keys.get(key) ?? offset) || (!value && dropsTombstones)) return false;
      hasTombstones ||= !value;
      return true;
    });
    // A tombstone's time starts to run only once the values before it are gone.
    if (!bytes || !hasTombstones || isOldFormat || batch.endOffset > this.#mappedOffset) return bytes;
    const stamped = this.#withHorizon(bytes);
    this.latestHorizonMs = Math.max(this.latestHorizonMs, Number(deleteHorizonOf(stamped) ?? -Infinity));
    return stamped;
  }

  #hasExpired({ bytes }: Batch): boolean {
    return (deleteHorizonOf(bytes) ?? Infinity) <= this.#plan.wallMs;
  }

  #withHorizon(bytes: Buffer): Buffer {
    const horizonMs = this.#plan.wallMs + this.#plan.deleteRetentionMs;
    if (deleteHorizonOf(bytes) !== undefined || horizonMs > MAX_HORIZON_MS) return bytes;
    return withDeleteHorizon(bytes, BigInt(horizonMs));
  }

  /** A replica that copies the log learns a producer's sequence from its last batch, and its epoch from a marker. */
  #holdsProducerState(batch: Batch, { producerId, producerEpoch }: BatchProducer): boolean {
    const known = this.#plan.producers.get(producerId);
    if (known?.lastOffset !== undefined) return known.lastOffset === batch.endOffset - 1n;
    return batch.isControl && known?.epoch === producerEpoch;
  }
}
