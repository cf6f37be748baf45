// A broker's log directories, and the partitions in them.
import type { Cancel, Clock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Random } from "../base/random.ts";
import type { Uuid } from "../base/uuid.ts";
import type { DataLog, PartitionId } from "./data-log.ts";
import type { LogConfig } from "./log-config.ts";

export interface LogStoreOptions {
  /** `log.dirs`. */
  readonly directories: readonly string[];
  readonly nodeId: number;
  readonly clusterId: string;
  /** The config file that gave these values, for messages. */
  readonly source: string;
  /** Gives a new directory the version 0 `meta.properties` that a broker in ZooKeeper mode needs. */
  readonly mayReturnToZooKeeper: boolean;
  /** A directory whose lock this process holds already, as a combined node's controller does. */
  readonly lockedDirectory?: string;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  /** `log.retention.check.interval.ms`; five minutes by default. */
  readonly retentionCheckIntervalMs?: number;
  /** `producer.id.expiration.ms`; a day by default. */
  readonly producerIdExpirationMs?: number;
}

export interface LogDirectoryStatus {
  /** Absolute. */
  readonly path: string;
  /** Undefined only for a directory that could not be opened. */
  readonly id: Uuid | undefined;
  readonly isOnline: boolean;
}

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
  /** The broker epoch that the last clean stop left in every directory, or -1. */
  readonly previousBrokerEpoch: bigint;
  /**
   * Call it once, with the first caught-up image, and before `log`. It sets aside the partitions on disk that are not
   * assigned here, and starts retention.
   */
  serve(catalog: Catalog): void;
  /**
   * Touches no file for a partition that was never written, and never throws for a failed directory.
   * `assignedDirectoryId` is the image's: a new log goes there if that is one of ours.
   */
  log(partition: PartitionId, assignedDirectoryId?: Uuid): DataLog;
  /** For a deleted topic, or a replica that moved away. The name is free at once; the files go in the background. */
  delete(partition: PartitionId): void;
  /** Makes start offsets and high watermarks durable now, as DeleteRecords needs. It also happens every few seconds. */
  checkpoint(): void;
  /** The listener is called once for each directory that fails from now on, in a turn of its own. */
  onDirectoryFailure(listener: (directory: LogDirectoryStatus) => void): Cancel;
  /** Syncs everything, marks each healthy directory as cleanly stopped, and releases the locks. */
  close(brokerEpoch?: bigint): Promise<void>;
}
