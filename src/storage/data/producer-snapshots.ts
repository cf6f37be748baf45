// `.snapshot` files: the producers' state below the offset that names the file.
import { crc32c } from "@node-rs/crc32";
import { Reader } from "../../protocol/reader.ts";
import { Writer } from "../../protocol/writer.ts";
import type { Disk } from "../disk.ts";
import { withFile } from "../files.ts";
import { BATCHES_PER_PRODUCER, type ProducedBatch, Producers } from "./producers.ts";
import { offsetsNamed, pathOf } from "./segment-files.ts";

export const SNAPSHOT = "snapshot";
const VERSION = 1;
const AT = { crc: 2, count: 6, entries: 10 } as const;
const ENTRY_BYTES = 46;

/**
 * Not synced, since a torn one fails its checksum and an earlier one serves. Kafka writes only a producer's last batch.
 * We write an entry for each, so that every retry is still recognised after a restart; Kafka keeps the last that it reads.
 */
export function writeSnapshot(disk: Disk, directory: string, offset: bigint, producers: Producers): void {
  const writer = new Writer();
  writer.reserve(AT.entries);
  for (const [producerId, { epoch, batches, coordinatorEpoch, lastWriteMs }] of producers.known) {
    const noBatch = (): ProducedBatch => ({
      lastSequence: -1,
      lastOffset: -1n,
      offsetDelta: 0,
      timestampMs: BigInt.asIntN(64, BigInt(Math.trunc(lastWriteMs))),
    });
    for (const batch of batches.length > 0 ? batches : [noBatch()]) {
      writer.int64(producerId);
      writer.int16(epoch);
      writer.int32(batch.lastSequence);
      writer.int64(batch.lastOffset);
      writer.int32(batch.offsetDelta);
      writer.int64(batch.timestampMs);
      writer.int32(coordinatorEpoch);
      writer.int64(producers.openTransactions.get(producerId) ?? -1n);
    }
  }
  const bytes = writer.finish();
  bytes.writeInt16BE(VERSION);
  bytes.writeInt32BE((bytes.length - AT.entries) / ENTRY_BYTES, AT.count);
  bytes.writeUInt32BE(crc32c(bytes.subarray(AT.count)), AT.crc);
  withFile(disk, pathOf(directory, offset, SNAPSHOT), "write", (file) => {
    file.truncate(0);
    file.write(0, bytes);
  });
}

/** The latest sound snapshot at or below the offset, or no producers as of offset 0. */
export function readSnapshot(disk: Disk, directory: string, atMost: bigint): { producers: Producers; offset: bigint } {
  for (const offset of offsetsNamed(disk.list(directory), SNAPSHOT).reverse()) {
    if (offset > atMost) continue;
    const bytes = withFile(disk, pathOf(directory, offset, SNAPSHOT), "read", (file) => file.read(0, file.size()));
    if (isSound(bytes)) return { producers: decode(bytes), offset };
  }
  return { producers: new Producers(), offset: 0n };
}

export function removeSnapshots(disk: Disk, directory: string, isUnwanted: (offset: bigint) => boolean): void {
  for (const offset of offsetsNamed(disk.list(directory), SNAPSHOT)) {
    if (isUnwanted(offset)) disk.remove(pathOf(directory, offset, SNAPSHOT));
  }
}

function isSound(bytes: Buffer): boolean {
  return (
    bytes.length >= AT.entries &&
    bytes.readInt16BE(0) === VERSION &&
    bytes.readUInt32BE(AT.crc) === crc32c(bytes.subarray(AT.count)) &&
    bytes.length === AT.entries + bytes.readInt32BE(AT.count) * ENTRY_BYTES
  );
}

function decode(bytes: Buffer): Producers {
  const producers = new Producers();
  for (const reader = new Reader(bytes, AT.entries); reader.remaining > 0; ) {
    const producerId = reader.int64();
    const epoch = reader.int16();
    const batch: ProducedBatch = {
      lastSequence: reader.int32(),
      lastOffset: reader.int64(),
      offsetDelta: reader.int32(),
      timestampMs: reader.int64(),
    };
    const producer = producers.touch(producerId, epoch, Number(batch.timestampMs));
    if (batch.lastOffset >= 0n && producer.batches.push(batch) > BATCHES_PER_PRODUCER) producer.batches.shift();
    producer.coordinatorEpoch = reader.int32();
    const firstOffset = reader.int64();
    if (firstOffset >= 0n) producers.openTransactions.set(producerId, firstOffset);
  }
  const open = [...producers.openTransactions].sort(([, one], [, other]) => Number(one - other));
  producers.openTransactions.clear();
  for (const [producerId, firstOffset] of open) producers.openTransactions.set(producerId, firstOffset);
  return producers;
}
