import { larger, smaller } from "../../base/bigint.ts";
import { invariant } from "../../base/errors.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import type { DiskFile } from "../disk.ts";
import { withFile } from "../files.ts";
import { type EpochStart, writeLeaderEpochs } from "../leader-epochs.ts";
import type { LogConfig } from "../log-config.ts";
import { MAX_INT32 } from "../partition-log.ts";
import { swapInCleaned } from "./cleaner-files.ts";
import { keepTail, keepWhole } from "./cut-files.ts";
import { DataSegment } from "./data-segment.ts";
import { type LeftAs, loadLog, producersAt, segmentIndexOf } from "./load-log.ts";
import { synced } from "./log-disk.ts";
import { epochsAfter, epochsBetween, type LogState } from "./log-state.ts";
import { removeSnapshots, SNAPSHOT, writeSnapshot } from "./producer-snapshots.ts";
import { Producers } from "./producers.ts";
import type { LogResources } from "./resources.ts";
import { pathOf, UNSYNCED } from "./segment-files.ts";

/** Makes every change to a partition's files, and keeps its `LogState` true. */
export class OpenLog {
  readonly segments: DataSegment[];
  producers: Producers;
  readonly #resources: LogResources;
  readonly #directory: string;
  readonly #state: LogState;
  /** Stands in for the age of an active segment whose messages have no timestamps. */
  #activeSinceMs: number;

  constructor(resources: LogResources, directory: string, state: LogState, leftAs: LeftAs) {
    this.#resources = resources;
    this.#directory = directory;
    this.#state = state;
    this.#activeSinceMs = resources.clock.wallMs();
    ({ segments: this.segments, producers: this.producers } = loadLog(resources, directory, state, leftAs));
    // A crash took records that had already been deleted.
    if (state.startOffset > state.endOffset) this.restartAt(state.startOffset);
  }

  /** `bytes` starts with the batches, which continue the log. */
  append(bytes: Buffer, batches: readonly Batch[], config: LogConfig): void {
    const state = this.#state;
    const wallMs = this.#resources.clock.wallMs();
    this.#unseal();
    for (let first = 0, position = 0; first < batches.length; ) {
      const run = this.#nextRun(batches, first, config, wallMs);
      const runBytes = run.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
      const active = this.#active;
      this.#setEpochs(run.reduce(epochsAfter, state.epochs));
      active.append(runBytes === bytes.length ? bytes : bytes.subarray(position, position + runBytes), run);
      for (const batch of run) {
        state.endOffset = batch.endOffset;
        const ended = this.producers.apply(batch, wallMs);
        if (ended) state.unreplicated = [...state.unreplicated, ended];
        if (ended && !ended.isCommit) active.addAbort(ended);
      }
      state.sizeBytes += runBytes;
      state.firstOpenOffset = this.producers.firstOpenOffset;
      first += run.length;
      position += runBytes;
    }
  }

  /** Makes the records durable, though not the active segment's indexes, which recovery rebuilds. */
  flush(): void {
    const finish = this.#syncEach(this.#state.endOffset, (file) => file.sync());
    finish();
  }

