import { join } from "node:path";
import { larger, smaller } from "../../base/bigint.ts";
import { invariant } from "../../base/errors.ts";
import type { Uuid } from "../../base/uuid.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { readInt64 } from "../../protocol/int64.ts";
import { entriesIn } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { AT, type Batch, placeBatch } from "../../protocol/record-batch.ts";
import type {
  AbortedTransaction,
  Appended,
  DataLog,
  Origin,
  ProducerState,
  ReadRequest,
  ReadResult,
} from "../data-log.ts";
import { epochAt } from "../leader-epochs.ts";
import type { LogConfig } from "../log-config.ts";
import type { EpochEnd } from "../partition-log.ts";
import type { LeftAs } from "./load-log.ts";
import { LogState, type StateFields } from "./log-state.ts";
import { OpenLog } from "./open-log.ts";
import { findAborted, firstBatchReaching, nothingRead, readBatches } from "./read-log.ts";
import type { RecentlyUsed } from "./recently-used.ts";
import { damagedLog, type LogResources } from "./resources.ts";
import { problemIn } from "./segment-files.ts";

/** What a log needs of the directory that it is in. */
export interface LogHome extends LogResources {
  readonly path: string;
  readonly id: Uuid | undefined;
  readonly isOnline: boolean;
  readonly failure: Error | undefined;
  /** Whether the checkpoints may be behind. */
  hasChanges: boolean;
  readonly openLogs: RecentlyUsed<StoredLog, StoredLog>;
  /** When each log that has a `flush.ms` must next be synced. */
  readonly flushDeadlinesMs: Map<StoredLog, number>;
  /** When the cleaner must next look at each log, by the wall clock. */
  readonly compactionDueMs: Map<StoredLog, number>;
  configOf(topicName: string): LogConfig | undefined;
  /** Makes the log's directory. */
  create(log: StoredLog): void;
  checkpoint(): void;
  /** Does nothing if the directory is offline, and takes it offline if the disk fails the action. */
  attempt<T>(action: () => T): T | undefined;
  /** Goes offline if the disk is to blame for the error, and otherwise throws it. */
  fail(error: unknown): void;
}

/** A partition of this broker. It gets a directory at its first write, and opens its log only to touch records. */
export class StoredLog implements DataLog {
  /** Changes when the log is moved. */
  home: LogHome;
  readonly topicName: string;
  readonly index: number;
  /** Undefined for a directory that has not yet been checked against the metadata. */
  topicId: Uuid | undefined;
  /** Until the log has been opened once, it holds only what the checkpoints say. */
  readonly state = new LogState();
  #phase: LeftAs | "unwritten" | "dropped";
  #open: OpenLog | undefined;
  #hasReportedDamage = false;

  constructor(home: LogHome, topicName: string, index: number, phase: LeftAs | "unwritten") {
    this.home = home;
    this.topicName = topicName;
    this.index = index;
    this.#phase = phase;
  }

  get path(): string {
    return join(this.home.path, `${this.topicName}-${this.index}`);
  }

  get isOnDisk(): boolean {
    return this.#phase !== "unwritten" && this.#phase !== "dropped";
  }

  get directoryId(): Uuid | undefined {
    return this.home.id;
  }

  get isOnline(): boolean {
    return this.home.isOnline && this.#phase !== "dropped";
  }

  get startOffset(): bigint {
    return this.#known.startOffset;
  }

  get endOffset(): bigint {
    return this.#known.endOffset;
  }

  get highWatermark(): bigint {
    return this.#known.highWatermark;
  }

  get lastStableOffset(): bigint {
    return this.#known.lastStableOffset;
  }

  get lastEpoch(): number | undefined {
    return this.#known.epochs.at(-1)?.epoch;
  }

  get sizeBytes(): number {
    return this.#known.sizeBytes;
  }

