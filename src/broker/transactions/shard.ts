// The transactional ids of one partition of __transaction_state, for one leader epoch. A state takes effect only once
// the ISR has it. One whose write failed may still be in the log, which is harmless: nobody has acted on it, and each
// later record replaces it whole.

import { setMaxListeners } from "node:events";
import { messageOf } from "../../base/errors.ts";
import type { Logger } from "../../base/logger.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import { encodeBatch } from "../../protocol/record-batch.ts";
import type { BrokerContext } from "../context.ts";
import type { LedPartition } from "../internal-topic.ts";
import type { LedShard } from "../led-shards.ts";
import { isPrepared, listPartitions, type Transaction } from "./core/transaction.ts";
import { complete, fence, hasTimedOut, isUnusedSince } from "./core/transitions.ts";
import type { Markers } from "./markers.ts";
import { encodeTransaction, loadTransactions } from "./records.ts";

/** No id is added to a partition that has this many. All that the log holds are loaded, however many. */
export const MAX_IDS = 200_000;
const WRITE_TIMEOUT_MS = 10_000;
const EXPIRIES_AT_ONCE = 500;
/** Markers set every broker to work, so they give the reply to EndTxn this head start, unless someone waits for them. */
const MARKER_LINGER_MS = 1;

export class Shard implements LedShard {
  readonly #context: BrokerContext;
  readonly #partition: LedPartition;
  readonly #markers: Markers;
  readonly #logger: Logger;
  readonly #transactions = new Map<string, Transaction>();
  readonly #ongoing = new Set<string>();
  /** The ids whose state is being written, and those whose markers are. Each promise resolves when that is over. */
  readonly #writing = new Map<string, Promise<unknown>>();
  readonly #ending = new Map<string, Promise<unknown>>();
  /** The ids whose markers have yet to start, each with what starts them. */
  readonly #lingering = new Map<string, () => void>();
  readonly #closing = new AbortController();
  #refusal: number | undefined = ErrorCode.COORDINATOR_LOAD_IN_PROGRESS;

