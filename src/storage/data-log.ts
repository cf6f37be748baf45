// What a broker sees of one partition's log.

import type { Loan } from "../base/buffer-pool.ts";
import type { Uuid } from "../base/uuid.ts";
import type { KafkaError } from "../protocol/error-codes.ts";
import type { Batch } from "../protocol/record-batch.ts";
import type { EpochEnd } from "./partition-log.ts";

export interface PartitionId {
  readonly topicName: string;
  readonly topicId: Uuid;
  readonly index: number;
}

export interface Appended {
  readonly baseOffset: bigint;
  /** Exclusive. */
  readonly endOffset: bigint;
  /** The batch's largest timestamp. For a duplicate, like the offsets, it is that of the first copy. */
  readonly maxTimestampMs: bigint;
  /** An idempotent producer sent the batch before, so nothing was written. */
  readonly isDuplicate: boolean;
}

/** A coordinator writes markers and a transaction's offsets, which have no sequence numbers. */
export type Origin = "producer" | "coordinator";

export interface ProducerState {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  /** -1 if it has no batch in this epoch. */
  readonly lastSequence: number;
  readonly lastTimestampMs: bigint;
  /** Of its last marker; -1 before the first. */
  readonly coordinatorEpoch: number;
  /** Undefined unless it has a transaction open. */
  readonly transactionFirstOffset: bigint | undefined;
}

export interface ReadRequest {
  readonly offset: bigint;
  /** No batch that ends past this is returned. */
  readonly endOffset: bigint;
  readonly maxBytes: number;
  /** Return the first batch even if it exceeds `maxBytes`. */
  readonly atLeastOneBatch: boolean;
  /** Where the result's memory may come from. */
  readonly loan?: Loan | undefined;
}

export interface ReadResult {
  /** Whole batches from one segment, with their checksums checked. The first may begin before the offset. */
  readonly bytes: Buffer;
  /** Where the next read starts. */
  readonly nextOffset: bigint;
}

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: bigint;
}

/**
 * A small handle that holds no file. Everything is synchronous. Once the directory is offline, every member except
 * the first three throws the KafkaError KAFKA_STORAGE_ERROR. Do not use it after its partition is deleted.
 * Always: startOffset <= lastStableOffset <= highWatermark <= endOffset.
 */
export interface DataLog {
  /** Where the log is, or where its first write will put it. Undefined if that may be a directory that never opened. */
  readonly directoryId: Uuid | undefined;
  readonly isOnline: boolean;
  /** It has a folder: one was found at start, or it has been written since. */
  readonly isOnDisk: boolean;
  readonly startOffset: bigint;
  readonly endOffset: bigint;
  /** Survives a restart, though after a crash it may be a few seconds old. */
  readonly highWatermark: bigint;
  readonly lastStableOffset: bigint;
  /** Of the last batch. Undefined if there is none, or it predates epochs. */
  readonly lastEpoch: number | undefined;
  readonly sizeBytes: number;
  /** By the indexes, so its record may be gone. -1 if there is none. */
  readonly maxTimestampMs: bigint;

  /** Moves it either way, but never outside the log. */
  setHighWatermark(offset: bigint): void;

  /**
   * Gives one checked batch of format v2 the next offsets, changing its bytes in place. Throws the KafkaError
   * OUT_OF_ORDER_SEQUENCE_NUMBER, INVALID_PRODUCER_EPOCH, INVALID_TXN_STATE, TRANSACTION_COORDINATOR_FENCED or
   * RECORD_LIST_TOO_LARGE.
   */
  appendAsLeader(batch: Buffer, leaderEpoch: number, origin?: Origin): Appended;
  /**
   * Appends a fetch's records byte for byte, less a partial batch at the end and any from an epoch above `leaderEpoch`.
   * Throws the KafkaError CORRUPT_MESSAGE, having appended nothing, if a checksum fails or offsets go back.
   */
  appendAsFollower(records: Buffer, leaderEpoch: number): void;

  /** Throws the KafkaError OFFSET_OUT_OF_RANGE outside start to end, and CORRUPT_MESSAGE if the first batch is damaged. */
  read(request: ReadRequest): ReadResult;
  /** Those that overlap the range, for a read_committed fetch: pass a read's `offset` and `nextOffset`. */
  abortedTransactions(startOffset: bigint, endOffset: bigint): AbortedTransaction[];
  producer(producerId: bigint): ProducerState | undefined;
  producers(): ProducerState[];
  /** Of the batches that end past the offset, the first whose header claims a record at or after the time. It is checked. */
  firstBatchReaching(timestampMs: bigint, offset: bigint): Batch | undefined;
  /** For records that cannot be read under a good checksum. Logs the first such problem, and returns the error to throw. */
  reportDamage(problem: string, offset: bigint | undefined): KafkaError;

  /**
   * Kafka's answer to "where does this epoch end?"; undefined stands for (-1, -1). An election writes nothing here, so a
   * leader passes its current epoch, which counts as starting at the end of the log until it has a batch.
   */
  endOfEpoch(epoch: number, currentLeaderEpoch?: number): EpochEnd | undefined;
  /** Undefined outside the log, and for messages that predate epochs. */
  epochAt(offset: bigint): number | undefined;

  /** Drops the batch that holds the offset, and all after it. Below the start, it is `restartAt`. */
  truncateTo(offset: bigint): void;
  /** Drops everything, and goes on from the offset. */
  restartAt(offset: bigint): void;
  /** Never lowers it, nor takes it past the high watermark. Durable after the store's next `checkpoint`. */
  raiseStartOffset(offset: bigint): void;
}
