// Builds log entries of every kind, as producers and older brokers do.
import { CODECS, type Codec, compress } from "../../src/protocol/compression.ts";
import { sealMessage } from "../../src/protocol/log-entry.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, sealBatch } from "../../src/protocol/record-batch.ts";
import { Writer } from "../../src/protocol/writer.ts";

export interface TestRecord {
  key?: string | Buffer;
  value?: string | Buffer;
  timestampMs?: number;
  offsetDelta?: number;
}

export interface BatchOptions {
  baseOffset?: bigint;
  leaderEpoch?: number;
  lastOffsetDelta?: number;
  codec?: Codec;
  attributes?: number;
  producer?: { id: number; epoch?: number; sequence: number };
}

export function batchOf(records: TestRecord[], options: BatchOptions = {}) {
  const { baseOffset = 0n, leaderEpoch = 0, codec = "none", attributes = 0, producer } = options;
  const timestamps = records.map(({ timestampMs = 1000 }) => timestampMs);
  const body = new Writer();
  for (const [index, { key, value, offsetDelta = index }] of records.entries()) {
    const record = new Writer();
    record.int8(0);
    record.varint(timestamps[index] - timestamps[0]);
    record.varint(offsetDelta);
    for (const field of [key, value]) {
      record.varint(field === undefined ? -1 : Buffer.byteLength(field));
      record.raw(Buffer.from(field ?? ""));
    }
    record.varint(0);
    body.varint(record.length);
    body.raw(record.finish());
  }
  const header = Buffer.alloc(BATCH_HEADER_BYTES);
  header.writeBigInt64BE(baseOffset, AT.baseOffset);
  header.writeInt32BE(leaderEpoch, AT.leaderEpoch);
  header.writeInt8(2, AT.magic);
  header.writeInt16BE(attributes | CODECS.indexOf(codec), AT.attributes);
  header.writeInt32BE(options.lastOffsetDelta ?? records.length - 1, AT.lastOffsetDelta);
  header.writeBigInt64BE(BigInt(timestamps[0] ?? -1), AT.baseTimestamp);
  header.writeBigInt64BE(BigInt(Math.max(-1, ...timestamps)), AT.maxTimestamp);
  header.writeBigInt64BE(BigInt(producer?.id ?? -1), AT.producerId);
  header.writeInt16BE(producer ? (producer.epoch ?? 0) : -1, AT.producerEpoch);
  header.writeInt32BE(producer?.sequence ?? -1, AT.baseSequence);
  header.writeInt32BE(records.length, AT.recordCount);
  return sealBatch(Buffer.concat([header, compress(codec, body.finish())]));
}

export function markerBatch(producerId: number, isCommit: boolean, options: BatchOptions = {}) {
  return batchOf([{ key: Buffer.from([0, 0, 0, Number(isCommit)]), value: Buffer.alloc(6) }], {
    ...options,
    attributes: ATTRIBUTE.transactional | ATTRIBUTE.control,
    producer: { id: producerId, sequence: -1 },
  });
}

/** An uncompressed message of format v0 or v1. */
export function messageOf(magic: 0 | 1, offset: bigint, value: string | null, timestampMs = 1000, key?: string) {
  const writer = new Writer();
  writer.int64(offset);
  writer.int64(0n);
  writer.int8(magic);
  writer.int8(0);
  if (magic === 1) writer.int64(BigInt(timestampMs));
  for (const field of [key, value]) {
    writer.int32(field?.length ?? -1);
    writer.raw(Buffer.from(field ?? ""));
  }
  return sealMessage(writer.finish());
}
