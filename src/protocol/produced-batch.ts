// What a leader checks, and changes, before it appends a producer's batch.

import { ExpansionError, MAX_EXPANDED_BYTES } from "./codecs/expansion.ts";
import { CODECS, type Codec, compress } from "./compression.ts";
import { type ErrorName, KafkaError } from "./error-codes.ts";
import { readInt64AsNumber, writeInt64 } from "./int64.ts";
import { hasValidChecksum } from "./log-entry.ts";
import { DecodeError } from "./reader.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, sealBatch } from "./record-batch.ts";
import { RecordCursor } from "./record-cursor.ts";
import { codecOf, recordBytesOf } from "./records.ts";

const FIRST_PRODUCE_VERSION_WITH_ZSTD = 7;
export const MAX_REQUEST_EXPANDED_BYTES = 4 * MAX_EXPANDED_BYTES;
const MAX_REQUEST_RECORD_ERRORS = 100_000;
const NO_TIMESTAMP = -1;

/** The topic's settings that bear on a produced batch. "No limit" is Infinity. */
export interface BatchRules {
  readonly maxMessageBytes: number;
  readonly isCompacted: boolean;
  /** `producer`, `uncompressed`, or the name of a codec. */
  readonly compressionType: string;
  readonly usesLogAppendTime: boolean;
  readonly timestampBeforeMaxMs: number;
  readonly timestampAfterMaxMs: number;
}

export interface RecordError {
  readonly batchIndex: number;
  readonly batchIndexErrorMessage: string;
}

/** Names the records for which a batch was refused, so that the producer can tell them from the others (KIP-467). */
export class RecordsRefused extends KafkaError {
  readonly recordErrors: readonly RecordError[];

  constructor(name: ErrorName, message: string, recordErrors: readonly RecordError[]) {
    super(name, message);
    this.recordErrors = recordErrors;
  }
}

/** Shared by the batches of one request, which could otherwise keep the broker decompressing for minutes. */
export class ExpansionBudget {
  /** How many more records the reply may name. */
  recordErrorsLeft = MAX_REQUEST_RECORD_ERRORS;
  #bytesLeft = MAX_REQUEST_EXPANDED_BYTES;

  expand(batch: Buffer): Buffer {
    if (this.#bytesLeft <= 0) {
      throw new KafkaError(
        "MESSAGE_TOO_LARGE",
        `The request's batches expand past ${MAX_REQUEST_EXPANDED_BYTES} bytes.`,
      );
    }
    // One that fails is charged in full.
    this.#bytesLeft -= MAX_EXPANDED_BYTES;
    const recordBytes = recordBytesOf(batch);
    this.#bytesLeft += MAX_EXPANDED_BYTES - recordBytes.length;
    return recordBytes;
  }
}

export interface ProduceTerms {
  readonly wallMs: number;
  readonly produceVersion: number;
  readonly budget?: ExpansionBudget;
}

/**
 * Returns the batch to append: the same bytes, perhaps changed in place, unless the topic wants another codec. Under
 * LogAppendTime its largest timestamp is `wallMs`. Throws the KafkaError that the producer should get.
 */
export function checkProducedBatch(
  records: Buffer | null,
  rules: BatchRules,
  { wallMs, produceVersion, budget = new ExpansionBudget() }: ProduceTerms,
): Buffer {
  const batch = checkFraming(records);
  checkSize(batch, rules);
  if (!hasValidChecksum(batch)) throw new KafkaError("CORRUPT_MESSAGE", "The batch fails its checksum.");
  checkHeader(batch);
  try {
    const codec = codecOf(batch);
    if (codec === "zstd" && produceVersion < FIRST_PRODUCE_VERSION_WITH_ZSTD) {
      throw new KafkaError("UNSUPPORTED_COMPRESSION_TYPE", "zstd needs version 7 of Produce, or a later one.");
    }
    const recordBytes = codec === "none" ? recordBytesOf(batch) : budget.expand(batch);
    const maxTimestampMs = checkRecords(batch, recordBytes, rules, wallMs, budget);
    const target = wantedCodec(rules) ?? codec;
    const result = target === codec ? batch : recompress(batch, recordBytes, target);
    checkSize(result, rules);
    const isStamped = stamp(result, rules.usesLogAppendTime ? wallMs : maxTimestampMs, rules.usesLogAppendTime);
    if (isStamped || result !== batch) sealBatch(result);
    return result;
  } catch (error) {
    if (error instanceof ExpansionError) throw new KafkaError("MESSAGE_TOO_LARGE", `Refused: ${error.message}.`);
    if (error instanceof DecodeError) throw invalid(`The batch's records cannot be read: ${error.message}.`);
    throw error;
  }
}

/** Whether the check would decompress or compress. The records may be anything. */
export function needsCodec(records: Buffer | null, rules: BatchRules): boolean {
  if (!records || records.length < BATCH_HEADER_BYTES) return false;
  return (records.readInt16BE(AT.attributes) & ATTRIBUTE.codec) !== 0 || (wantedCodec(rules) ?? "none") !== "none";
}

/** For a batch that was checked a while ago, so that a log's append times do not go back. */
export function restamp(batch: Buffer, rules: BatchRules, wallMs: number): Buffer {
  return rules.usesLogAppendTime && stamp(batch, wallMs, true) ? sealBatch(batch) : batch;
}

function wantedCodec({ compressionType }: BatchRules): Codec | undefined {
  if (compressionType === "producer") return undefined;
  return CODECS.find((name) => name === compressionType) ?? "none";
}

