import { join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { Lane } from "../../base/concurrency.ts";
import { invariant, messageOf, OperatorError } from "../../base/errors.ts";
import type { Logger } from "../../base/logger.ts";
import type { Random } from "../../base/random.ts";
import type { Uuid } from "../../base/uuid.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { META_FILE } from "../data-directory.ts";
import type { DiskFile } from "../disk.ts";
import type { LogConfig, StoreSettings } from "../log-config.ts";
import { adoptTopicId } from "../topic-id-file.ts";
import { Checkpoints } from "./checkpoints.ts";
import {
  establishDirectoryId,
  markCleanStop,
  type PartitionName,
  parsePartitionName,
  retiredName,
  setAsideFolder,
  takeCleanStop,
} from "./directory-files.ts";
import type { LogDisk } from "./log-disk.ts";
import type { RecentlyUsed } from "./recently-used.ts";
import { damagedLog } from "./resources.ts";
import { type LogHome, StoredLog } from "./stored-log.ts";

/** How many logs are synced at once at a stop. */
const SEALS_AT_ONCE = 16;

/** What the directories of a store have in common. */
export interface Shared {
  readonly disk: LogDisk;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  readonly files: RecentlyUsed<string, DiskFile>;
  readonly openLogs: RecentlyUsed<StoredLog, StoredLog>;
  readonly compactionDueMs: LogHome["compactionDueMs"];
  settings: StoreSettings;
  configOf(topicName: string): LogConfig | undefined;
  onFailure(directory: LogDirectory): void;
}

/** One of `log.dirs`. After its first fault it is offline for good, and nothing more is written to it. */
export class LogDirectory implements LogHome {
  readonly path: string;
  readonly disk: LogDisk;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly files: Shared["files"];
  readonly openLogs: Shared["openLogs"];
  readonly configOf: Shared["configOf"];
  readonly compactionDueMs: Shared["compactionDueMs"];
  readonly flushDeadlinesMs = new Map<StoredLog, number>();
  /** Those on disk, by the names of their directories. */
  readonly logs = new Map<string, StoredLog>();
  /** The copies of other directories' logs that were found at start. */
  readonly futures: PartitionName[] = [];
  id: Uuid | undefined;
  isOnline = true;
  /** Why it went offline. */
  failure: OperatorError | undefined;
  hasChanges = false;
  /** It has logs, and was not stopped cleanly. None may be used before all are recovered. */
  hasCrashed = false;
  readonly #shared: Shared;
  readonly #checkpoints: Checkpoints;
  readonly #background = new Set<Promise<void>>();
  readonly #removals = new Lane();
  /** They may name a partition that is gone, whose offsets a new one of that name must not inherit. */
  #hasStaleCheckpoints = true;
  #isStopping = false;

  constructor(path: string, shared: Shared) {
    this.path = path;
    this.#shared = shared;
    ({ disk: this.disk, clock: this.clock, logger: this.logger } = shared);
    ({ files: this.files, openLogs: this.openLogs, configOf: this.configOf } = shared);
    this.compactionDueMs = shared.compactionDueMs;
    this.#checkpoints = new Checkpoints(this.disk, path, this.logs);
  }

  listPartitions(): PartitionName[] {
    return this.disk.listDirectories(this.path).flatMap((name) => parsePartitionName(name) ?? []);
  }

  /** Opens no log. */
  load(partitions: readonly PartitionName[]): void {
    const wasClean = takeCleanStop(this.disk, this.path);
    for (const partition of partitions) {
      const { name, topicName, index, kind } = partition;
      if (kind === "future") this.futures.push(partition);
      if (kind === "delete") this.removeLater(name);
      if (kind !== "current") continue;
      this.logs.set(name, new StoredLog(this, topicName, index, wasClean ? "stopped" : "crashed"));
    }
    this.#checkpoints.read();
    this.hasCrashed = !wasClean && this.logs.size > 0;
    if (!this.hasCrashed) return;
    this.logger.info({ directory: this.path, partitions: this.logs.size }, "recovering logs after an unclean stop");
  }

  recoverInLine(): void {
    for (const log of this.hasCrashed ? this.logs.values() : []) {
      log.open().flush();
      this.openLogs.close(log);
    }
  }

  identify(): Uuid {
    this.id ??= establishDirectoryId(this.disk, this.path, this.#shared.random);
    return this.id;
  }

  create(log: StoredLog): void {
    invariant(log.topicId, "a new log has a topic id");
    const name = `${log.topicName}-${log.index}`;
    this.makeFolder(name);
    adoptTopicId(this.disk, log.path, log.topicId);
    this.logs.set(name, log);
  }

  makeFolder(name: string): void {
    const path = join(this.path, name);
    // An unmounted disk must not be replaced by a folder of the same name.
    if (!this.disk.exists(join(this.path, META_FILE))) throw damagedLog(this.path, `${META_FILE} has vanished`);
    if (this.disk.exists(path)) throw damagedLog(path, "it appeared while the broker was running");
    if (this.#hasStaleCheckpoints) this.checkpoint();
    this.disk.makeDirectory(path);
  }

  /** The name is free on return, and the files go in the background. */
  discard({ name, topicName, index }: Omit<PartitionName, "kind">): void {
    const retired = retiredName(topicName, index, "delete", this.#shared.random);
    this.disk.rename(join(this.path, name), join(this.path, retired));
    this.forget(name);
    this.removeLater(retired);
  }

  setAside({ name, topicName, index }: Omit<PartitionName, "kind">, reason: string): void {
    const folder = join(this.path, setAsideFolder(this.identify()));
    const to = join(folder, retiredName(topicName, index, "stray", this.#shared.random));
    this.disk.makeDirectory(folder);
    this.disk.rename(join(this.path, name), to);
    this.disk.syncDirectory(folder);
    this.disk.syncDirectory(this.path);
    this.forget(name);
    this.logger.warn(
      { partition: name, to, reason },
      "set a partition's directory aside; remove it once it is unwanted",
    );
  }

  checkpoint(): void {
    this.#checkpoints.write();
    this.#hasStaleCheckpoints = false;
  }

  checkpointInBackground(): void {
    if (!this.isOnline || !this.hasChanges || this.#checkpoints.isWritingInBackground) return;
    this.hasChanges = false;
    this.#watch(this.#checkpoints.writeInBackground());
  }

  flushWhatIsDue(): void {
    for (const [log, deadlineMs] of this.flushDeadlinesMs) {
      if (deadlineMs > this.clock.nowMs()) continue;
      this.flushDeadlinesMs.delete(log);
      this.attempt(() => this.inBackground(log.open().syncInBackground(log.state.endOffset)));
    }
  }

  readonly inBackground = (work: Promise<void>): void => {
    this.#watch(
      work.then(() => {
        this.hasChanges = true;
      }),
    );
  };

  attempt<T>(action: () => T): T | undefined {
    try {
      return this.isOnline ? action() : undefined;
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  fail(error: unknown): void {
    const isSystemError = error instanceof Error && "syscall" in error;
    if (!isSystemError && !(error instanceof OperatorError) && !(error instanceof DecodeError)) throw error;
    if (!this.isOnline) return;
    this.failure =
      error instanceof OperatorError
        ? error
        : new OperatorError(
            `Cannot use the log directory ${this.path}: ${messageOf(error)}.`,
            "Free some space, repair the disk or raise the limit on open files, then restart the broker.",
          );
    this.abandon();
    const { message, fix } = this.failure;
    this.logger.error({ directory: this.path, cause: message, fix }, "a log directory is offline");
    this.#shared.onFailure(this);
  }

  /** The mark of a clean stop is written last, and only if everything before it worked. */
  async stop(brokerEpoch: bigint): Promise<void> {
    this.#isStopping = true;
    // Checked again after each wait, in case a write came in meanwhile.
    while (this.#background.size > 0 || this.#unsealed().length > 0) await this.#sealAll();
    this.attempt(() => {
      this.checkpoint();
      markCleanStop(this.disk, this.path, brokerEpoch);
    });
    this.abandon();
  }

  /** Lets go of every file, vouching for nothing. */
  abandon(): void {
    this.isOnline = false;
    this.flushDeadlinesMs.clear();
    // After a failed sync a later one can succeed with the data lost, so none may count.
    for (const { state } of this.logs.values()) state.generation++;
    this.openLogs.closeWhere(({ home }) => home === this);
    this.files.closeWhere((path) => path.startsWith(join(this.path, "/")));
  }

  #unsealed(): StoredLog[] {
    return this.isOnline ? [...this.logs.values()].filter(({ state }) => !state.isSealed) : [];
  }

  async #sealAll(): Promise<void> {
    for (const [index, log] of this.#unsealed().entries()) {
      if (log.isOnline) this.attempt(() => this.inBackground(log.open().seal()));
      log.state.isSealed = true;
      if ((index + 1) % SEALS_AT_ONCE === 0) await Promise.all(this.#background);
    }
    await Promise.all(this.#background);
  }

  #watch(work: Promise<void>): void {
    const watched = work.catch((error) => this.fail(error)).finally(() => this.#background.delete(watched));
    this.#background.add(watched);
  }

  forget(name: string): void {
    this.logs.delete(name);
    this.#hasStaleCheckpoints = true;
  }

  /** One at a time. What a stop interrupts is taken up at the next start, by us or by Kafka. */
  removeLater(name: string): void {
    const remove = async (): Promise<void> => {
      if (this.isOnline && !this.#isStopping) await this.disk.removeInBackground(join(this.path, name));
    };
    this.inBackground(this.#removals.run(remove));
  }
}
