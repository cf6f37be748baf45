import { join } from "node:path";
import { invariant, OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Uuid } from "../base/uuid.ts";
import { DecodeError } from "../protocol/reader.ts";
import { type Batch, placeBatch } from "../protocol/record-batch.ts";
import type { Disk } from "./disk.ts";
import { type EpochStart, epochAt, writeLeaderEpochs } from "./leader-epochs.ts";
import { LogTail } from "./log-tail.ts";
import { recoverLog } from "./recover-log.ts";
import { RecoveryPoint } from "./recovery-point.ts";
import { expectBaseOffset, Segment } from "./segment.ts";
import { adoptTopicId, TOPIC_ID_FILE } from "./topic-id-file.ts";

/** Index entries hold positions and relative offsets as int32. */
export const MAX_INT32 = 0x7fffffff;

export interface PartitionLogOptions {
  readonly disk: Disk;
  readonly directory: string;
  readonly topicId: Uuid;
  readonly segmentBytes: number;
  readonly logger: Logger;
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: bigint;
}

/** One partition's directory, in Kafka's format. Appends are durable after a sync; every other change is on return. */
export class PartitionLog {
  readonly #disk: Disk;
  readonly #directory: string;
  readonly #segmentBytes: number;
  readonly #segments: Segment[];
  readonly #recoveryPoint: RecoveryPoint;
  readonly #tail = new LogTail();
  #epochs: readonly EpochStart[] = [];
  /** Rises when the end is cut or the log is closed, which voids a sync that began before. */
  #generation = 0;

  /** Creates the directory, or recovers it. */
  constructor({ disk, directory, topicId, segmentBytes, logger }: PartitionLogOptions) {
    this.#disk = disk;
    this.#directory = directory;
    this.#segmentBytes = Math.min(segmentBytes, MAX_INT32);
    disk.makeDirectory(directory);
    claimForTopic(disk, directory, topicId);
    const { segments, epochs } = recoverLog(disk, directory, logger);
    this.#segments = segments;
    if (segments.length === 0) this.#addSegment(0n);
    this.#setEpochs(epochs);
    this.#recoveryPoint = new RecoveryPoint(disk, directory, this.endOffset);
  }

  get startOffset(): bigint {
    return this.#segments[0]?.baseOffset ?? 0n;
  }

  get endOffset(): bigint {
    return this.#active.endOffset;
  }

  get syncedOffset(): bigint {
    return this.#recoveryPoint.offset;
  }

  /** Undefined while the log holds no batch. */
  get lastEpoch(): number | undefined {
    return this.#epochs.at(-1)?.epoch;
  }

