// A broker's log directories, and the partitions in them.
import type { Cancel, Clock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Random } from "../base/random.ts";
import type { Uuid } from "../base/uuid.ts";
import type { Workers } from "../base/workers.ts";
import type { Compactor } from "./compaction/compactor.ts";
import type { LogDisk } from "./data/log-disk.ts";
import type { DirectoryOptions } from "./data/open-directories.ts";
import { Store } from "./data/store.ts";
import type { UpkeepOptions } from "./data/upkeep.ts";
import type { DataLog, PartitionId } from "./data-log.ts";
import type { LogConfig, StoreSettings } from "./log-config.ts";

export interface LogStoreOptions extends DirectoryOptions, UpkeepOptions {
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  /** Until `configure` gives others. */
  readonly settings: StoreSettings;
  /** `log.cleaner.enable`; true by default. */
  readonly compacts?: boolean;
  readonly disk?: LogDisk;
  readonly startCompactor?: () => Compactor;
  /** How many logs keep their segment lists and producers in memory; 4,096 by default. */
  readonly maxOpenLogs?: number;
  /** 2,048 by default. */
  readonly maxOpenFiles?: number;
}

export interface LogDirectoryStatus {
  /** Absolute. */
  readonly path: string;
  /** Undefined only for a directory that could not be opened. */
  readonly id: Uuid | undefined;
  readonly isOnline: boolean;
}

/** The copy of a log that is on its way to another directory. */
export interface MoveStatus {
  readonly directoryId: Uuid | undefined;
  readonly sizeBytes: number;
  /** The copy has at least the records below it. */
  readonly endOffset: bigint;
}

export type LogSummary = Pick<DataLog, "directoryId" | "isOnline" | "isOnDisk" | "sizeBytes" | "endOffset">;

/** What the metadata says now. */
export interface Catalog {
  /** The topic's id, if this broker is a replica of the partition. */
  assignedTopicId(topicName: string, index: number): Uuid | undefined;
  /** Called at each append, so it should be cached. Undefined if there is no such topic. */
  configOf(topicName: string): LogConfig | undefined;
}

export interface LogStore {
  /** In the order of `log.dirs`. */
  readonly directories: readonly LogDirectoryStatus[];
  /**
   * Call it once, with the first caught-up image, and before `log`. It sets aside the partitions on disk that are not
   * assigned here, and starts retention and compaction.
   */
  serve(catalog: Catalog): void;
  /**
   * Touches no file for a partition that was never written, and never throws for a failed directory.
   * `assignedDirectoryId` is the image's: a new log goes there if that is one of ours.
   */
  log(partition: PartitionId, assignedDirectoryId?: Uuid): DataLog;
  /** As `log`, for a look at many partitions: it costs no memory for one that was never written. */
  peek(partition: PartitionId, assignedDirectoryId?: Uuid): LogSummary;
  /** False only for a log that is empty or offline, and that nobody holds. */
  has(topicName: string, index: number): boolean;
  /** Frees the memory of a log that was never written. Whoever still holds it finds it offline. */
  release(partition: PartitionId): void;
  /** For a deleted topic, or a replica that moved away. The name is free at once; the files go in the background. */
  delete(partition: PartitionId): void;
  /**
   * Starts to move a log that `log` has given to the directory at that path. Its own path cancels a move. Throws the
   * KafkaError LOG_DIR_NOT_FOUND, KAFKA_STORAGE_ERROR or INVALID_TOPIC_EXCEPTION.
   */
  move(partition: PartitionId, path: string): void;
  /** Where to put a replica that this broker does not have yet. Only the latest 10,000 are kept. Throws as `move`. */
  prefer(topicName: string, index: number, path: string): void;
  moveOf(partition: PartitionId): MoveStatus | undefined;
  /** The listener is called whenever a log has changed its directory. */
  onMoved(listener: () => void): void;
  /** For when the broker's settings have changed, and with them perhaps every topic's. */
  configure(settings: StoreSettings): void;
  onTopicConfigChange(topicName: string): void;
  /** Makes start offsets and high watermarks durable now, as DeleteRecords needs. It also happens every few seconds. */
  checkpoint(): void;
  /** The listener is called once for each directory that fails from now on, in a turn of its own. */
  onDirectoryFailure(listener: (directory: LogDirectoryStatus) => void): Cancel;
  /** Syncs everything, marks each healthy directory as cleanly stopped, and releases the locks. */
  close(brokerEpoch?: bigint): Promise<void>;
}

/** Locks the directories and, after a crash, recovers them. Throws an OperatorError if the broker cannot start on them. */
export function openLogStoreOnThreads(
  options: Omit<LogStoreOptions, "disk">,
  workers: Workers,
  signal: AbortSignal,
): Promise<LogStore> {
  return Store.openOnThreads(options, workers, signal);
}

/** The same on the caller's thread, which any disk but the system's needs. */
export function openLogStore(options: LogStoreOptions): LogStore {
  return Store.openInLine(options);
}
