// Checks of produced batches that decompress or compress. They run on a worker thread, a request at a time.
import { asBuffer } from "../../base/as-buffer.ts";
import type { Job, Workers } from "../../base/workers.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import {
  type BatchRules,
  checkProducedBatch,
  ExpansionBudget,
  type ProduceTerms,
  type RecordError,
  RecordsRefused,
} from "../../protocol/produced-batch.ts";

export interface Unchecked {
  readonly records: Buffer;
  readonly rules: BatchRules;
}

export interface Refusal {
  readonly errorCode: number;
  readonly errorMessage: string;
  readonly recordErrors: readonly RecordError[];
}

interface Input {
  readonly wallMs: number;
  readonly produceVersion: number;
  /** The batches, end to end. */
  readonly bytes: Uint8Array;
  readonly batches: readonly { readonly sizeBytes: number; readonly rules: BatchRules }[];
}

export const codecChecks: Job<Input, (Uint8Array | Refusal)[]> = {
  module: import.meta.url,
  name: "codecChecks",
  run({ wallMs, produceVersion, bytes, batches }) {
    const terms = { wallMs, produceVersion, budget: new ExpansionBudget() };
    let position = 0;
    return batches.map(({ sizeBytes, rules }) => {
      const records = asBuffer(bytes.subarray(position, position + sizeBytes));
      position += sizeBytes;
      try {
        return checkProducedBatch(records, rules, terms);
      } catch (error) {
        if (!(error instanceof KafkaError)) throw error;
        const recordErrors = error instanceof RecordsRefused ? error.recordErrors : [];
        return { errorCode: error.code, errorMessage: error.message, recordErrors };
      }
    });
  },
};

/** For each, what `checkProducedBatch` returns or throws. */
export async function checkOnWorker(
  workers: Workers,
  unchecked: readonly Unchecked[],
  { wallMs, produceVersion }: ProduceTerms,
): Promise<(Buffer | Refusal)[]> {
  const bytes = Buffer.allocUnsafeSlow(unchecked.reduce((sum, { records }) => sum + records.length, 0));
  let position = 0;
  for (const { records } of unchecked) position += records.copy(bytes, position);
  const batches = unchecked.map(({ records, rules }) => ({ sizeBytes: records.length, rules }));
  const verdicts = await workers.run(codecChecks, { wallMs, produceVersion, bytes, batches }, [bytes.buffer]);
  return verdicts.map((verdict) => (verdict instanceof Uint8Array ? asBuffer(verdict) : verdict));
}