function invalid(message: string): KafkaError {
  return new KafkaError("INVALID_RECORD", message);
}

function checkFraming(records: Buffer | null): Buffer {
  if (!records || records.length <= AT.magic) throw invalid("A partition's records must hold one batch.");
  const sizeBytes = AT.leaderEpoch + records.readInt32BE(AT.length);
  const magic = records.readInt8(AT.magic);
  if (magic === 0 || magic === 1) throw invalid(`The batch has format v${magic}; producers must send v2.`);
  if (magic !== 2 || sizeBytes < BATCH_HEADER_BYTES) {
    throw new KafkaError("CORRUPT_MESSAGE", `The batch claims format v${magic} and ${sizeBytes} bytes.`);
  }
  if (sizeBytes !== records.length) throw invalid("A partition's records must hold exactly one whole batch.");
  return records;
}

function checkSize(batch: Buffer, { maxMessageBytes }: BatchRules): void {
  if (batch.length <= maxMessageBytes) return;
  const message = `The batch has ${batch.length} bytes, but the topic's max.message.bytes is ${maxMessageBytes}.`;
  throw new KafkaError("MESSAGE_TOO_LARGE", message);
}

function checkHeader(batch: Buffer): void {
  const attributes = batch.readInt16BE(AT.attributes);
  const count = batch.readInt32BE(AT.recordCount);
  const hasProducer = batch.readInt8(AT.producerId) >= 0;
  if (readInt64AsNumber(batch, AT.baseOffset) !== 0) throw invalid("A produced batch must have base offset 0.");
  if (count < 1 || count !== batch.readInt32BE(AT.lastOffsetDelta) + 1) {
    throw invalid(`The batch's record count, ${count}, is not positive or does not match its last offset.`);
  }
  if (attributes & ATTRIBUTE.control) throw invalid("Producers may not write control batches.");
  if (attributes & ATTRIBUTE.transactional && !hasProducer) {
    throw invalid("A transactional batch needs a producer id.");
  }
  if (hasProducer && batch.readInt32BE(AT.baseSequence) < 0) {
    throw invalid("A batch with a producer id needs a sequence number.");
  }
}

/** Returns their largest timestamp. */
function checkRecords(
  batch: Buffer,
  recordBytes: Buffer,
  rules: BatchRules,
  wallMs: number,
  budget: ExpansionBudget,
): number {
  if (!rules.usesLogAppendTime && batch.readInt16BE(AT.attributes) & ATTRIBUTE.logAppendTime) {
    throw new KafkaError("INVALID_TIMESTAMP", "Only the broker may mark a batch with LogAppendTime.");
  }
  const baseTimestampMs = readInt64AsNumber(batch, AT.baseTimestamp);
  const earliestMs = rules.usesLogAppendTime ? -Infinity : wallMs - rules.timestampBeforeMaxMs;
  const latestMs = rules.usesLogAppendTime ? Infinity : wallMs + rules.timestampAfterMaxMs;
  const cursor = new RecordCursor(recordBytes);
  const recordErrors: RecordError[] = [];
  let keyProblem: string | undefined;
  let timeProblem: string | undefined;
  const name = (batchIndex: number, batchIndexErrorMessage: string): void => {
    if (budget.recordErrorsLeft-- > 0) recordErrors.push({ batchIndex, batchIndexErrorMessage });
  };
  let maxTimestampMs = NO_TIMESTAMP;
  for (let index = 0, count = batch.readInt32BE(AT.recordCount); index < count; index++) {
    cursor.next();
    if (cursor.offsetDelta !== index) throw invalid(`Record ${index} has offset delta ${cursor.offsetDelta}.`);
    const timestampMs = baseTimestampMs + cursor.timestampDeltaMs;
    if (rules.isCompacted && cursor.keyLength < 0) {
      keyProblem ??= `Record ${index} has no key, in a compacted topic.`;
      name(index, "A record for a compacted topic needs a key.");
    } else if ((timestampMs < earliestMs || timestampMs > latestMs) && timestampMs !== NO_TIMESTAMP) {
      timeProblem ??= `Record ${index} has timestamp ${timestampMs}, but the topic takes ${earliestMs} to ${latestMs}.`;
      name(index, "The record's timestamp is outside the range that the topic takes.");
    }
    if (timestampMs > maxTimestampMs) maxTimestampMs = timestampMs;
  }
  cursor.expectEnd();
  if (timeProblem) throw new RecordsRefused("INVALID_TIMESTAMP", timeProblem, recordErrors);
  if (keyProblem) throw new RecordsRefused("INVALID_RECORD", keyProblem, recordErrors);
  return maxTimestampMs;
}

function recompress(batch: Buffer, recordBytes: Buffer, codec: Codec): Buffer {
  const result = Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), compress(codec, recordBytes)]);
  result.writeInt16BE((batch.readInt16BE(AT.attributes) & ~ATTRIBUTE.codec) | CODECS.indexOf(codec), AT.attributes);
  return result;
}

/** The time index trusts the header, and some clients leave it unset. Says whether anything changed. */
function stamp(batch: Buffer, maxTimestampMs: number, isLogAppendTime: boolean): boolean {
  if (isLogAppendTime) batch.writeInt16BE(batch.readInt16BE(AT.attributes) | ATTRIBUTE.logAppendTime, AT.attributes);
  else if (readInt64AsNumber(batch, AT.maxTimestamp) === maxTimestampMs) return false;
  writeInt64(batch, maxTimestampMs < 2 ** 63 ? BigInt(maxTimestampMs) : 2n ** 63n - 1n, AT.maxTimestamp);
  return true;
}
