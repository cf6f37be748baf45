import { smaller } from "../base/bigint.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import { readControlRecord } from "../protocol/control-batch.ts";
import { LeaderChange, SnapshotHeader } from "../protocol/messages/control-records.ts";
import { DecodeError } from "../protocol/reader.ts";
import type { Batch } from "../protocol/record-batch.ts";
import { damaged } from "../storage/damage.ts";
import type { SnapshotId } from "./core/messages.ts";
import type { Replica } from "./core/replica.ts";
import type { CommittedBatch, SnapshotLoader, StateMachine } from "./quorum.ts";
import { SnapshotParser, snapshotPath } from "./snapshot-files.ts";
import { type Values, valuesOf } from "./values.ts";

/** How much the state machine is given in one turn of the event loop, unless one batch is larger. */
const SLICE_BYTES = 256 * 1024;

interface Load {
  readonly snapshotId: SnapshotId;
  readonly parser: SnapshotParser;
  readonly loader: SnapshotLoader;
  position: number;
}

/** Feeds the state machine: snapshots, committed batches, and changes of leadership, each in its order. */
export class Applier {
  readonly #replica: Replica;
  readonly #stateMachine: StateMachine;
  #appliedOffset = 0n;
  #toldReleasedOffset = 0n;
  #leadingEpoch: number | undefined;
  #load: Load | undefined;

  constructor(replica: Replica, stateMachine: StateMachine) {
    this.#replica = replica;
    this.#stateMachine = stateMachine;
  }

  get appliedOffset(): bigint {
    return this.#appliedOffset;
  }

  /** The state machine has been told that it leads, and it still does. */
  get isLeading(): boolean {
    return this.#leadingEpoch === this.#replica.context.epoch && this.#mayLead;
  }

  /** Does one slice of work, and says whether more is waiting. */
  step(): boolean {
    const { context } = this.#replica;
    const { log } = context;
    const snapshotId = log.latestSnapshot;
    if (snapshotId && this.#appliedOffset < snapshotId.endOffset) {
      this.#loadSlice(snapshotId);
      return true;
    }

    // Only what is durable here, so that nothing derived from it, such as a snapshot, can outlive it.
    const endOffset = smaller(context.highWatermark, log.syncedOffset);
    for (const batch of log.read(this.#appliedOffset, endOffset, SLICE_BYTES)) {
      this.#adoptIdentity(readControlRecord(LeaderChange, batch)?.logIdentity);
      this.#appliedOffset = batch.endOffset;
      this.#stateMachine.commit(new StoredBatch(batch));
      if (!this.isLeading) this.stopLeading();
    }

    if (this.#leadingEpoch === undefined) {
      const releasedOffset = smaller(context.leaderReleasedOffset, this.#appliedOffset);
      if (releasedOffset > this.#toldReleasedOffset) {
        this.#toldReleasedOffset = releasedOffset;
        this.#stateMachine.leaderReleased(releasedOffset);
      }
      if (this.#mayLead && this.#appliedOffset === log.end.endOffset) {
        this.#leadingEpoch = context.epoch;
        this.#stateMachine.startLeading(context.epoch);
      }
    }
    return this.#appliedOffset < endOffset;
  }

  /** Does nothing unless the state machine believes that it leads. */
  stopLeading(): void {
    if (this.#leadingEpoch === undefined) return;
    this.#leadingEpoch = undefined;
    this.#stateMachine.stopLeading();
  }

  get #mayLead(): boolean {
    const { leader, context } = this.#replica;
    return leader !== undefined && !leader.isHandingOver && !context.retiring;
  }

  #loadSlice(snapshotId: SnapshotId): void {
    const { log, store } = this.#replica.context;
    if (this.#load?.snapshotId !== snapshotId) {
      this.#load = { snapshotId, parser: new SnapshotParser(), loader: this.#stateMachine.loadSnapshot(), position: 0 };
    }
    const load = this.#load;
    const bytes = log.readSnapshot(snapshotId, load.position, SLICE_BYTES)?.bytes ?? Buffer.alloc(0);
    load.position += bytes.length;
    let batches: Batch[];
    try {
      batches = load.parser.push(bytes);
      if (bytes.length === 0) load.parser.finish();
    } catch (error) {
      throw error instanceof DecodeError ? damaged(snapshotPath(store.directory, snapshotId), error.message) : error;
    }
    for (const batch of batches) {
      if (batch.isControl) this.#adoptIdentity(readControlRecord(SnapshotHeader, batch)?.logIdentity);
      else load.loader.add(valuesOf(batch));
    }
    if (bytes.length > 0) return;
    this.#load = undefined;
    this.#appliedOffset = snapshotId.endOffset;
    load.loader.finish(snapshotId.endOffset);
  }

  /** The first identity to commit is the log's for good. */
  #adoptIdentity(identity: Uuid = ZERO_UUID): void {
    const { store } = this.#replica.context;
    if (identity !== ZERO_UUID && !store.membership.identity) store.saveMembership({ ...store.membership, identity });
  }
}

/** A leader knows its own batches, so the values are found only if they are asked for. */
class StoredBatch implements CommittedBatch {
  readonly endOffset: bigint;
  readonly #batch: Batch;
  #values: Values | undefined;

  constructor(batch: Batch) {
    this.endOffset = batch.endOffset;
    this.#batch = batch;
  }

  get values(): Values {
    this.#values ??= valuesOf(this.#batch);
    return this.#values;
  }
}
