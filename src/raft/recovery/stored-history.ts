// Reads a node's copy of the metadata log as far as it is sound. It changes nothing, so the node may be running.

import { join } from "node:path";
import { Loan } from "../../base/buffer-pool.ts";
import type { Uuid } from "../../base/uuid.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { type Batch, batchesIn } from "../../protocol/record-batch.ts";
import type { Disk, DiskFile } from "../../storage/disk.ts";
import { readFromBatch } from "../../storage/files.ts";
import { epochAt, readLeaderEpochs } from "../../storage/leader-epochs.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import { readRecoveryPoint } from "../../storage/recovery-point.ts";
import { expectBaseOffset } from "../../storage/segment.ts";
import type { SnapshotId } from "../core/messages.ts";
import { snapshotIdOf, snapshotSlices } from "../snapshot-files.ts";
import { identityIn } from "../wire/fields.ts";

const SLICE_BYTES = 1024 * 1024;

interface OpenFile {
  readonly name: string;
  readonly file: DiskFile;
  readonly sizeBytes: number;
}

export class StoredHistory {
  /** The latest one that is whole. */
  readonly snapshotId: SnapshotId | undefined;
  /** Of the last sound batch. */
  readonly end: EpochEnd;
  readonly identity: Uuid | undefined;
  /** What was passed over. A write that was under way is no damage. */
  readonly damage: string[] = [];
  /** Opened at once, so that a running node may trim them meanwhile. Oldest first. */
  readonly #files: OpenFile[] = [];
  #snapshot: DiskFile | undefined;

  /** `directory` is the partition's own. `onTailBatch` is lent what `tail` would give, which spares a second reading. */
  constructor(disk: Disk, directory: string, onTailBatch?: (batch: Batch) => void) {
    const recoveryPoint = readRecoveryPoint(disk, directory);
    try {
      for (const name of disk.list(directory).sort()) {
        if (!snapshotIdOf(name) && !isSegment(name)) continue;
        const file = disk.open(join(directory, name), "read");
        this.#files.push({ name, file, sizeBytes: file.size() });
      }
      const snapshot = this.#findSnapshot();
      let { identity } = snapshot ?? {};
      let end: EpochEnd = snapshot?.snapshotId ?? { epoch: 0, endOffset: 0n };
      this.snapshotId = snapshot?.snapshotId;
      // The checksum does not cover a batch's epoch. Pontoon writes this file first, and Apache does not.
      const epochs = recoveryPoint === undefined ? [] : readLeaderEpochs(disk, directory);
      try {
        for (const batch of this.#batchesFrom(end.endOffset, new Loan())) {
          const { leaderEpoch: epoch, baseOffset, endOffset } = batch;
          expectBaseOffset(batch, end.endOffset);
          if (epoch < end.epoch || epoch !== (epochAt(epochs, baseOffset) ?? epoch)) {
            throw new DecodeError(`a batch has the wrong epoch, ${epoch}`);
          }
          identity ??= identityIn(batch);
          end = { epoch, endOffset };
          onTailBatch?.(batch);
        }
        if (end.endOffset < (recoveryPoint ?? 0n)) throw new DecodeError(`it once reached offset ${recoveryPoint}`);
      } catch (error) {
        if (!(error instanceof DecodeError)) throw error;
        this.damage.push(`the log cannot be read past offset ${end.endOffset}: ${error.message}`);
      }
      this.end = end;
      this.identity = identity;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** The snapshot's batches, its header and footer too. */
  *snapshot(): Generator<Batch> {
    if (this.#snapshot) for (const batches of snapshotSlices(this.#snapshot)) yield* batches;
  }

  /** The batches from the snapshot to the end. */
  *tail(): Generator<Batch> {
    const startOffset = this.snapshotId?.endOffset ?? 0n;
    if (startOffset === this.end.endOffset) return;
    for (const batch of this.#batchesFrom(startOffset)) {
      yield batch;
      if (batch.endOffset === this.end.endOffset) return;
    }
    throw new DecodeError("the log was cut while it was being read");
  }

  close(): void {
    for (const { file } of this.#files.splice(0)) file.close();
  }

  #findSnapshot(): { readonly snapshotId: SnapshotId; readonly identity: Uuid | undefined } | undefined {
    for (const { name, file } of this.#files.toReversed()) {
      const snapshotId = snapshotIdOf(name);
      if (!snapshotId) continue;
      try {
        let identity: Uuid | undefined;
        for (const batches of snapshotSlices(file)) for (const batch of batches) identity ??= identityIn(batch);
        this.#snapshot = file;
        return { snapshotId, identity };
      } catch (error) {
        if (!(error instanceof DecodeError)) throw error;
        this.damage.push(`the snapshot ${name} was passed over: ${error.message}`);
      }
    }
    return undefined;
  }

  /** With a loan, a batch is good only until the next is asked for. */
  *#batchesFrom(offset: bigint, loan?: Loan): Generator<Batch> {
    const segments = this.#files.filter(({ name }) => isSegment(name));
    const first = segments.findLastIndex(({ name }) => BigInt(name.slice(0, 20)) <= offset);
    for (const { file, sizeBytes } of segments.slice(Math.max(first, 0))) {
      for (let position = 0, before = -1; position > before; ) {
        before = position;
        for (const batch of batchesIn(readFromBatch(file, position, sizeBytes, SLICE_BYTES, loan))) {
          position += batch.sizeBytes;
          if (batch.endOffset > offset) yield batch;
        }
        loan?.giveBack();
      }
    }
  }
}

function isSegment(name: string): boolean {
  return /^\d{20}\.log$/.test(name);
}
