import { join } from "node:path";
import { invariant } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Batch } from "../protocol/record-batch.ts";
import { damaged } from "../storage/damage.ts";
import type { Disk } from "../storage/disk.ts";
import { withFile } from "../storage/files.ts";
import { type EpochEnd, PartitionLog } from "../storage/partition-log.ts";
import { type SnapshotChunk, type SnapshotId, sameEnd } from "./core/messages.ts";
import type { RaftLog, SnapshotDownload } from "./core/ports.ts";
import { PartialSnapshot, recoverSnapshots, SnapshotParser, snapshotPath } from "./snapshot-files.ts";
import { requireStaticVoters } from "./static-voters.ts";

export const METADATA_TOPIC = { name: "__cluster_metadata", id: "AAAAAAAAAAAAAAAAAAAAAQ" } as const;

/** The one before the latest stays, with the log after it, for replicas that are fetching it or are a little behind. */
const KEPT_SNAPSHOTS = 2;
const BEGINNING: EpochEnd = { epoch: 0, endOffset: 0n };

export function logFolderIn(dataDirectory: string): string {
  return join(dataDirectory, `${METADATA_TOPIC.name}-0`);
}

export interface MetadataLogOptions {
  readonly disk: Disk;
  /** The partition's own directory. */
  readonly directory: string;
  readonly segmentBytes: number;
  readonly logger: Logger;
}

/** The metadata partition: a log, and the snapshots that stand in for its trimmed start. */
export class MetadataLog implements RaftLog {
  readonly directory: string;
  readonly partition: PartitionLog;
  readonly #disk: Disk;
  /** Oldest first. Each ends inside the log, or where it starts. */
  #snapshots: readonly SnapshotId[] = [];

  constructor(options: MetadataLogOptions) {
    this.#disk = options.disk;
    this.directory = options.directory;
    this.partition = new PartitionLog({ ...options, topicId: METADATA_TOPIC.id });
    try {
      this.#recoverSnapshots();
    } catch (error) {
      this.partition.abandon();
      throw error;
    }
  }

  get start(): EpochEnd {
    return this.partition.startOffset === 0n ? BEGINNING : (this.#snapshots[0] ?? BEGINNING);
  }

  get end(): EpochEnd {
    return { epoch: this.partition.lastEpoch ?? this.latestSnapshot?.epoch ?? 0, endOffset: this.partition.endOffset };
  }

  get syncedOffset(): bigint {
    return this.partition.syncedOffset;
  }

  get latestSnapshot(): SnapshotId | undefined {
    return this.#snapshots.at(-1);
  }

  endOfEpoch(epoch: number): EpochEnd {
    const found = this.partition.endOfEpoch(epoch);
    return found && found.endOffset > this.start.endOffset ? found : this.start;
  }

  read(offset: bigint, endOffset: bigint, maxBytes: number): Batch[] {
    return this.partition.read(offset, endOffset, maxBytes);
  }

  appendAsLeader(batch: Buffer, epoch: number): bigint {
    return this.partition.appendAsLeader(batch, epoch);
  }

  appendAsFollower(batches: readonly Batch[]): void {
    for (const batch of batches) requireStaticVoters(batch);
    this.partition.appendAsFollower(batches);
  }

  truncateTo(offset: bigint): void {
    invariant(offset >= (this.latestSnapshot?.endOffset ?? 0n), `truncating to ${offset} would cut into a snapshot`);
    this.partition.truncateTo(offset);
  }

  readSnapshot(snapshotId: SnapshotId, position: number, maxBytes: number): SnapshotChunk | undefined {
    if (!this.#snapshots.some((kept) => sameEnd(kept, snapshotId))) return undefined;
    return withFile(this.#disk, snapshotPath(this.directory, snapshotId), "read", (file) => {
      const sizeBytes = file.size();
      const bytes = file.read(position, Math.max(0, Math.min(maxBytes, sizeBytes - position)));
      return { snapshotId, sizeBytes, position, bytes };
    });
  }

  receiveSnapshot(snapshotId: SnapshotId): SnapshotDownload {
    const partial = this.beginSnapshot(snapshotId);
    const parser = new SnapshotParser();
    return {
      snapshotId,
      get position() {
        return partial.sizeBytes;
      },
      write(bytes) {
        parser.push(bytes);
        partial.write(bytes);
        partial.file.sync();
      },
      install: () => {
        parser.finish();
        partial.publish();
        this.partition.restartAt(snapshotId.endOffset);
        this.#keep([...this.#snapshots, snapshotId]);
      },
      discard: () => partial.discard(),
    };
  }

  beginSnapshot(snapshotId: SnapshotId): PartialSnapshot {
    return new PartialSnapshot(this.#disk, this.directory, snapshotId);
  }

  /** Publishes a synced snapshot of this log, and trims what no kept snapshot needs. */
  addSnapshot(partial: PartialSnapshot): void {
    partial.publish();
    const all = [...this.#snapshots, partial.snapshotId];
    const oldestKept = all.at(-KEPT_SNAPSHOTS);
    if (oldestKept) this.partition.trimTo(oldestKept.endOffset);
    this.#keep(all);
  }

  #recoverSnapshots(): void {
    const { partition } = this;
    const all = recoverSnapshots(this.#disk, this.directory);
    const { endOffset, epoch } = all.at(-1) ?? BEGINNING;
    if (endOffset < partition.startOffset) {
      throw damaged(this.directory, `its log starts at offset ${partition.startOffset}, and no snapshot reaches that`);
    }
    // A crash came between taking a snapshot from the leader and dropping the log that it replaces.
    if (endOffset > partition.startOffset && partition.epochAt(endOffset - 1n) !== epoch)
      partition.restartAt(endOffset);
    this.#keep(all);
  }

  #keep(all: readonly SnapshotId[]): void {
    this.#snapshots = all.filter(({ endOffset }) => endOffset >= this.partition.startOffset).slice(-KEPT_SNAPSHOTS);
    for (const snapshotId of all) {
      if (!this.#snapshots.includes(snapshotId)) this.#disk.remove(snapshotPath(this.directory, snapshotId));
    }
  }
}
