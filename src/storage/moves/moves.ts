// Moves logs between a broker's directories, one at a time, while they are read and written.
import { join } from "node:path";
import { delay } from "../../base/clock.ts";
import { invariant } from "../../base/errors.ts";
import { Throttle } from "../../base/throttle.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { PartitionName } from "../data/directory-files.ts";
import type { LogDirectory, Shared } from "../data/log-directory.ts";
import type { StoredLog } from "../data/stored-log.ts";
import { adoptTopicId } from "../topic-id-file.ts";
import { FutureCopy, on } from "./future-copy.ts";
import { switchOver } from "./switch-over.ts";

/** The last step holds up requests, so it copies no more records than this. */
const LAST_STEP_BYTES = 8 * 1024 * 1024;
/** One large sync would delay every other on that disk. */
const SYNC_EVERY_BYTES = 32 * 1024 * 1024;

export class Moves {
  readonly #shared: Shared;
  readonly #directories: readonly LogDirectory[];
  readonly #onMoved: () => void;
  readonly #throttle: Throttle;
  readonly #stopping = new AbortController();
  /** In the order in which they were asked for. */
  readonly #copies = new Map<StoredLog, FutureCopy>();
  #running: Promise<void> | undefined;

  constructor(shared: Shared, directories: readonly LogDirectory[], onMoved: () => void) {
    this.#directories = directories;
    this.#shared = shared;
    this.#onMoved = onMoved;
    this.#throttle = new Throttle(shared.clock, () => shared.settings.moveBytesPerSecond);
  }

  copyOf(log: StoredLog): FutureCopy | undefined {
    return this.#copies.get(log);
  }

  /** Naming the log's own directory cancels its move. Throws KAFKA_STORAGE_ERROR. */
  start(log: StoredLog, target: LogDirectory): void {
    if (this.#copies.get(log)?.target === target) return;
    this.cancel(log);
    if (log.home === target || this.#stopping.signal.aborted) return;
    const isEmpty = !log.isOnDisk;
    if (isEmpty && log.isOnline) log.home = target;
    // That makes an empty log's folder, and settles what a crash left in any other.
    log.visit(() => {});
    if (isEmpty) this.#onMoved();
    else this.#begin(log, target);
  }

  /** For a `-future` directory that was found at start. Nothing vouches for what it holds, so the copy begins again. */
  resume(log: StoredLog | undefined, target: LogDirectory, future: PartitionName): void {
    unlessOffline(() => {
      const topicId = log?.isOnline && log.home !== target ? log.topicId : undefined;
      const path = join(target.path, future.name);
      if (!log || !topicId || on(target, () => adoptTopicId(target.disk, path, topicId)) !== topicId) {
        on(target, () =>
          target.setAside(future, "it is an unfinished copy of a partition that no other log directory serves"),
        );
        return;
      }
      this.start(log, target);
      on(target, () => target.discard(future));
    });
  }

  cancel(log: StoredLog): void {
    const copy = this.#copies.get(log);
    if (!copy) return;
    this.#copies.delete(log);
    log.state.isMoving = false;
    // The original may have been retired before its disk failed, and the next start would then remove it.
    if (copy.isFinished && !log.home.isOnline) return;
    copy.target.attempt(() => copy.target.discard({ name: copy.name, topicName: log.topicName, index: log.index }));
  }

  /** After a clean stop Kafka would trust a half-made copy's indexes, so only an empty one stays, to show what was asked. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
    for (const copy of [...this.#copies.values()]) unlessOffline(() => this.#beginAgain(copy));
  }

  #begin(log: StoredLog, target: LogDirectory): void {
    this.#copies.set(log, new FutureCopy(log, target, this.#shared.random));
    log.state.isMoving = true;
    if (!this.#stopping.signal.aborted) this.#running ??= this.#run();
  }

  #beginAgain({ log, target }: FutureCopy): void {
    this.cancel(log);
    if (log.isOnline) this.#begin(log, target);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    await delay(this.#shared.clock, 0, signal);
    for (const copy of this.#copies.values()) {
      if (signal.aborted) break;
      try {
        await this.#carryOut(copy);
      } catch (error) {
        // The directory at fault has reported itself.
        if (!(error instanceof KafkaError)) throw error;
        if (this.#copies.get(copy.log) === copy) this.cancel(copy.log);
      }
    }
    this.#running = undefined;
  }

  async #carryOut(copy: FutureCopy): Promise<void> {
    const { log } = copy;
    const isListed = (): boolean => this.#copies.get(log) === copy && !this.#stopping.signal.aborted;
    const isWanted = (): boolean => isListed() && log.state.generation === copy.generation;
    while (isWanted()) {
      await this.#catchUp(copy, isWanted);
      if (isWanted() && copy.lackingBytes() <= LAST_STEP_BYTES) return this.#switchTo(copy);
    }
    // The log was truncated.
    if (isListed()) this.#beginAgain(copy);
  }

  async #catchUp(copy: FutureCopy, isWanted: () => boolean): Promise<void> {
    let unsyncedBytes = 0;
    for (const sizeBytes of copy.catchUp()) {
      this.#throttle.spend(sizeBytes);
      unsyncedBytes += sizeBytes;
      if (unsyncedBytes >= SYNC_EVERY_BYTES) await copy.syncInBackground(isWanted);
      unsyncedBytes %= SYNC_EVERY_BYTES;
      do await delay(this.#shared.clock, this.#throttle.waitMs(), this.#stopping.signal);
      while (isWanted() && this.#throttle.waitMs() > 0);
      if (!isWanted()) return;
    }
    await copy.syncInBackground(isWanted);
  }

  #switchTo(copy: FutureCopy): void {
    const { log, target } = copy;
    const { topicName: topic, index: partition } = log;
    const source = this.#directories.find((directory) => directory === log.home);
    invariant(source, "a log that is moved is in a directory");
    switchOver(copy, source, this.#shared.random);
    this.#copies.delete(log);
    log.state.isMoving = false;
    this.#shared.logger.info({ topic, partition, from: source.path, to: target.path }, "moved a log");
    this.#onMoved();
  }
}

function unlessOffline(action: () => void): void {
  try {
    action();
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
  }
}
