// Appends a group's changes to its partition of __consumer_offsets.
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import { type BatchRecord, encodeBatch } from "../../protocol/record-batch.ts";
import { asTransactional } from "../../protocol/transactional-batch.ts";
import type { LedPartition } from "../internal-topic.ts";
import type { Change, Turn, Write } from "./core/turn.ts";
import { encodeChange } from "./records.ts";

/** Every key repeats the group's id, so a small request could otherwise make a huge batch. */
export const MAX_BATCH_BYTES = 64 * 1024 * 1024;
/** Tombstones need not land together, so any number of them fits under the topic's size limit. */
const TOMBSTONE_BATCH_BYTES = 64 * 1024;

/** Appends before it returns. Resolves when the ISR has every change, and rejects with a KafkaError. */
export async function store(
  partition: LedPartition,
  groupId: string,
  { changes, producer }: Write,
  turn: Turn,
): Promise<void> {
  const append = (records: BatchRecord[]): Promise<bigint> => {
    const batch = encodeBatch(records, BigInt(turn.wallMs));
    return partition.append(producer ? asTransactional(batch, producer) : batch, turn.settings.commitTimeoutMs);
  };
  await Promise.all(batchesFor(groupId, changes).map(append));
}

/** What to tell a client when its write failed with this code. */
export function clientCodeOf(appendCode: number, changes: readonly Change[]): number {
  switch (appendCode) {
    case ErrorCode.NOT_LEADER_OR_FOLLOWER:
    case ErrorCode.KAFKA_STORAGE_ERROR:
      return ErrorCode.NOT_COORDINATOR;
    case ErrorCode.INVALID_PRODUCER_EPOCH:
    case ErrorCode.INVALID_PRODUCER_ID_MAPPING:
    case ErrorCode.INVALID_TXN_STATE:
      return appendCode;
    case ErrorCode.MESSAGE_TOO_LARGE:
    case ErrorCode.RECORD_LIST_TOO_LARGE:
      return changes.some((change) => "membership" in change)
        ? ErrorCode.UNKNOWN_SERVER_ERROR
        : ErrorCode.INVALID_COMMIT_OFFSET_SIZE;
    default:
      return ErrorCode.COORDINATOR_NOT_AVAILABLE;
  }
}

function batchesFor(groupId: string, changes: readonly Change[]): BatchRecord[][] {
  let batch: BatchRecord[] = [];
  let sizeBytes = 0;
  const batches = [batch];
  for (const change of changes) {
    const record = encodeChange(groupId, change);
    if (record.value === null && sizeBytes >= TOMBSTONE_BATCH_BYTES) {
      batch = [];
      sizeBytes = 0;
      batches.push(batch);
    }
    batch.push(record);
    sizeBytes += (record.key?.length ?? 0) + (record.value?.length ?? 0);
    if (sizeBytes > MAX_BATCH_BYTES) {
      throw new KafkaError("MESSAGE_TOO_LARGE", `The records take more than ${MAX_BATCH_BYTES} bytes.`);
    }
  }
  return batches;
}
