import { invariant } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { encodeControlBatch } from "../protocol/control-batch.ts";
import { SnapshotFooter, SnapshotHeader } from "../protocol/messages/control-records.ts";
import { placeBatch } from "../protocol/record-batch.ts";
import type { Context } from "./core/context.ts";
import type { SnapshotId } from "./core/messages.ts";
import type { Membership } from "./core/ports.ts";
import type { MetadataLog } from "./metadata-log.ts";
import type { StateMachine } from "./quorum.ts";
import type { PartialSnapshot } from "./snapshot-files.ts";
import { ValueBatch } from "./value-batch.ts";

/** One slice is one batch, and ends at whichever limit it reaches first. */
const SLICE_BYTES = 256 * 1024;
const SLICE_RECORDS = 4000;
/** One sync of a whole large snapshot would hold up the log's own syncs. */
const SYNC_EVERY_BYTES = 8 * 1024 * 1024;
const DEFAULT_MIN_LOG_BYTES = 20 * 1024 * 1024;
/** Of what a restart would read now, to the least that a new snapshot could be. */
const WORTHWHILE_RATIO = 3;

export interface SnapshotterOptions {
  readonly context: Pick<Context, "ownReleasedOffset" | "wantedSnapshotOffset" | "wallMs"> & {
    readonly store: { readonly membership: Pick<Membership, "identity"> };
  };
  readonly log: MetadataLog;
  readonly stateMachine: Pick<StateMachine, "captureSnapshot">;
  /**
   * By default, a snapshot waits for as much log as the last one holds, so that it at most doubles what is written.
   * And it waits while the state only grows, since it would be no quicker to read than what it replaces.
   */
  readonly snapshotEveryBytes?: number;
  readonly logger: Logger;
  /** A background sync has ended, and `step` should run again. */
  readonly onSynced: (error: Error | null) => void;
}

/** Of a snapshot, and of the log up to its end. Only a new snapshot trims the log. */
interface Sizes {
  readonly snapshotId: SnapshotId | undefined;
  readonly snapshotBytes: number;
  readonly logBytes: number;
}

interface Job {
  readonly partial: PartialSnapshot;
  readonly values: Iterator<Buffer>;
  readonly timestampMs: bigint;
  readonly batch: ValueBatch;
  nextOffset: bigint;
  syncedBytes: number;
  stage: "writing" | "syncing" | "synced";
}

/** Cuts snapshots of the released state, one at a time: when enough log has piled up, or when an observer needs one. */
export class Snapshotter {
  readonly #options: SnapshotterOptions;
  #job: Job | undefined;
  #measuredOffset = 0n;
  #sizes: Sizes | undefined;

  constructor(options: SnapshotterOptions) {
    this.#options = options;
  }

  /** Does one slice of work, and says whether more is waiting. */
  step(): boolean {
    this.#job ??= this.#isDue() ? this.#begin() : undefined;
    const job = this.#job;
    if (!job || job.stage === "syncing") return false;
    if (job.stage === "writing") this.#writeSlice(job);
    else this.#finish(job);
    return true;
  }

  close(): void {
    this.#job?.partial.discard();
    this.#job = undefined;
  }

  #isDue(): boolean {
    const { context, log, snapshotEveryBytes, stateMachine } = this.#options;
    const { ownReleasedOffset, wantedSnapshotOffset } = context;
    const coveredOffset = log.latestSnapshot?.endOffset ?? 0n;
    if (ownReleasedOffset <= coveredOffset) return false;
    if (wantedSnapshotOffset > coveredOffset) return true;
    if (ownReleasedOffset === this.#measuredOffset) return false;
    this.#measuredOffset = ownReleasedOffset;
    const { snapshotBytes, logBytes } = this.#sizesAtLatest();
    const addedBytes = log.partition.bytesBetween(0n, ownReleasedOffset) - logBytes;
    if (snapshotEveryBytes !== undefined) return addedBytes >= snapshotEveryBytes;
    return (
      addedBytes >= Math.max(DEFAULT_MIN_LOG_BYTES, snapshotBytes) &&
      snapshotBytes + addedBytes >= WORTHWHILE_RATIO * stateMachine.captureSnapshot().leastBytes
    );
  }

  #sizesAtLatest(): Sizes {
    const { log } = this.#options;
    const snapshotId = log.latestSnapshot;
    if (!this.#sizes || this.#sizes.snapshotId !== snapshotId) {
      const snapshotBytes = (snapshotId && log.readSnapshot(snapshotId, 0, 0)?.sizeBytes) ?? 0;
      this.#sizes = {
        snapshotId,
        snapshotBytes,
        logBytes: log.partition.bytesBetween(0n, snapshotId?.endOffset ?? 0n),
      };
    }
    return this.#sizes;
  }

  #begin(): Job {
    const { context, log, stateMachine } = this.#options;
    const { endOffset, values } = stateMachine.captureSnapshot();
    invariant(
      endOffset === context.ownReleasedOffset,
      `captured ${endOffset}, but released ${context.ownReleasedOffset}`,
    );
    const [last] = log.read(endOffset - 1n, endOffset, 0);
    invariant(last, `the released offset ${endOffset} is not the end of a batch`);
    const job: Job = {
      partial: log.beginSnapshot({ endOffset, epoch: last.leaderEpoch }),
      values: values[Symbol.iterator](),
      timestampMs: BigInt(context.wallMs),
      batch: new ValueBatch(SLICE_BYTES, 0),
      nextOffset: 0n,
      syncedBytes: 0,
      stage: "writing",
    };
    const header = { lastContainedLogTimestamp: last.maxTimestampMs, logIdentity: context.store.membership.identity };
    write(job, encodeControlBatch(SnapshotHeader, header, job.timestampMs));
    return job;
  }

  #writeSlice(job: Job): void {
    const { batch, partial } = job;
    let isDone = false;
    while (!isDone && batch.sizeBytes < SLICE_BYTES && batch.count < SLICE_RECORDS) {
      const next = job.values.next();
      if (next.done) isDone = true;
      else batch.add(next.value);
    }
    if (batch.count > 0) write(job, batch.take(job.timestampMs));
    if (isDone) write(job, encodeControlBatch(SnapshotFooter, {}, job.timestampMs));
    else if (partial.sizeBytes - job.syncedBytes < SYNC_EVERY_BYTES) return;
    job.stage = "syncing";
    job.syncedBytes = partial.sizeBytes;
    partial.file.syncInBackground((error) => {
      if (!error) job.stage = isDone ? "synced" : "writing";
      this.#options.onSynced(error);
    });
  }

  #finish({ partial }: Job): void {
    const { log, logger } = this.#options;
    this.#job = undefined;
    // A later one may have come from the leader meanwhile.
    if (partial.snapshotId.endOffset <= (log.latestSnapshot?.endOffset ?? 0n)) {
      partial.discard();
      return;
    }
    log.addSnapshot(partial);
    logger.info({ ...partial.snapshotId, sizeBytes: partial.sizeBytes }, "wrote a snapshot");
  }
}

function write(job: Job, encoded: Buffer): void {
  const batch = placeBatch(encoded, job.nextOffset, job.partial.snapshotId.epoch);
  job.partial.write(batch.bytes);
  job.nextOffset = batch.endOffset;
}
