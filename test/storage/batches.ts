import { type Batch, encodeBatch, recordsOf } from "../../src/protocol/record-batch.ts";
import type { PartitionLog } from "../../src/storage/partition-log.ts";

export const TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAQ";

export function batchOf(...values: (string | Buffer)[]) {
  return encodeBatch(
    values.map((value) => ({ key: null, value: Buffer.from(value) })),
    1_700_000_000_000n,
  );
}

export function allBatches(log: PartitionLog) {
  const batches: Batch[] = [];
  for (let offset = log.startOffset; offset < log.endOffset; offset = batches.at(-1)?.endOffset ?? log.endOffset) {
    batches.push(...log.read(offset, log.endOffset, 3000));
  }
  return batches;
}

export function textsOf(batches: readonly Batch[]) {
  return batches.flatMap(recordsOf).map(({ value }) => String(value));
}