  /** Leaves the files as a clean stop must, once the promise resolves. The log may be closed meanwhile. */
  async seal(): Promise<void> {
    const { disk } = this.#resources;
    this.#writeOut();
    disk.syncDirectory(this.#directory);
    const syncs = Array.from(this.#active.indexFiles(), synced);
    syncs.push(withFile(disk, pathOf(this.#directory, this.#state.endOffset, SNAPSHOT), "write", synced));
    await Promise.all([...syncs, this.syncInBackground(this.#state.endOffset)]);
  }

  async syncInBackground(endOffset: bigint): Promise<void> {
    const syncs: Promise<void>[] = [];
    let finish: () => void;
    try {
      finish = this.#syncEach(endOffset, (file) => syncs.push(synced(file)));
    } finally {
      await Promise.all(syncs);
    }
    finish();
  }

  /** Committed records are never simply dropped: a leader that lacks them may have lost its disk. */
  truncateTo(offset: bigint): void {
    const { disk } = this.#resources;
    const state = this.#state;
    const keep = offset < state.highWatermark;
    this.#beginCut();
    removeSnapshots(disk, this.#directory, (snapshotOffset) => snapshotOffset > offset);
    disk.syncDirectory(this.#directory);
    while (this.#active.baseOffset > offset) this.#delete(this.segments.pop(), keep);
    const active = this.#active;
    const position = active.locate(offset)?.position ?? active.sizeBytes;
    if (keep) keepTail(this.#resources, active, position);
    state.sizeBytes -= active.sizeBytes - position;
    active.cutAt(position, offset);
    state.endOffset = active.resume()?.endOffset ?? active.baseOffset;
    state.startOffset = smaller(state.startOffset, state.endOffset);
    state.recoveryPoint = smaller(state.recoveryPoint, state.endOffset);
    state.dirtyOffset = smaller(state.dirtyOffset, active.baseOffset);
    state.setHighWatermark(state.highWatermark);
    this.#trimEpochs();
    this.producers = producersAt(this.#resources, this.#directory, this.segments, state.endOffset);
    state.firstOpenOffset = this.producers.firstOpenOffset;
  }

  restartAt(offset: bigint): void {
    const state = this.#state;
    const keep = offset < state.highWatermark && state.startOffset < state.highWatermark;
    this.#beginCut();
    removeSnapshots(this.#resources.disk, this.#directory, () => true);
    while (this.segments.length > 0) this.#delete(this.segments.pop(), keep);
    this.#setEpochs([]);
    this.segments.push(DataSegment.create(this.#resources, this.#directory, offset));
    this.producers = new Producers();
    state.startOffset = state.endOffset = state.recoveryPoint = offset;
    state.dirtyOffset = 0n;
    state.firstOpenOffset = undefined;
    state.setHighWatermark(offset);
  }

  raiseStartOffset(offset: bigint): void {
    this.#state.startOffset = offset;
    this.#deleteOldest((_, endOffset) => endOffset <= offset);
  }

  applyRetention({ retentionMs, retentionBytes }: LogConfig, wallMs: number): void {
    const state = this.#state;
    const startOffset = state.startOffset;
    this.#deleteOldest(
      (segment, endOffset) =>
        endOffset <= startOffset ||
        state.sizeBytes - segment.sizeBytes >= retentionBytes ||
        wallMs - segment.newestMs > retentionMs,
    );
    const [oldest] = this.segments;
    state.oldestSegmentMs = oldest && oldest.sizeBytes > 0 ? oldest.newestMs : -Infinity;
  }

  /** Replaces that many rolled segments, from the one at the offset, with the `.cleaned` files of its name. */
  swapInCleaned(baseOffset: bigint, count: number): void {
    const { disk } = this.#resources;
    const first = segmentIndexOf(this.segments, baseOffset);
    const replaced = this.segments.slice(first, first + count);
    const endOffset = this.segments[first + count]?.baseOffset ?? baseOffset;
    // An earlier snapshot may show a transaction as open whose marker is about to go, and a replay would never end it.
    removeSnapshots(disk, this.#directory, (offset) => offset < endOffset);
    swapInCleaned(disk, this.#directory, replaced);
    const cleaned = new DataSegment(this.#resources, this.#directory, baseOffset, new Set(disk.list(this.#directory)));
    this.segments.splice(first, count, cleaned);
    this.#state.sizeBytes += replaced.reduce((change, { sizeBytes }) => change - sizeBytes, cleaned.sizeBytes);
    this.#state.oldestSegmentMs = -Infinity;
  }

  /** Writes what is only in memory, without a sync. */
  close(): void {
    if (!this.#state.isSealed) this.#writeOut();
    this.closeFiles();
  }

  closeFiles(): void {
    for (const segment of this.segments) segment.closeFiles();
  }

  get #active(): DataSegment {
    const segment = this.segments.at(-1);
    invariant(segment, "a log has a segment");
    return segment;
  }

  /** The batches from `first` on that go into one segment, which it makes the active one. */
  #nextRun(batches: readonly Batch[], first: number, config: LogConfig, wallMs: number): readonly Batch[] {
    const maxBytes = Math.min(config.segmentBytes, MAX_INT32);
    let end = first;
    let sizeBytes = this.#active.sizeBytes;
    for (let batch = batches[end]; batch; batch = batches[++end]) {
      const isFull = sizeBytes > 0 && sizeBytes + batch.sizeBytes > maxBytes;
      if (isFull || !this.#active.canHold(batch) || this.#activeAgeMs(batch, wallMs) > config.segmentMs) {
        if (end > first) break;
        this.roll(batch);
        sizeBytes = 0;
      }
      sizeBytes += batch.sizeBytes;
    }
    return end - first === batches.length ? batches : batches.slice(first, end);
  }

  /** As in Kafka, by the records' own timestamps if they have them. */
  #activeAgeMs(next: Batch, wallMs: number): number {
    if (this.#active.sizeBytes === 0) return 0;
    const { firstTimestampMs } = this.#active;
    return firstTimestampMs >= 0n ? Number(next.maxTimestampMs - firstTimestampMs) : wallMs - this.#activeSinceMs;
  }

  /** Begins a new segment, for `next` if there is one. */
  roll(next?: Batch): void {
    const { disk, clock, inBackground } = this.#resources;
    const { endOffset } = this.#state;
    // Compaction can leave a gap wider than an index can express.
    const baseOffset = next && next.endOffset - endOffset > MAX_INT32 ? next.baseOffset : endOffset;
    this.#unseal();
    // Recovery trusts the indexes of a segment that ends at the recovery point. They are small, unlike the records.
    this.#active.syncIndexes();
    this.#active.recent.clear();
    if (baseOffset !== endOffset) this.flush();
    else if (this.#state.recoveryPoint < endOffset) withFile(disk, this.#active.pathWith(UNSYNCED), "write", () => {});
    this.segments.push(DataSegment.create(this.#resources, this.#directory, baseOffset));
    this.#activeSinceMs = clock.wallMs();
    this.#takeSnapshot(baseOffset);
    inBackground(this.syncInBackground(endOffset));
  }

  /** Passes on each file that holds unsynced data below the offset. Call the result once all are synced. */
  #syncEach(endOffset: bigint, sync: (file: DiskFile) => void): () => void {
    const { disk } = this.#resources;
    const state = this.#state;
    const { generation } = state;
    const rolled = this.segments.slice(segmentIndexOf(this.segments, state.recoveryPoint), -1);
    for (const segment of rolled) sync(segment.file());
    if (endOffset > this.#active.baseOffset) sync(this.#active.file());
    return () => {
      if (generation !== state.generation) return;
      state.recoveryPoint = larger(state.recoveryPoint, endOffset);
      for (const segment of rolled) disk.remove(segment.pathWith(UNSYNCED));
    };
  }

  #writeOut(): void {
    this.#active.index.write();
    this.#takeSnapshot(this.#state.endOffset);
  }

  /** Keeps one at the start of each segment, from which a truncation replays, and the latest. */
  #takeSnapshot(offset: bigint): void {
    const { disk } = this.#resources;
    writeSnapshot(disk, this.#directory, offset, this.producers);
    const wanted = new Set(this.segments.map(({ baseOffset }) => baseOffset)).add(offset);
    removeSnapshots(disk, this.#directory, (one) => !wanted.has(one));
  }

  /** Never past the high watermark. If the active segment is to go too, an empty one takes its place. */
  #deleteOldest(isUnwanted: (segment: DataSegment, endOffset: bigint) => boolean): void {
    const state = this.#state;
    for (let [oldest, next] = this.segments; oldest; [oldest, next] = this.segments) {
      const endOffset = next?.baseOffset ?? state.endOffset;
      if ((!next && oldest.sizeBytes === 0) || endOffset > state.highWatermark || !isUnwanted(oldest, endOffset))
        return;
      if (!next) this.roll();
      state.startOffset = larger(state.startOffset, endOffset);
      this.#delete(this.segments.shift());
      this.#resources.disk.remove(oldest.pathWith(SNAPSHOT));
      this.#trimEpochs();
    }
  }

  /** One at a time, from either end, so that a crash leaves no hole. */
  #delete(segment: DataSegment | undefined, keep = false): void {
    this.#state.sizeBytes -= segment?.sizeBytes ?? 0;
    if (keep && segment?.sizeBytes) keepWhole(this.#resources, segment);
    else segment?.delete();
    this.#resources.disk.syncDirectory(this.#directory);
  }

  #unseal(): void {
    // Kafka may have left an entry for an epoch that never got a batch, which would claim the new ones.
    if (this.#state.isSealed) writeLeaderEpochs(this.#resources.disk, this.#directory, this.#state.epochs);
    this.#state.isSealed = false;
  }

  #beginCut(): void {
    this.#state.generation++;
    this.#state.isSealed = false;
    this.#state.oldestSegmentMs = -Infinity;
  }

  #trimEpochs(): void {
    this.#setEpochs(epochsBetween(this.#state.epochs, this.segments[0]?.baseOffset ?? 0n, this.#state.endOffset));
  }

  #setEpochs(epochs: readonly EpochStart[]): void {
    if (epochs !== this.#state.epochs) writeLeaderEpochs(this.#resources.disk, this.#directory, epochs);
    this.#state.epochs = epochs;
  }
}
