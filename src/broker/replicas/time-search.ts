// Finds records by their timestamps. The log finds the batches, and one that is compressed is opened on a worker thread.
import { asBuffer } from "../../base/as-buffer.ts";
import { larger } from "../../base/bigint.ts";
import type { Job, Workers } from "../../base/workers.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { entriesIn } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import { isCompressed, recordsIn } from "../../protocol/records.ts";
import type { DataLog } from "../../storage/data-log.ts";

export interface TimedOffset {
  readonly offset: bigint;
  readonly timestampMs: bigint;
  /** -1 for messages that predate epochs. */
  readonly leaderEpoch: number;
}

/** Of a batch's records from the offset on, those that are at or after the time. */
interface Look {
  readonly bytes: Uint8Array;
  readonly fromOffset: bigint;
  readonly timestampMs: bigint;
  /** Otherwise the first. */
  readonly wantsNewest: boolean;
}

/** It yields each look into a batch, and is given what that found. The log may change meanwhile. */
export type Search = Generator<Look, TimedOffset | undefined, TimedOffset | undefined>;

export const lookInBatch: Job<Look, TimedOffset | undefined | "damaged"> = {
  module: import.meta.url,
  name: "lookInBatch",
  run({ bytes, fromOffset, timestampMs: leastMs, wantsNewest }) {
    let found: TimedOffset | undefined;
    try {
      const [batch] = [...entriesIn(asBuffer(bytes))] as [Batch];
      for (const { offset, timestampMs } of recordsIn(batch)) {
        if (offset < fromOffset || timestampMs < (found ? found.timestampMs + 1n : leastMs)) continue;
        found = { offset, timestampMs, leaderEpoch: batch.leaderEpoch };
        if (!wantsNewest) break;
      }
    } catch (error) {
      if (error instanceof DecodeError) return "damaged";
      throw error;
    }
    return found;
  },
};

/** The caller compares the offset with what the client may see. */
export function firstAtOrAfter(log: DataLog, timestampMs: bigint): Search {
  return search(log, timestampMs, false);
}

export function* newestIn(log: DataLog): Search {
  const indexedMs = log.maxTimestampMs;
  if (indexedMs < 0n) return undefined;
  // If the newest record was deleted or compacted away, the indexes cannot say which is newest now.
  return (yield* search(log, indexedMs, false)) ?? (yield* search(log, 0n, true));
}

/** `checkLeading` is called after each wait, and throws to end the search. */
export async function runSearch(
  looks: Search,
  workers: Workers,
  checkLeading: () => void,
): Promise<TimedOffset | undefined> {
  for (let next = looks.next(); ; ) {
    if (next.done) return next.value;
    const look = next.value;
    const found = isCompressed(asBuffer(look.bytes)) ? await workers.run(lookInBatch, look) : lookInBatch.run(look);
    checkLeading();
    if (found === "damaged") throw new KafkaError("CORRUPT_MESSAGE", "The records of a batch cannot be read.");
    next = looks.next(found);
  }
}

function* search(log: DataLog, leastMs: bigint, wantsNewest: boolean): Search {
  let found: TimedOffset | undefined;
  for (let nextOffset = 0n; wantsNewest || !found; ) {
    const timestampMs = found ? found.timestampMs + 1n : leastMs;
    const fromOffset = larger(nextOffset, log.startOffset);
    const batch = log.firstBatchReaching(timestampMs, fromOffset);
    if (!batch) break;
    found = (yield { bytes: batch.bytes, fromOffset, timestampMs, wantsNewest }) ?? found;
    nextOffset = larger(batch.endOffset, fromOffset + 1n);
  }
  return found;
}