  get maxTimestampMs(): bigint {
    if (this.sizeBytes === 0) return -1n;
    return this.#reading(undefined, ({ segments }) =>
      segments.reduce((newestMs, { index }) => larger(newestMs, index.maxTimestampMs), -1n),
    );
  }

  setHighWatermark(offset: bigint): void {
    if (offset === this.highWatermark) return;
    this.state.setHighWatermark(offset);
    this.home.hasChanges = true;
  }

  appendAsLeader(bytes: Buffer, leaderEpoch: number, origin: Origin = "producer"): Appended {
    const batch = placeBatch(bytes, this.endOffset, leaderEpoch);
    const config = this.#config;
    if (bytes.length > config.segmentBytes) {
      const message = `The batch has ${bytes.length} bytes, but the topic's segment.bytes is ${config.segmentBytes}.`;
      throw new KafkaError("RECORD_LIST_TOO_LARGE", message);
    }
    return this.use((log) => {
      const duplicate = log.producers.check(batch, origin);
      if (duplicate) return duplicate;
      this.#append(log, bytes, [batch], config);
      const { baseOffset, endOffset, maxTimestampMs } = batch;
      return { baseOffset, endOffset, maxTimestampMs, isDuplicate: false };
    });
  }

  appendAsFollower(records: Buffer, leaderEpoch: number): void {
    const { startOffset, endOffset } = this.#known;
    const batches: Batch[] = [];
    const problem = problemIn(() => {
      for (const batch of entriesIn(records)) {
        if (batch.leaderEpoch > leaderEpoch) break;
        const expected = batches.at(-1)?.endOffset ?? endOffset;
        // DeleteRecords can leave a leader's start in the middle of a batch.
        const holdsStart = batches.length === 0 && startOffset === endOffset && batch.endOffset > endOffset;
        if (batch.baseOffset < (holdsStart ? 0n : expected)) {
          throw new DecodeError(`a batch starts at offset ${batch.baseOffset}, below ${expected}`);
        }
        batches.push(batch);
      }
    });
    if (problem) throw new KafkaError("CORRUPT_MESSAGE", `The leader's records cannot be appended: ${problem}.`);
    const [first] = batches;
    if (!first) return;
    const config = this.#config;
    if (first.baseOffset < endOffset) this.restartAt(first.baseOffset);
    this.use((log) => this.#append(log, records, batches, config));
    if (first.baseOffset >= endOffset) return;
    this.setHighWatermark(startOffset);
    this.raiseStartOffset(startOffset);
  }

  read(request: ReadRequest): ReadResult {
    const { startOffset, endOffset } = this.#known;
    const { offset } = request;
    if (offset < startOffset || offset > endOffset) {
      throw new KafkaError("OFFSET_OUT_OF_RANGE", `Offset ${offset} is outside ${startOffset} to ${endOffset}.`);
    }
    if (offset >= smaller(endOffset, request.endOffset) || (request.maxBytes <= 0 && !request.atLeastOneBatch)) {
      return nothingRead(offset);
    }
    const result = this.#reading(offset, ({ segments }) => readBatches(segments, this.state, request));
    this.#noteGap(offset, result.bytes);
    return result;
  }

  abortedTransactions(startOffset: bigint, endOffset: bigint): AbortedTransaction[] {
    if (startOffset >= smaller(endOffset, this.endOffset)) return [];
    return this.use(({ segments }) => findAborted(segments, startOffset, endOffset));
  }

  producer(producerId: bigint): ProducerState | undefined {
    return this.endOffset === 0n ? undefined : this.use(({ producers }) => producers.stateOf(producerId));
  }

  producers(): ProducerState[] {
    if (this.endOffset === 0n) return [];
    return this.use(({ producers }) => [...producers.known.keys()].flatMap((id) => producers.stateOf(id) ?? []));
  }

  firstBatchReaching(timestampMs: bigint, offset: bigint): Batch | undefined {
    if (this.sizeBytes === 0) return undefined;
    return this.#reading(undefined, ({ segments }) => firstBatchReaching(segments, timestampMs, offset));
  }

  endOfEpoch(epoch: number, currentLeaderEpoch?: number): EpochEnd | undefined {
    return this.#known.endOfEpoch(epoch, currentLeaderEpoch);
  }

  epochAt(offset: bigint): number | undefined {
    return offset >= this.startOffset && offset < this.endOffset ? epochAt(this.state.epochs, offset) : undefined;
  }

  truncateTo(offset: bigint): void {
    if (offset >= this.endOffset) return;
    if (offset < this.startOffset) this.restartAt(offset);
    else this.#cut((log) => log.truncateTo(offset));
  }

  restartAt(offset: bigint): void {
    if (offset !== this.endOffset || this.sizeBytes > 0) this.#cut((log) => log.restartAt(offset));
  }

  raiseStartOffset(offset: bigint): void {
    const startOffset = smaller(offset, this.highWatermark);
    if (startOffset > this.state.startOffset) this.use((log) => log.raiseStartOffset(startOffset));
  }

  /** Opens the log only if it may have something to drop. Producers that wrote no later than `silentSinceMs` expire. */
  applyRetention(wallMs: number, silentSinceMs: number): void {
    this.#open?.producers.forgetSilentSince(silentSinceMs);
    const config = this.home.configOf(this.topicName);
    if (!config || !this.isOnDisk || (config.retentionMs === Infinity && config.retentionBytes === Infinity)) return;
    const wasOpen = this.#open !== undefined;
    const { sizeBytes, oldestSegmentMs } = this.#known;
    if (sizeBytes > config.retentionBytes || (sizeBytes > 0 && wallMs - oldestSegmentMs > config.retentionMs)) {
      this.#reading(undefined, (log) => log.applyRetention(config, wallMs));
    }
    if (!wasOpen) this.home.openLogs.close(this);
  }

  reportDamage(problem: string, offset: bigint | undefined): KafkaError {
    const { message, fix } = damagedLog(this.path, problem);
    if (!this.#hasReportedDamage) this.home.logger.error({ offset, cause: message, fix }, "a log is damaged");
    this.#hasReportedDamage = true;
    return new KafkaError("CORRUPT_MESSAGE", `The log of ${this.topicName}-${this.index} is damaged.`);
  }

  /** Runs the action on the open log. A fault of the disk takes the directory offline. */
  use<T>(action: (log: OpenLog) => T): T {
    if (!this.isOnline) throw this.#offline();
    try {
      return action(this.open());
    } catch (error) {
      this.home.fail(error);
      throw this.#offline();
    }
  }

  /** As `use`, for upkeep: a log that was closed is closed again, and damage fails only the action. */
  visit<T>(action: (log: OpenLog) => T): T {
    const wasOpen = this.#open !== undefined;
    const result = this.#reading(undefined, action);
    if (!wasOpen) this.home.openLogs.close(this);
    return result;
  }

  /** Throws what went wrong as it is. */
  open(): OpenLog {
    this.home.openLogs.use(this, () => this);
    // Making room closes another log, which may fail.
    if (this.home.failure) throw this.home.failure;
    this.home.hasChanges = true;
    if (this.#open) return this.#open;
    if (this.#phase === "unwritten") {
      this.home.create(this);
      this.#phase = "stopped";
    }
    invariant(this.#phase !== "dropped", "a dropped log stays closed");
    try {
      this.#open = new OpenLog(this.home, this.path, this.state, this.#phase);
    } catch (error) {
      throw error instanceof DecodeError ? damagedLog(this.path, error.message) : error;
    }
    this.#phase = "closed";
    return this.#open;
  }

  /** Takes what another thread found when it opened and closed the log. */
  adopt(state: StateFields): void {
    invariant(this.#phase === "crashed" || this.#phase === "stopped", "only a log that was never open is loaded");
    Object.assign(this.state, state);
    this.#phase = "closed";
  }

  /** For `openLogs` to call. */
  close(): void {
    const open = this.#open;
    this.#open = undefined;
    try {
      if (this.isOnline) open?.close();
      else open?.closeFiles();
    } catch (error) {
      this.home.fail(error);
    }
  }

  /** Lets go of the files without writing to them, for good. */
  drop(): void {
    this.#phase = "dropped";
    this.state.generation++;
    this.home.openLogs.close(this);
    this.home.flushDeadlinesMs.delete(this);
    this.home.compactionDueMs.delete(this);
  }

  get #known(): LogState {
    if (!this.isOnline) throw this.#offline();
    if (this.#phase === "stopped") this.use(() => {});
    return this.state;
  }

  get #config(): LogConfig {
    const config = this.home.configOf(this.topicName);
    if (!config) throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", `There is no topic ${this.topicName}.`);
    return config;
  }

  #append(log: OpenLog, bytes: Buffer, batches: readonly Batch[], config: LogConfig): void {
    const { flushDeadlinesMs, clock } = this.home;
    log.append(bytes, batches, config);
    if (config.isCompacted) this.home.compactionDueMs.set(this, 0);
    if (config.flushMs === 0 || this.state.endOffset - this.state.recoveryPoint >= config.flushMessages) log.flush();
    else if (config.flushMs < Infinity && !flushDeadlinesMs.has(this)) {
      flushDeadlinesMs.set(this, clock.nowMs() + config.flushMs);
    }
  }

  /** Before any new write, the checkpoints must stop vouching for the offsets that it will reuse. */
  #cut(cut: (log: OpenLog) => void): void {
    const vouchedOffset = larger(this.state.recoveryPoint, this.state.highWatermark);
    this.use((log) => {
      cut(log);
      if (this.state.endOffset < vouchedOffset) this.home.checkpoint();
    });
  }

  /** Damage that a read meets fails that read alone, since the rest of the log is still good. */
  #reading<T>(offset: bigint | undefined, read: (log: OpenLog) => T): T {
    return this.use((log) => {
      try {
        return read(log);
      } catch (error) {
        throw error instanceof DecodeError ? this.reportDamage(error.message, offset) : error;
      }
    });
  }

  /** It cannot be refused: a topic that was once compacted has gaps too. */
  #noteGap(offset: bigint, bytes: Buffer): void {
    // A compressed message of the old formats carries its last offset, so only a v2 batch shows where it starts.
    if (this.#hasReportedDamage || bytes[AT.magic] !== 2) return;
    const nextOffset = readInt64(bytes, AT.baseOffset);
    if (nextOffset <= larger(offset, this.state.dirtyOffset) || this.#config.isCompacted) return;
    this.#hasReportedDamage = true;
    const fields = { directory: this.path, offset, nextOffset };
    this.home.logger.error(fields, "records are missing from a log; unless it was once compacted, a segment was lost");
  }

  #offline(): KafkaError {
    return new KafkaError("KAFKA_STORAGE_ERROR", `The log of ${this.topicName}-${this.index} is offline.`);
  }
}
