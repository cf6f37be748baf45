// The records of __transaction_state. A null value is a tombstone.
import { entriesIn } from "../../protocol/log-entry.ts";
import { Message } from "../../protocol/message.ts";
import { DecodeError, Reader } from "../../protocol/reader.ts";
import type { BatchRecord } from "../../protocol/record-batch.ts";
import { recordsIn } from "../../protocol/records.ts";
import { array, int8, int16, int32, int64, string, structs } from "../../protocol/schema.ts";
import { decodeVersioned, encodeVersioned } from "../coordinator-records.ts";
import { NO_PARTITIONS, STATUSES, type Transaction } from "./core/transaction.ts";

const KEY_TYPE = 0;
/** Every release reads it. Kafka writes version 1 only under the feature transaction.version. */
const WRITTEN_VERSION = 0;

const TransactionLogKey = new Message(
  { name: "TransactionLogKey", versions: { min: KEY_TYPE, max: KEY_TYPE } },
  { transactionalId: string },
);

const TransactionLogValue = new Message(
  { name: "TransactionLogValue", versions: { min: 0, max: 1 }, flexibleSince: 1 },
  {
    producerId: int64,
    producerEpoch: int16,
    transactionTimeoutMs: int32,
    transactionStatus: int8,
    transactionPartitions: structs({ topic: string, partitionIds: array(int32) }).nullable(),
    transactionLastUpdateTimestampMs: int64,
    transactionStartTimestampMs: int64,
  },
);

export function encodeTransaction(transactionalId: string, transaction: Transaction | null): BatchRecord {
  return {
    key: encodeVersioned(TransactionLogKey, { transactionalId }, KEY_TYPE),
    value: transaction && encodeValue(transaction),
  };
}

/** Replays a partition, whichever brokers wrote it. Throws if a record cannot be read. */
export async function loadTransactions(slices: AsyncIterable<Buffer>): Promise<Map<string, Transaction>> {
  const transactions = new Map<string, Transaction>();
  for await (const slice of slices) {
    for (const batch of entriesIn(slice)) {
      for (const { key, value } of batch.isControl ? [] : recordsIn(batch)) {
        if (!key || new Reader(key).int16() !== KEY_TYPE) continue;
        const { transactionalId } = decodeVersioned(TransactionLogKey, key);
        if (value) transactions.set(transactionalId, decodeValue(value));
        else transactions.delete(transactionalId);
      }
    }
  }
  return transactions;
}

function encodeValue(transaction: Transaction): Buffer {
  const { producerId, producerEpoch, timeoutMs, status, partitions, updateWallMs, startWallMs } = transaction;
  const topics = Array.from(partitions, ([topic, indexes]) => ({ topic, partitionIds: [...indexes] }));
  const value = {
    producerId,
    producerEpoch,
    transactionTimeoutMs: timeoutMs,
    transactionStatus: STATUSES.indexOf(status),
    transactionPartitions: status === "Empty" ? null : topics,
    transactionLastUpdateTimestampMs: BigInt(updateWallMs),
    transactionStartTimestampMs: BigInt(startWallMs),
  };
  return encodeVersioned(TransactionLogValue, value, WRITTEN_VERSION);
}

function decodeValue(bytes: Buffer): Transaction {
  const value = decodeVersioned(TransactionLogValue, bytes);
  const status = STATUSES[value.transactionStatus];
  if (!status) throw new DecodeError(`a transaction has the unknown status ${value.transactionStatus}`);
  const topics = value.transactionPartitions ?? [];
  return {
    producerId: value.producerId,
    producerEpoch: value.producerEpoch,
    status,
    timeoutMs: value.transactionTimeoutMs,
    partitions:
      topics.length === 0
        ? NO_PARTITIONS
        : new Map(topics.map(({ topic, partitionIds }) => [topic, new Set(partitionIds)])),
    startWallMs: Number(value.transactionStartTimestampMs),
    updateWallMs: Number(value.transactionLastUpdateTimestampMs),
    previous: undefined,
  };
}
