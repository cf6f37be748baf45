// Apache's controllers wrap a change that spans batches in a transaction. Pontoon's never begin one.
import { RECORD_TYPES } from "./records.ts";

const { BeginTransaction, EndTransaction, AbortTransaction } = RECORD_TYPES;

/**
 * Holds committed batches back until one ends outside a transaction. So no image shows part of one, and every image
 * ends where a snapshot may.
 */
export class TransactionGate {
  #held: Buffer[] = [];
  /** Where among the held values the open transaction begins. */
  #start: number | undefined;

  /** The values that were held back and would outlast an abort. Undefined unless a transaction is open. */
  get beforeOpenTransaction(): readonly Buffer[] | undefined {
    return this.#start === undefined ? undefined : this.#held.slice(0, this.#start);
  }

  /** The values to replay now, as one batch, or undefined while a transaction is open. */
  pass(values: readonly Buffer[]): readonly Buffer[] | undefined {
    if (this.#start === undefined && !values.some((value) => typeOf(value) === BeginTransaction.id)) return values;
    for (const value of values) {
      const type = typeOf(value);
      if (type === AbortTransaction.id) this.#held.length = this.#start ?? this.#held.length;
      if (type === BeginTransaction.id) this.#start ??= this.#held.length;
      else if (type === EndTransaction.id || type === AbortTransaction.id) this.#start = undefined;
      else this.#held.push(value);
    }
    return this.#start === undefined ? this.#held.splice(0) : undefined;
  }
}

/** The frame's version and the type are varints, and no known one needs a second byte. */
function typeOf(value: Buffer): number | undefined {
  return value[1];
}
