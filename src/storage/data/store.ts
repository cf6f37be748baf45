import type { Cancel } from "../../base/clock.ts";
import { invariant } from "../../base/errors.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { Workers } from "../../base/workers.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { UNASSIGNED_DIRECTORY } from "../../protocol/messages/assign-replicas-to-dirs.ts";
import { Cleaner } from "../compaction/cleaner.ts";
import { startCompactorThread } from "../compaction/thread.ts";
import type { DataLog, PartitionId } from "../data-log.ts";
import type { StoreSettings } from "../log-config.ts";
import type { Catalog, LogDirectoryStatus, LogStore, LogStoreOptions, LogSummary, MoveStatus } from "../log-store.ts";
import { readDepartures } from "../moves/departures.ts";
import { Moves } from "../moves/moves.ts";
import { adoptTopicId } from "../topic-id-file.ts";
import { MAX_NAME_LENGTH } from "./directory-files.ts";
import { loadOnThreads } from "./load-on-threads.ts";
import { LogDirectory, type Shared } from "./log-directory.ts";
import { systemLogDisk } from "./log-disk.ts";
import { type OpenDirectories, openDirectories } from "./open-directories.ts";
import { RecentlyUsed } from "./recently-used.ts";
import { StoredLog } from "./stored-log.ts";
import { startUpkeep } from "./upkeep.ts";

export const MAX_OPEN_LOGS = 4_096;
export const MAX_OPEN_FILES = 2_048;
const MAX_PREFERENCES = 10_000;

/** Knows which directory each partition is in, and runs what works on them unasked. */
export class Store implements LogStore {
  readonly #options: LogStoreOptions;
  readonly #shared: Shared;
  readonly #open: OpenDirectories;
  /** Those on disk and those asked for, by topic name and then by index. */
  readonly #topics = new Map<string, Map<number, StoredLog>>();
  readonly #listeners = new Set<(directory: LogDirectoryStatus) => void>();
  /** Stands for the directories that failed at start, whose partitions are unknown. */
  #unknown: LogDirectory | undefined;
  /** Whether a partition was moved out of a directory. Known only if one failed at start. */
  readonly #departures = new Map<LogDirectory, ((partition: PartitionId) => boolean) | undefined>();
  readonly #moves: Moves;
  readonly #moveListeners = new Set<() => void>();
  /** By the names that the partitions' directories will have. */
  readonly #preferences = new RecentlyUsed<string, LogDirectory>(MAX_PREFERENCES, () => {});
  #cleaner: Cleaner | undefined;
  #catalog: Catalog | undefined;
  #placedCount = 0;
  #stopUpkeep: Cancel | undefined;
  #closing: Promise<void> | undefined;

  static openInLine(options: LogStoreOptions): Store {
    const store = new Store(options);
    try {
      for (const directory of store.#open.directories) directory.attempt(() => directory.recoverInLine());
      return store.#finishOpening();
    } catch (error) {
      store.#open.abandon();
      throw error;
    }
  }

  static async openOnThreads(options: LogStoreOptions, workers: Workers, signal: AbortSignal): Promise<Store> {
    const store = new Store(options);
    try {
      await loadOnThreads(store.#open.directories, workers, signal);
      if (store.#open.directories.some(({ hasCrashed }) => hasCrashed)) signal.throwIfAborted();
      return store.#finishOpening();
    } catch (error) {
      store.#open.abandon();
      throw error;
    }
  }

  private constructor(options: LogStoreOptions) {
    const { clock, random, logger, disk = systemLogDisk } = options;
    const { maxOpenLogs = MAX_OPEN_LOGS, maxOpenFiles = MAX_OPEN_FILES } = options;
    this.#options = options;
    this.#shared = {
      disk,
      clock,
      random,
      logger,
      files: new RecentlyUsed(maxOpenFiles, (file) => file.close()),
      openLogs: new RecentlyUsed(maxOpenLogs, (log) => log.close()),
      compactionDueMs: new Map(),
      settings: options.settings,
      configOf: (topicName) => this.#catalog?.configOf(topicName),
      onFailure: (directory) => {
        for (const listener of this.#listeners) {
          clock.after(0, () => this.#listeners.has(listener) && listener(statusOf(directory)));
        }
      },
    };
    this.#open = openDirectories(options, this.#shared);
    const { directories } = this.#open;
    this.#moves = new Moves(this.#shared, directories, () => {
      for (const listener of this.#moveListeners) listener();
    });
    for (const directory of directories) for (const log of directory.logs.values()) this.#register(log);
  }

  /** Once every log that crashed is recovered, or its directory is offline. */
  #finishOpening(): Store {
    const { directories } = this.#open;
    for (const directory of directories) if (directory.hasCrashed) directory.attempt(() => directory.checkpoint());
    if (directories.every(({ isOnline }) => isOnline)) return this;
    if (!directories.some(({ isOnline }) => isOnline)) throw directories[0]?.failure;
    this.#unknown = new LogDirectory("", this.#shared);
    this.#unknown.isOnline = false;
    for (const directory of directories)
      this.#departures.set(
        directory,
        directory.attempt(() => readDepartures(directory)),
      );
    return this;
  }