  constructor(context: BrokerContext, partition: LedPartition, markers: Markers) {
    this.#context = context;
    this.#partition = partition;
    this.#markers = markers;
    this.#logger = context.logger.child({ transactionsPartition: partition.index, leaderEpoch: partition.leaderEpoch });
    setMaxListeners(0, this.#closing.signal);
    this.#load().catch(context.onFatal);
  }

  get refusal(): number | undefined {
    return this.#refusal;
  }

  get transactions(): ReadonlyMap<string, Transaction> {
    return this.#transactions;
  }

  /** Hurries the step that the id is in the middle of, and resolves when that is over. Undefined if there is none. */
  busyWith(id: string): Promise<unknown> | undefined {
    this.#lingering.get(id)?.();
    return this.#writing.get(id) ?? this.#ending.get(id);
  }

  /** Stores the state that `decide` gives. Resolves to the id's state if all is well, and otherwise to the error code. */
  async change(
    id: string,
    decide: (current: Transaction | undefined, wallMs: number) => Transaction | number,
  ): Promise<Transaction | number> {
    if (this.#refusal !== undefined) return this.#refusal;
    if (this.#writing.has(id)) return ErrorCode.CONCURRENT_TRANSACTIONS;
    const current = this.#transactions.get(id);
    const next = decide(current, this.#context.clock.wallMs());
    if (typeof next === "number") return next === ErrorCode.NONE && current ? current : next;
    if (!current && this.#transactions.size >= MAX_IDS) {
      this.#logger.warn({ transactionalId: id, limit: MAX_IDS }, "refused a new id, since its partition is full");
      return ErrorCode.POLICY_VIOLATION;
    }
    const errorCode = await this.#write(id, next);
    return errorCode === ErrorCode.NONE ? next : errorCode;
  }

  abortTimedOut(): void {
    const wallMs = this.#context.clock.wallMs();
    for (const id of this.#ongoing) {
      const transaction = this.#transactions.get(id);
      if (!transaction || !hasTimedOut(transaction, wallMs) || this.#writing.has(id)) continue;
      this.#logger.info(
        { transactionalId: id, timeoutMs: transaction.timeoutMs },
        "aborting a transaction that timed out",
      );
      void this.#write(id, fence(transaction, wallMs));
    }
  }

  async expireUnusedSince(wallMs: number): Promise<void> {
    const writes: Promise<number>[] = [];
    for (const [id, transaction] of this.#transactions) {
      if (isUnusedSince(transaction, wallMs) && !this.#writing.has(id)) writes.push(this.#write(id, null));
      if (writes.length < EXPIRIES_AT_ONCE) continue;
      if ((await Promise.all(writes.splice(0))).some((errorCode) => errorCode !== ErrorCode.NONE)) return;
    }
  }

  async close(): Promise<void> {
    this.#refusal = ErrorCode.NOT_COORDINATOR;
    this.#closing.abort();
    this.#transactions.clear();
    this.#ongoing.clear();
  }

  async #load(): Promise<void> {
    const { signal } = this.#closing;
    let loaded: Map<string, Transaction>;
    try {
      loaded = await loadTransactions(this.#partition.readAll());
      // A verdict that only this replica has could be lost after some of its markers were written.
      await this.#partition.untilReplicated();
    } catch (error) {
      if (signal.aborted) return;
      this.#refusal = ErrorCode.COORDINATOR_NOT_AVAILABLE;
      const fix = "Move the leadership of this partition of __transaction_state to another replica.";
      this.#logger.error({ problem: messageOf(error), fix }, "cannot load the transactions of a partition");
      return;
    }
    if (signal.aborted) return;
    for (const [id, transaction] of loaded) this.#adopt(id, transaction);
    this.#refusal = undefined;
    const fields = { ids: loaded.size, open: this.#ongoing.size, ending: this.#ending.size };
    this.#logger[loaded.size > 0 ? "info" : "debug"](fields, "loaded the transactions of a partition");
  }

  #write(id: string, next: Transaction | null): Promise<number> {
    const written = this.#append(id, next).then((errorCode) => {
      this.#writing.delete(id);
      if (errorCode === ErrorCode.NONE && !this.#closing.signal.aborted) this.#adopt(id, next);
      return errorCode;
    });
    this.#writing.set(id, written);
    return written;
  }

  #adopt(id: string, transaction: Transaction | null): void {
    if (transaction) this.#transactions.set(id, transaction);
    else this.#transactions.delete(id);
    if (transaction?.status === "Ongoing") this.#ongoing.add(id);
    else this.#ongoing.delete(id);
    if (transaction && isPrepared(transaction)) {
      this.#ending.set(id, this.#finish(id, transaction).catch(this.#context.onFatal));
    }
  }

  #linger(id: string): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        cancel();
        this.#lingering.delete(id);
        resolve();
      };
      const cancel = this.#context.clock.after(MARKER_LINGER_MS, finish);
      this.#lingering.set(id, finish);
    });
  }

  async #finish(id: string, prepared: Transaction): Promise<void> {
    const { signal } = this.#closing;
    await this.#linger(id);
    const { producerId, producerEpoch, status } = prepared;
    const coordinatorEpoch = this.#partition.leaderEpoch;
    const marker = { producerId, producerEpoch, coordinatorEpoch, isCommit: status === "PrepareCommit" };
    await Promise.all(
      listPartitions(prepared).map(({ topic, partition }) =>
        this.#markers.deliver({ topic, partition, marker }, signal),
      ),
    );
    this.#ending.delete(id);
    if (signal.aborted) return;
    // Nobody waits for this record. Without it, or a later one, the next coordinator only sends the markers again.
    const completed = complete(prepared, this.#context.clock.wallMs());
    this.#adopt(id, completed);
    void this.#append(id, completed);
  }

  /** Resolves to the code for the client, and never rejects. */
  async #append(id: string, transaction: Transaction | null): Promise<number> {
    const { clock, onFatal } = this.#context;
    try {
      const batch = encodeBatch([encodeTransaction(id, transaction)], BigInt(clock.wallMs()));
      await this.#partition.append(batch, WRITE_TIMEOUT_MS);
      return ErrorCode.NONE;
    } catch (error) {
      if (!(error instanceof KafkaError)) onFatal(error);
      const errorCode = error instanceof KafkaError ? clientCodeOf(error.code) : ErrorCode.NOT_COORDINATOR;
      const level = errorCode === ErrorCode.NOT_COORDINATOR ? "debug" : "warn";
      this.#logger[level]({ transactionalId: id, problem: messageOf(error) }, "could not write a transaction's state");
      return errorCode;
    }
  }
}

function clientCodeOf(appendCode: number): number {
  switch (appendCode) {
    case ErrorCode.NOT_LEADER_OR_FOLLOWER:
    case ErrorCode.KAFKA_STORAGE_ERROR:
      return ErrorCode.NOT_COORDINATOR;
    case ErrorCode.MESSAGE_TOO_LARGE:
    case ErrorCode.RECORD_LIST_TOO_LARGE:
      return ErrorCode.UNKNOWN_SERVER_ERROR;
    default:
      return ErrorCode.COORDINATOR_NOT_AVAILABLE;
  }
}