  epochAt(offset: bigint): number | undefined {
    return offset < this.endOffset ? epochAt(this.#epochs, offset) : undefined;
  }

  /** The largest epoch in the log that is at most this one, and where it ends. */
  endOfEpoch(epoch: number): EpochEnd | undefined {
    const index = this.#epochs.findLastIndex((entry) => entry.epoch <= epoch);
    const found = this.#epochs[index];
    return found && { epoch: found.epoch, endOffset: this.#epochs[index + 1]?.startOffset ?? this.endOffset };
  }

  /** Gives one encoded batch the next offsets, and returns its end offset. The log keeps the bytes. */
  appendAsLeader(bytes: Buffer, epoch: number): bigint {
    invariant(epoch >= (this.lastEpoch ?? 0), `epoch ${epoch} follows epoch ${this.lastEpoch}`);
    this.#append(placeBatch(bytes, this.endOffset, epoch));
    return this.endOffset;
  }

  /** Throws DecodeError, having appended nothing, unless the batches continue the log. The log keeps the bytes. */
  appendAsFollower(batches: readonly Batch[]): void {
    let previous = { endOffset: this.endOffset, leaderEpoch: this.lastEpoch ?? 0 };
    for (const batch of batches) {
      expectBaseOffset(batch, previous.endOffset);
      if (batch.leaderEpoch < previous.leaderEpoch) throw new DecodeError("a batch's epoch goes back");
      previous = batch;
    }
    for (const batch of batches) this.#append(batch);
  }

  /**
   * Checked batches from the one that holds `offset`, none ending past `endOffset`. They may stop at a segment's end.
   * The first is returned even if it exceeds `maxBytes`.
   */
  read(offset: bigint, endOffset: bigint, maxBytes: number): Batch[] {
    if (offset >= endOffset) return [];
    const segment = this.#segmentOf(offset);
    const recent = this.#tail.read(offset, endOffset, maxBytes);
    if (recent) return recent;
    return segment.read(offset, endOffset, maxBytes, ({ baseOffset, leaderEpoch }) => {
      if (leaderEpoch !== this.epochAt(baseOffset))
        throw new DecodeError(`a batch has the wrong epoch, ${leaderEpoch}`);
    });
  }

  bytesBetween(startOffset: bigint, endOffset: bigint): number {
    return this.#segments.reduce((sum, one) => sum + one.positionOf(endOffset) - one.positionOf(startOffset), 0);
  }

  /** Syncs what has been appended so far. Once `done` is called without an error, `syncedOffset` has moved. */
  syncInBackground(done: (error: unknown) => void): void {
    const generation = this.#generation;
    const { endOffset } = this;
    this.#active.file.syncInBackground((syncError) => {
      let error: unknown = syncError;
      try {
        if (!error && generation === this.#generation) this.#recoveryPoint.raise(endOffset);
      } catch (writeError) {
        error = writeError;
      }
      done(error);
    });
  }

  /** Drops the batch that holds the offset, and all after it. */
  truncateTo(offset: bigint): void {
    if (offset >= this.endOffset) return;
    const segment = this.#segmentOf(offset);
    const position = segment.positionOf(offset);
    this.#generation++;
    this.#tail.clear();
    this.#recoveryPoint.lower(this.read(offset, this.endOffset, 0)[0]?.baseOffset ?? offset);
    while (this.#active !== segment) this.#delete(this.#segments.pop());
    segment.cutAt(position);
    this.#setEpochs(this.#epochs.filter(({ startOffset }) => startOffset < this.endOffset));
    this.#recoveryPoint.raise(this.endOffset);
  }

  /** Deletes the segments that end at or before the offset, except the one being written. */
  trimTo(offset: bigint): void {
    while (this.#segments[1] && this.#segments[1].baseOffset <= offset) this.#delete(this.#segments.shift());
    const { startOffset } = this;
    const epoch = this.epochAt(startOffset);
    const later = this.#epochs.filter((entry) => entry.startOffset > startOffset);
    this.#setEpochs(epoch === undefined ? [] : [{ epoch, startOffset }, ...later]);
  }

  /** Drops everything, and goes on from the offset. */
  restartAt(offset: bigint): void {
    this.#generation++;
    this.#tail.clear();
    this.#recoveryPoint.lower(0n);
    while (this.#segments.length > 0) this.#delete(this.#segments.pop());
    this.#setEpochs([]);
    this.#addSegment(offset);
    this.#recoveryPoint.raise(offset);
  }

  close(): void {
    this.#seal();
    this.abandon();
  }

  /** Closes without vouching for anything: after a failed fsync, a later one can succeed with the data lost. */
  abandon(): void {
    this.#generation++;
    for (const segment of this.#segments) segment.file.close();
    this.#recoveryPoint.close();
  }

  get #active(): Segment {
    const segment = this.#segments.at(-1);
    invariant(segment, "a log has a segment");
    return segment;
  }

  #segmentOf(offset: bigint): Segment {
    const segment = this.#segments.findLast(({ baseOffset }) => baseOffset <= offset);
    invariant(segment, `offset ${offset} is before the log's start, ${this.startOffset}`);
    return segment;
  }

  #append(batch: Batch): void {
    const { sizeBytes, baseOffset } = this.#active;
    const isFull = sizeBytes + batch.sizeBytes > this.#segmentBytes || batch.endOffset - baseOffset > MAX_INT32;
    if (sizeBytes > 0 && isFull) {
      this.#seal();
      this.#addSegment(batch.baseOffset);
    }
    // The checkpoint goes first, so that recovery can hold every batch to it.
    if (batch.leaderEpoch !== this.lastEpoch) {
      this.#setEpochs([...this.#epochs, { epoch: batch.leaderEpoch, startOffset: batch.baseOffset }]);
    }
    this.#active.append(batch);
    this.#tail.add(batch);
  }

  #seal(): void {
    this.#active.file.sync();
    this.#recoveryPoint.raise(this.endOffset);
    this.#active.writeIndexes();
  }

  #addSegment(baseOffset: bigint): void {
    this.#segments.push(new Segment(this.#disk, this.#directory, baseOffset));
    this.#active.writeIndexes();
    this.#disk.syncDirectory(this.#directory);
  }

  /** One at a time, from either end, so that a crash leaves no hole. */
  #delete(segment: Segment | undefined): void {
    segment?.delete();
    this.#disk.syncDirectory(this.#directory);
  }

  #setEpochs(epochs: readonly EpochStart[]): void {
    writeLeaderEpochs(this.#disk, this.#directory, epochs);
    this.#epochs = epochs;
  }
}

function claimForTopic(disk: Disk, directory: string, topicId: Uuid): void {
  const storedId = adoptTopicId(disk, directory, topicId);
  if (storedId !== topicId) {
    throw new OperatorError(
      `${join(directory, TOPIC_ID_FILE)} names topic id ${storedId}, but this partition's is ${topicId}.`,
      "The directory holds another topic's data. Move it aside.",
    );
  }
}