  get directories(): LogDirectoryStatus[] {
    return this.#open.directories.map(statusOf);
  }

  serve(catalog: Catalog): void {
    this.#catalog = catalog;
    for (const directory of this.#open.directories) {
      for (const log of directory.logs.values()) this.#claim(log, catalog.assignedTopicId(log.topicName, log.index));
    }
    for (const directory of this.#open.directories) {
      for (const future of directory.futures.splice(0)) {
        this.#moves.resume(this.#topics.get(future.topicName)?.get(future.index), directory, future);
      }
    }
    this.#stopUpkeep ??= startUpkeep(this.#open.directories, this.#shared, this.#options);
    const { compacts = true, startCompactor = startCompactorThread } = this.#options;
    if (compacts) this.#cleaner ??= new Cleaner(this.#shared, startCompactor);
    for (const topicName of this.#topics.keys()) this.onTopicConfigChange(topicName);
  }

  log(partition: PartitionId, assignedDirectoryId?: Uuid): DataLog {
    const { topicName, topicId, index } = partition;
    const known = this.#topics.get(topicName)?.get(index);
    if (known && this.#claim(known, topicId)) return known;
    const preferred = this.#preferences.take(`${topicName}-${index}`);
    const log = new StoredLog(this.#place(partition, assignedDirectoryId, preferred), topicName, index, "unwritten");
    log.topicId = topicId;
    this.#register(log);
    return log;
  }

  peek(partition: PartitionId, assignedDirectoryId?: Uuid): LogSummary {
    const { topicName, index } = partition;
    if (this.#choosesPlaces || this.has(topicName, index)) return this.log(partition, assignedDirectoryId);
    return new StoredLog(this.#place(partition, assignedDirectoryId, undefined), topicName, index, "unwritten");
  }

  has(topicName: string, index: number): boolean {
    return this.#topics.get(topicName)?.has(index) ?? false;
  }

  release({ topicName, topicId, index }: PartitionId): void {
    const log = this.#topics.get(topicName)?.get(index);
    if (log?.topicId === topicId && !log.isOnDisk && !this.#choosesPlaces) this.#retire(log, () => {});
  }

  delete({ topicName, topicId, index }: PartitionId): void {
    const log = this.#topics.get(topicName)?.get(index);
    if (log?.topicId !== topicId) return;
    this.#retire(log, (directory) => directory.discard({ name: `${topicName}-${index}`, topicName, index }));
  }

  move({ topicName, index }: PartitionId, path: string): void {
    const log = this.#topics.get(topicName)?.get(index);
    invariant(log, "only a log that was asked for is moved");
    this.#moves.start(log, this.#onlineDirectoryAt(path));
  }

  prefer(topicName: string, index: number, path: string): void {
    const [name, directory] = [`${topicName}-${index}`, this.#onlineDirectoryAt(path)];
    this.#preferences.take(name);
    if (name.length <= MAX_NAME_LENGTH) this.#preferences.use(name, () => directory);
  }

  moveOf({ topicName, index }: PartitionId): MoveStatus | undefined {
    const log = this.#topics.get(topicName)?.get(index);
    const copy = log && this.#moves.copyOf(log);
    return copy && { directoryId: copy.target.id, sizeBytes: copy.sizeBytes, endOffset: copy.endOffset };
  }

  onMoved(listener: () => void): void {
    this.#moveListeners.add(listener);
  }

  configure(settings: StoreSettings): void {
    this.#shared.settings = settings;
    for (const topicName of this.#topics.keys()) this.onTopicConfigChange(topicName);
    this.#cleaner?.wake();
  }

  onTopicConfigChange(topicName: string): void {
    const logs = this.#topics.get(topicName);
    if (!logs || !this.#shared.configOf(topicName)?.isCompacted) return;
    for (const log of logs.values()) if (log.isOnDisk) this.#shared.compactionDueMs.set(log, 0);
  }

  checkpoint(): void {
    for (const directory of this.#open.directories) directory.attempt(() => directory.checkpoint());
  }

  onDirectoryFailure(listener: (directory: LogDirectoryStatus) => void): Cancel {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(brokerEpoch = -1n): Promise<void> {
    this.#stopUpkeep?.();
    this.#listeners.clear();
    const stop = (directory: LogDirectory): Promise<void> => directory.stop(brokerEpoch);
    this.#closing ??= Promise.all([this.#cleaner?.stop(), this.#moves.stop()])
      .then(() => Promise.all(this.#open.directories.map(stop)))
      .then(this.#open.unlock);
    return this.#closing;
  }

  /** Until a log is written, only its object remembers which directory was chosen for it. */
  get #choosesPlaces(): boolean {
    return this.#open.directories.length > 1;
  }

  /** Says whether the log is that topic's, and sets it aside if not. One that names no topic is adopted by its name. */
  #claim(log: StoredLog, topicId: Uuid | undefined): boolean {
    if (topicId !== undefined) {
      log.topicId ??= this.#directoryOf(log)?.attempt(() => adoptTopicId(this.#shared.disk, log.path, topicId));
      // On a failed disk it may be this topic's, so no empty log may take its place.
      log.topicId ??= topicId;
      if (log.topicId === topicId) return true;
    }
    const { topicName, index } = log;
    const reason = topicId ? `it has topic id ${log.topicId}, not ${topicId}` : "this broker is no replica of it";
    this.#retire(log, (directory) => directory.setAside({ name: `${topicName}-${index}`, topicName, index }, reason));
    return false;
  }

  #retire(log: StoredLog, moveAway: (directory: LogDirectory) => void): void {
    const directory = log.isOnDisk ? this.#directoryOf(log) : undefined;
    this.#moves.cancel(log);
    log.drop();
    directory?.attempt(() => moveAway(directory));
    const partitions = this.#topics.get(log.topicName);
    partitions?.delete(log.index);
    if (partitions?.size === 0) this.#topics.delete(log.topicName);
  }

  #register(log: StoredLog): void {
    const partitions = this.#topics.get(log.topicName) ?? new Map<number, StoredLog>();
    this.#topics.set(log.topicName, partitions.set(log.index, log));
  }

  #directoryOf(log: StoredLog): LogDirectory | undefined {
    return this.#open.directories.find((directory) => directory === log.home);
  }

  #onlineDirectoryAt(path: string): LogDirectory {
    const directory = this.#open.directories.find((one) => one.path === path);
    if (!directory) throw new KafkaError("LOG_DIR_NOT_FOUND", "The broker has no log directory at that path.");
    if (!directory.isOnline) throw new KafkaError("KAFKA_STORAGE_ERROR", `The log directory ${path} is offline.`);
    return directory;
  }

  /** For a partition that was not found. If it may lie on a failed disk, starting it empty could lose its records. */
  #place(partition: PartitionId, assignedId: Uuid | undefined, preferred: LogDirectory | undefined): LogDirectory {
    const { directories } = this.#open;
    const assigned = assignedId === undefined ? undefined : directories.find(({ id }) => id === assignedId);
    if (this.#unknown && assigned && this.#departures.get(assigned)?.(partition)) return this.#unknown;
    const online = directories.filter(({ isOnline }) => isOnline);
    const candidates = online.length > 0 ? online : directories;
    const unknown = assignedId === UNASSIGNED_DIRECTORY ? undefined : this.#unknown;
    const directory =
      assigned ??
      unknown ??
      online.find((one) => one === preferred) ??
      candidates[this.#placedCount++ % candidates.length];
    invariant(directory, "a store has a directory");
    return directory;
  }
}

function statusOf({ path, id, isOnline }: LogDirectory): LogDirectoryStatus {
  return { path, id, isOnline };
}
