// Apache's controllers wrap a change that spans batches in a transaction. Pontoon's never begin one.
import { Values } from "../raft/values.ts";
import { RECORD_TYPES } from "./records.ts";

const { BeginTransaction, EndTransaction, AbortTransaction } = RECORD_TYPES;
/** The frame's version and the type are varints, and no known one needs a second byte. */
const TYPE_AT = 1;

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
  pass(values: Values): Values | undefined {
    if (this.#start === undefined && !beginsTransaction(values)) return values;
    for (const value of values) {
      const type = value[TYPE_AT];
      if (type === AbortTransaction.id) this.#held.length = this.#start ?? this.#held.length;
      if (type === BeginTransaction.id) this.#start ??= this.#held.length;
      else if (type === EndTransaction.id || type === AbortTransaction.id) this.#start = undefined;
      else this.#held.push(value);
    }
    return this.#start === undefined ? Values.of(this.#held.splice(0)) : undefined;
  }
}

function beginsTransaction(values: Values): boolean {
  for (let index = 0; index < values.length; index++) {
    if (values.bytes[values.startOf(index) + TYPE_AT] === BeginTransaction.id) return true;
  }
  return false;
}
