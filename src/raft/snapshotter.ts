import { invariant } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { encodeControlBatch } from "../protocol/control-batch.ts";
import { SnapshotFooter, SnapshotHeader } from "../protocol/messages/control-records.ts";
import { encodeBatch, placeBatch } from "../protocol/record-batch.ts";
import type { Context } from "./core/context.ts";
import type { SnapshotId } from "./core/messages.ts";
import type { Membership } from "./core/ports.ts";
import type { MetadataLog } from "./metadata-log.ts";
import type { StateMachine } from "./quorum.ts";
import type { PartialSnapshot } from "./snapshot-files.ts";

/** One slice is one batch, and ends at whichever limit it reaches first. */
const SLICE_BYTES = 256 * 1024;
const SLICE_RECORDS = 4000;
const DEFAULT_MIN_LOG_BYTES = 20 * 1024 * 1024;

export interface SnapshotterOptions {
  readonly context: Pick<Context, "ownReleasedOffset" | "wantedSnapshotOffset" | "wallMs"> & {
    readonly store: { readonly membership: Pick<Membership, "identity"> };
  };
  readonly log: MetadataLog;
  readonly stateMachine: Pick<StateMachine, "captureSnapshot">;
  /** By default, a snapshot waits for as much log as the last one holds, so that it at most doubles what is written. */
  readonly snapshotEveryBytes?: number;
  readonly logger: Logger;
  /** A background sync has ended, and `step` should run again. */
  readonly onSynced: (error: Error | null) => void;
}

interface Job {
  readonly partial: PartialSnapshot;
  readonly values: Iterator<Buffer>;
  readonly timestampMs: bigint;
  nextOffset: bigint;
  stage: "writing" | "syncing" | "synced";
}

/** Cuts snapshots of the released state, one at a time: when enough log has piled up, or when an observer needs one. */
export class Snapshotter {
  readonly #options: SnapshotterOptions;
  #job: Job | undefined;
  #measuredOffset = 0n;
  /** The size of the log at which the snapshot after this one is due. Only a new snapshot trims the log. */
  #due: { readonly after: SnapshotId | undefined; readonly atLogBytes: number } | undefined;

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
    const { context, log } = this.#options;
    const { ownReleasedOffset, wantedSnapshotOffset } = context;
    const coveredOffset = log.latestSnapshot?.endOffset ?? 0n;
    if (ownReleasedOffset <= coveredOffset) return false;
    if (wantedSnapshotOffset > coveredOffset) return true;
    if (ownReleasedOffset === this.#measuredOffset) return false;
    this.#measuredOffset = ownReleasedOffset;
    return log.partition.bytesBetween(0n, ownReleasedOffset) >= this.#dueAtLogBytes();
  }

  #dueAtLogBytes(): number {
    const { log, snapshotEveryBytes } = this.#options;
    const after = log.latestSnapshot;
    if (!this.#due || this.#due.after !== after) {
      const lastBytes = (after && log.readSnapshot(after, 0, 0)?.sizeBytes) ?? 0;
      const gapBytes = snapshotEveryBytes ?? Math.max(DEFAULT_MIN_LOG_BYTES, lastBytes);
      this.#due = { after, atLogBytes: log.partition.bytesBetween(0n, after?.endOffset ?? 0n) + gapBytes };
    }
    return this.#due.atLogBytes;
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
      nextOffset: 0n,
      stage: "writing",
    };
    const header = { lastContainedLogTimestamp: last.maxTimestampMs, logIdentity: context.store.membership.identity };
    write(job, encodeControlBatch(SnapshotHeader, header, job.timestampMs));
    return job;
  }

  #writeSlice(job: Job): void {
    const records: { key: null; value: Buffer }[] = [];
    let isDone = false;
    for (let bytes = 0; bytes < SLICE_BYTES && records.length < SLICE_RECORDS; ) {
      const next = job.values.next();
      if (next.done) {
        isDone = true;
        break;
      }
      records.push({ key: null, value: next.value });
      bytes += next.value.length;
    }
    if (records.length > 0) write(job, encodeBatch(records, job.timestampMs));
    if (!isDone) return;
    write(job, encodeControlBatch(SnapshotFooter, {}, job.timestampMs));
    job.stage = "syncing";
    job.partial.file.syncInBackground((error) => {
      if (!error) job.stage = "synced";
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
