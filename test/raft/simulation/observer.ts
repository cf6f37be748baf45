import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { batchesIn, recordsOf } from "../../../src/protocol/record-batch.ts";
import {
  isBehind,
  type Outcome,
  type Reply,
  type Request,
  type SnapshotId,
  sameEnd,
} from "../../../src/raft/core/messages.ts";
import { SnapshotParser } from "../../../src/raft/snapshot-files.ts";
import { check } from "../../support/simulation/history.ts";
import type { World } from "./world.ts";

/** Fetches as a stock broker does. Whatever would make one exit, or set a partition aside, is a violation. */
export class SimulatedObserver {
  /** Undefined while it is not admitted. */
  floorOffset: bigint | undefined;
  highWatermark = -1n;
  snapshotsTaken = 0;
  #logEnd = { epoch: 0, endOffset: 0n };
  #epoch = 0;
  #leaderId: number | undefined;
  #download: { readonly snapshotId: SnapshotId; bytes: Buffer } | undefined;

  constructor(
    readonly id: number,
    readonly world: World,
  ) {}

  fetch() {
    const { network, voterIds, random, timeline } = this.world;
    const common = { from: this.id, epoch: this.#epoch, maxBytes: 100 + random.below(2000) };
    const request: Request = this.#download
      ? {
          kind: "fetchSnapshot",
          ...common,
          snapshotId: this.#download.snapshotId,
          position: this.#download.bytes.length,
        }
      : { kind: "fetch", ...common, logEnd: this.#logEnd, maxWaitMs: 500 };
    network.call(this.#leaderId ?? voterIds[random.below(voterIds.length)] ?? 0, request, (outcome) => {
      const isServed = this.#take(outcome);
      timeline.after(isServed ? random.below(20) : 100, () => this.fetch());
    });
  }

  #take(outcome: Outcome) {
    if (typeof outcome === "string") {
      this.#leaderId = undefined;
      this.#download = undefined;
      return false;
    }
    check(outcome.errorCode !== ErrorCode.INVALID_REQUEST, "an observer is never told INVALID_REQUEST");
    if (outcome.leaderId !== undefined) this.world.history.leads(outcome.leaderId, outcome.epoch);
    if (outcome.errorCode !== ErrorCode.NONE) {
      this.#download = undefined;
      this.#leaderId = outcome.epoch >= this.#epoch ? outcome.leaderId : undefined;
      this.#epoch = Math.max(this.#epoch, outcome.epoch);
      return false;
    }
    check(outcome.leaderId !== undefined, "every successful reply names the leader");
    check(!outcome.diverging, "an observer holds only committed records, and never truncates");
    if (outcome.chunk) this.#takeChunk(outcome);
    else this.#takeRecords(outcome);
    return true;
  }

  #takeRecords({ records = Buffer.alloc(0), snapshotId, highWatermark }: Reply) {
    const { history } = this.world;
    if (records.length === 0 && !snapshotId && highWatermark === undefined) return;
    check(this.floorOffset !== undefined, "an observer gets nothing before it is admitted");
    if (snapshotId) {
      check(isBehind(this.#logEnd, snapshotId), "a snapshot is ahead of the observer's log");
      check(snapshotId.endOffset >= this.floorOffset, "a snapshot reaches the observer's floor");
      this.#download = { snapshotId, bytes: Buffer.alloc(0) };
      return;
    }
    check(this.#logEnd.endOffset >= this.floorOffset, "an observer below its floor gets only a snapshot");
    for (const batch of batchesIn(records)) {
      check(batch.baseOffset === this.#logEnd.endOffset, "records continue the observer's log");
      check(batch.endOffset <= history.releasedOffset, "an observer gets no record past the released offset");
      history.committed(batch.endOffset, batch.isControl ? [] : recordsOf(batch).map(({ value }) => value as Buffer));
      this.#logEnd = { epoch: batch.leaderEpoch, endOffset: batch.endOffset };
    }
    if (highWatermark === undefined) return;
    check(highWatermark === this.#logEnd.endOffset, "an observer is told a high watermark only on reaching it");
    this.#raise(highWatermark);
  }

  #takeChunk({ chunk }: Reply) {
    const download = this.#download;
    const isAsked = chunk && download && sameEnd(chunk.snapshotId, download.snapshotId);
    check(isAsked && chunk.position === download.bytes.length, "a chunk is the one asked for");
    download.bytes = Buffer.concat([download.bytes, chunk.bytes]);
    if (download.bytes.length < chunk.sizeBytes) return;
    const parser = new SnapshotParser();
    const batches = parser.push(download.bytes).filter(({ isControl }) => !isControl);
    parser.finish();
    const values = batches.flatMap(recordsOf).map(({ value }) => value as Buffer);
    this.world.history.snapshotRead(chunk.snapshotId.endOffset, values);
    this.#logEnd = chunk.snapshotId;
    this.#download = undefined;
    this.snapshotsTaken++;
    this.#raise(chunk.snapshotId.endOffset);
  }

  #raise(highWatermark: bigint) {
    const details = () => `${highWatermark} after ${this.highWatermark}`;
    check(highWatermark >= this.highWatermark, "an observer's high watermark never falls", details);
    this.highWatermark = highWatermark;
  }
}
