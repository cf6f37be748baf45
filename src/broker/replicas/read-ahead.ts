// Records must be read and checked before they can be sent. For a consumer that is catching up, that is done while it
// works through the reply before.
import { Loan } from "../../base/buffer-pool.ts";
import { type Clock, delay } from "../../base/clock.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { AbortedTransaction, ReadRequest, ReadResult } from "../../storage/data-log.ts";
import type { SessionPartition } from "./fetch-session.ts";
import type { Leader } from "./leader.ts";

export const MAX_READ_AHEAD_BYTES = 32 * 1024 * 1024;
export const READ_AHEAD_KEPT_MS = 5_000;

/** Where a consumer that is behind will go on. */
export interface Continuation {
  readonly partition: SessionPartition;
  readonly leader: Leader;
  readonly offset: bigint;
  readonly readsCommitted: boolean;
}

export interface ReadEarly extends ReadResult {
  /** Found with the records, since compaction may drop both before they are sent. Null unless they were asked for. */
  readonly abortedTransactions: AbortedTransaction[] | null;
}

interface Kept {
  readonly continuation: Continuation;
  readonly read: ReadEarly;
  readonly loan: Loan;
  /** The memory that was taken for the read, which may be more than it filled. */
  readonly chargedBytes: number;
  readonly sinceMs: number;
}

export class ReadAhead {
  readonly #clock: Clock;
  /** Oldest first. */
  readonly #kept = new Map<SessionPartition, Kept>();
  #chargedBytes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** One partition in each turn, until the consumer's next fetch comes. */
  async prepare(continuations: readonly Continuation[]): Promise<void> {
    const session = continuations[0]?.partition.session;
    const epoch = session?.nextEpoch;
    for (const continuation of continuations) {
      await delay(this.#clock, 0);
      if (session?.isClosed || session?.nextEpoch !== epoch) return;
      try {
        this.#read(continuation);
      } catch (error) {
        // The fetch will meet it too, and tell the consumer.
        if (!(error instanceof KafkaError)) throw error;
      }
    }
  }

  /** What was read for just this, if it fits the request. A log is never cut under one leader, so it still holds. */
  take({ partition, leader, offset, readsCommitted }: Continuation, request: ReadRequest): ReadEarly | undefined {
    const kept = this.#kept.get(partition);
    if (!kept) return undefined;
    const { continuation: expected, read } = kept;
    const fits =
      expected.leader === leader &&
      expected.offset === offset &&
      expected.readsCommitted === readsCommitted &&
      read.nextOffset <= request.endOffset &&
      read.bytes.length <= request.maxBytes;
    if (fits) kept.loan.passTo(request.loan);
    this.#drop(partition);
    return fits ? read : undefined;
  }

  dropStale(): void {
    for (const [partition, { sinceMs }] of this.#kept) {
      if (this.#clock.nowMs() - sinceMs < READ_AHEAD_KEPT_MS) return;
      this.#drop(partition);
    }
  }

  #read(continuation: Continuation): void {
    const { partition, leader, offset, readsCommitted } = continuation;
    const maxBytes = partition.wanted.partitionMaxBytes;
    this.#drop(partition);
    if (leader.isEnded || this.#chargedBytes + maxBytes > MAX_READ_AHEAD_BYTES) return;
    const { log } = leader;
    const endOffset = readsCommitted ? log.lastStableOffset : log.highWatermark;
    const loan = new Loan();
    const { bytes, nextOffset } = log.read({ offset, endOffset, maxBytes, atLeastOneBatch: false, loan });
    if (bytes.length === 0) return;
    const abortedTransactions = readsCommitted ? log.abortedTransactions(offset, nextOffset) : null;
    const read = { bytes, nextOffset, abortedTransactions };
    const chargedBytes = Math.max(maxBytes, bytes.buffer.byteLength);
    this.#kept.set(partition, { continuation, read, loan, chargedBytes, sinceMs: this.#clock.nowMs() });
    this.#chargedBytes += chargedBytes;
    if (this.#chargedBytes > MAX_READ_AHEAD_BYTES) this.#drop(partition);
  }

  #drop(partition: SessionPartition): void {
    const kept = this.#kept.get(partition);
    if (!kept) return;
    this.#kept.delete(partition);
    this.#chargedBytes -= kept.chargedBytes;
    kept.loan.giveBack();
  }
}
