// Finds records by their timestamps. The log finds the batches, and one that is compressed is opened on a worker thread.
import { asBuffer } from "../../base/as-buffer.ts";
import { larger } from "../../base/bigint.ts";
import type { Job, Workers } from "../../base/workers.ts";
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

type Sight = TimedOffset | undefined | { readonly problem: string };

/** It yields each look into a batch, and is given what that found. The log may change meanwhile. */
export type Search = Generator<Look, TimedOffset | undefined, Sight>;

export const lookInBatch: Job<Look, Sight> = {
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
      if (error instanceof DecodeError) return { problem: error.message };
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

/** Gives up at a batch that is compressed. */
export function searchInPlace(looks: Search): TimedOffset | undefined | "needs a worker" {
  let next = looks.next();
  for (; !next.done; next = looks.next(lookInBatch.run(next.value))) {
    if (isCompressed(asBuffer(next.value.bytes))) return "needs a worker";
  }
  return next.value;
}

/** `checkWanted` is called before each read of the log, and throws to end the search. */
export async function searchOnWorkers(
  looks: Search,
  workers: Workers,
  checkWanted: () => void,
): Promise<TimedOffset | undefined> {
  for (let sight: Sight; ; ) {
    checkWanted();
    const next = looks.next(sight);
    if (next.done) return next.value;
    sight = await workers.run(lookInBatch, next.value);
  }
}

function* search(log: DataLog, leastMs: bigint, wantsNewest: boolean): Search {
  let found: TimedOffset | undefined;
  for (let nextOffset = 0n; wantsNewest || !found; ) {
    const timestampMs = found ? found.timestampMs + 1n : leastMs;
    const fromOffset = larger(nextOffset, log.startOffset);
    const batch = log.firstBatchReaching(timestampMs, fromOffset);
    if (!batch) break;
    const sight: Sight = yield { bytes: batch.bytes, fromOffset, timestampMs, wantsNewest };
    if (sight && "problem" in sight) throw log.reportDamage(sight.problem, batch.baseOffset);
    found = sight ?? found;
    nextOffset = larger(batch.endOffset, fromOffset + 1n);
  }
  return found;
}
