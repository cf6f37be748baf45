// A log holds entries of three formats: batches of v2, and the messages of v0 and v1 that older releases wrote.
// All three start with an offset, a length and four more bytes, and then the magic.
import { crc32, crc32c } from "@node-rs/crc32";
import { DecodeError } from "./reader.ts";
import { AT, BATCH_HEADER_BYTES, type Batch, type BatchHeader, batchOf, readBatchHeader } from "./record-batch.ts";

/** In a message of v0 or v1. Its checksum covers everything from the magic on, and only v1 has a timestamp. */
export const MESSAGE_AT = { crc: 12, attributes: 17, timestamp: 18 } as const;
const SMALLEST_ENTRY_BYTES = 26;

/**
 * Undefined if the buffer ends within the header. The checksum is not checked. A message of v0 or v1 has epoch -1, and
 * tells only its last offset, which therefore stands as its base offset even if it wraps others.
 */
export function readEntryHeader(buffer: Buffer, position = 0): BatchHeader | undefined {
  const availableBytes = buffer.length - position;
  if (availableBytes < SMALLEST_ENTRY_BYTES) return undefined;
  const magic = buffer.readUInt8(position + AT.magic);
  if (magic > 1) return availableBytes < BATCH_HEADER_BYTES ? undefined : readBatchHeader(buffer, position);
  const sizeBytes = MESSAGE_AT.crc + buffer.readInt32BE(position + AT.length);
  if (sizeBytes < SMALLEST_ENTRY_BYTES) throw new DecodeError("a batch has an impossible size");
  const baseOffset = buffer.readBigInt64BE(position);
  return {
    baseOffset,
    endOffset: baseOffset + 1n,
    leaderEpoch: -1,
    maxTimestampMs: magic === 0 ? -1n : buffer.readBigInt64BE(position + MESSAGE_AT.timestamp),
    isControl: false,
    sizeBytes,
  };
}

/** A v2 batch that compaction has left without records. A message of an older format may have that size, but no epoch. */
export function isEmptied({ sizeBytes, leaderEpoch }: BatchHeader): boolean {
  return sizeBytes === BATCH_HEADER_BYTES && leaderEpoch >= 0;
}

export function magicOf(entry: Buffer): number {
  return entry.readUInt8(AT.magic);
}

export function hasValidChecksum(entry: Buffer): boolean {
  return magicOf(entry) > 1
    ? crc32c(entry.subarray(AT.attributes)) === entry.readUInt32BE(AT.crc)
    : crc32(entry.subarray(AT.magic)) === entry.readUInt32BE(MESSAGE_AT.crc);
}

/** Sets the length and the checksum of a message of v0 or v1 to match the rest. */
export function sealMessage(bytes: Buffer): Buffer {
  bytes.writeInt32BE(bytes.length - MESSAGE_AT.crc, AT.length);
  bytes.writeUInt32BE(crc32(bytes.subarray(AT.magic)), MESSAGE_AT.crc);
  return bytes;
}

/** Each whole entry, with its checksum checked. A partial one at the end, which a fetch may carry, is left out. */
export function* entriesIn(buffer: Buffer): Generator<Batch> {
  for (let position = 0; ; ) {
    const header = readEntryHeader(buffer, position);
    if (!header || header.sizeBytes > buffer.length - position) return;
    const bytes = buffer.subarray(position, position + header.sizeBytes);
    if (!hasValidChecksum(bytes)) throw new DecodeError("a batch fails its checksum");
    yield batchOf(header, bytes);
    position += header.sizeBytes;
  }
}
