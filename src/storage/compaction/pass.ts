// The reading and writing of one compaction. It blocks, and so runs on a thread of its own.
import { magicOf } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import { producerOf, recordsIn } from "../../protocol/records.ts";
import { emptied } from "../../protocol/thin-entry.ts";
import type { LogDisk } from "../data/log-disk.ts";
import { checkedBatchesIn, pathOf } from "../data/segment-files.ts";
import { AbortsAhead } from "./aborts-ahead.ts";
import { CleanedSegment } from "./cleaned-segment.ts";
import type { PassPlan, Rewritten } from "./compactor.ts";
import { KeyMap } from "./key-map.ts";
import { Sieve } from "./sieve.ts";

export class Pass {
  /** Every key from the plan's dirty offset up to this has been noted. */
  readonly mappedOffset: bigint;
  readonly #disk: LogDisk;
  readonly #plan: PassPlan;
  readonly #pace: (sizeBytes: number) => void;
  readonly #sieve: Sieve;

  /** Reads the dirty segments. `pace` hears of all bytes read or written, and may sleep. Throws DecodeError. */
  constructor(disk: LogDisk, plan: PassPlan, pace: (sizeBytes: number) => void) {
    this.#disk = disk;
    this.#plan = plan;
    this.#pace = pace;
    const keys = new KeyMap(plan.keyMapBytes, Math.max(Number(plan.endOffset - plan.dirtyOffset), 0), plan.seed);
    this.mappedOffset = this.#mapKeys(keys);
    this.#sieve = new Sieve(plan, keys, this.mappedOffset);
  }

  rewrite(baseOffsets: readonly bigint[]): Rewritten {
    const { directory, oldFormatHorizonMs } = this.#plan;
    const [firstOffset = 0n] = baseOffsets;
    const aborts = this.#abortsFrom(firstOffset);
    const output = new CleanedSegment(this.#disk, directory, firstOffset);
    let hasChanged = baseOffsets.length > 1;
    let modifiedMs = 0;
    let droppedLast: Batch | undefined;
    try {
      for (const baseOffset of baseOffsets) {
        ({ modifiedMs } = this.#disk.stat(pathOf(directory, baseOffset, "log")));
        for (const batch of this.#batchesOf(baseOffset)) {
          const { bytes, abort } = this.#sieve.sift(batch, aborts, modifiedMs <= oldFormatHorizonMs);
          hasChanged ||= droppedLast !== undefined || (bytes !== undefined && bytes !== batch.bytes);
          droppedLast = bytes ? undefined : batch;
          if (bytes) this.#write(output, bytes);
          if (abort) output.addAbort(abort);
        }
      }
      // With its last offset, the file shows a start after a crash which segments it replaces, and readers their way on.
      const ending = droppedLast && magicOf(droppedLast.bytes) > 1 ? emptied(droppedLast.bytes) : undefined;
      if (ending) this.#write(output, ending);
      hasChanged ||= ending !== droppedLast?.bytes;
      if (hasChanged) output.finish(modifiedMs);
    } finally {
      output.close();
    }
    return { hasChanged, horizonMs: this.#sieve.latestHorizonMs };
  }

  #mapKeys(keys: KeyMap): bigint {
    const { directory, baseOffsets, dirtyOffset, endOffset } = this.#plan;
    const firstOffset = baseOffsets.findLast((offset) => offset <= dirtyOffset) ?? 0n;
    const aborts = this.#abortsFrom(firstOffset);
    for (const baseOffset of baseOffsets.filter((offset) => offset >= firstOffset && offset < endOffset)) {
      // If retention took it, then all that its keys could replace is gone too.
      if (!this.#disk.exists(pathOf(directory, baseOffset, "log"))) continue;
      for (const batch of this.#batchesOf(baseOffset)) {
        const producer = producerOf(batch.bytes);
        const isAborted = producer?.isTransactional && aborts.of(producer.producerId, batch);
        if (isAborted || batch.isControl || batch.endOffset <= dirtyOffset) continue;
        for (const { key, offset } of recordsIn(batch)) {
          if (key && offset >= dirtyOffset && !keys.set(key, offset)) return offset;
        }
      }
    }
    return endOffset;
  }

  #abortsFrom(baseOffset: bigint): AbortsAhead {
    const baseOffsets = this.#plan.baseOffsets.filter((offset) => offset >= baseOffset);
    return new AbortsAhead(this.#disk, this.#plan.directory, baseOffsets);
  }

  *#batchesOf(baseOffset: bigint): Generator<Batch> {
    const { directory, baseOffsets } = this.#plan;
    const limitOffset = baseOffsets.find((offset) => offset > baseOffset) ?? baseOffset;
    const file = this.#disk.open(pathOf(directory, baseOffset, "log"), "read");
    try {
      let endOffset = baseOffset;
      for (const batch of checkedBatchesIn(() => file, 0, file.size())) {
        // No checksum covers an offset, and a wrong one would make an old value replace a new one.
        if (batch.baseOffset < endOffset || batch.endOffset > limitOffset) {
          throw new DecodeError(`a batch has the wrong offset, ${batch.baseOffset}`);
        }
        endOffset = batch.endOffset;
        this.#pace(batch.sizeBytes);
        yield batch;
      }
    } finally {
      file.close();
    }
  }

  #write(output: CleanedSegment, entry: Buffer): void {
    this.#pace(entry.length);
    output.append(entry);
  }
}
