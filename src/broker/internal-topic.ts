import type { Cancel } from "../base/clock.ts";
import type { Marker } from "../protocol/transactional-batch.ts";
import type { TransactionalProducer } from "./transactions/ports.ts";

/** A partition of an internal topic, for as long as this broker leads it in one leader epoch. */
export interface LedPartition {
  readonly index: number;
  readonly leaderEpoch: number;
  /** Aborts when that ends. Every call then fails with the KafkaError NOT_LEADER_OR_FOLLOWER. */
  readonly ended: AbortSignal;
  /**
   * Whole batches from the start of the log to its end, a slice at a time, with turns for other work in between.
   * They come decompressed, and messages of the old formats do not keep their offsets.
   */
  readAll(): AsyncIterable<Buffer>;
  /**
   * Appends one batch at once, so batches keep the order of the calls. Resolves to its base offset when the ISR has it,
   * and rejects with the KafkaError that a producer with acks=all would get.
   */
  append(batch: Buffer, timeoutMs: number): Promise<bigint>;
  /** Resolves when the ISR has all that the log holds now, however long that takes. */
  untilReplicated(): Promise<void>;
  /** Calls `write` at a moment when it may append to the producer's transaction, or rejects with the KafkaError why not. */
  inTransaction<T>(producer: TransactionalProducer, write: () => Promise<T>): Promise<T>;
  /** The listener hears of each marker as it is appended. A marker's verdict is final even before the ISR has it. */
  onMarker(listener: (marker: Marker) => void): void;
}

/** How a coordinator keeps its state in a replicated topic. */
export interface InternalTopics {
  /** Calls the listener for each partition of the topic that this broker leads, now and at each new leader epoch. */
  onLeading(topicName: string, listener: (partition: LedPartition) => void): Cancel;
}
