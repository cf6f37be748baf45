// Log entries of every format and codec, changed under a checksum that still holds.
import type { Random } from "../../src/base/random.ts";
import { CODECS, compress } from "../../src/protocol/compression.ts";
import { MESSAGE_AT, sealMessage } from "../../src/protocol/log-entry.ts";
import { AT, BATCH_HEADER_BYTES, sealBatch } from "../../src/protocol/record-batch.ts";
import { type BatchOptions, batchOf, markerBatch, messageOf } from "../support/batches.ts";
import { mutateBytes, oneIn, pick } from "./mutate.ts";

/** Mends the length and the checksum of one entry, if it still has room for them. */
function resealed(entry: Buffer) {
  if (entry.length < BATCH_HEADER_BYTES)
    return entry.length > AT.magic && entry[AT.magic] < 2 ? sealMessage(entry) : entry;
  return entry[AT.magic] < 2 ? sealMessage(entry) : sealBatch(entry);
}

/** Changes one of the entries that a file holds end to end. */
export function mutateEntries(random: Random, file: Buffer) {
  const entries: Buffer[] = [];
  for (let at = 0; at + AT.leaderEpoch <= file.length; at += entries[entries.length - 1].length) {
    entries.push(file.subarray(at, at + AT.leaderEpoch + file.readUInt32BE(at + AT.length)));
  }
  if (entries.length === 0 || oneIn(random, 4)) return mutateBytes(random, file);
  const at = random.below(entries.length);
  entries[at] = resealed(mutateBytes(random, entries[at]));
  return Buffer.concat(entries);
}

function validRecords(random: Random) {
  return Array.from({ length: 1 + random.below(4) }, (_, index) => ({
    key: oneIn(random, 4) ? undefined : `key-${index}`,
    value: oneIn(random, 4) ? undefined : "value ".repeat(random.below(40)),
    timestampMs: 1000 + random.below(500),
  }));
}

export function validBatch(random: Random, options: BatchOptions = {}) {
  return batchOf(validRecords(random), { codec: pick(random, CODECS), ...options });
}

/** The change is to the records before they are compressed, to the compressed bytes, or to the whole. */
export function mutatedBatch(random: Random, options: BatchOptions = {}) {
  const plain = oneIn(random, 8) ? markerBatch(7, true) : batchOf(validRecords(random), options);
  const header = plain.subarray(0, BATCH_HEADER_BYTES);
  const codecNumber = random.below(CODECS.length);
  header[AT.attributes + 1] |= codecNumber;
  const layer = layerOf(random);
  const records = layer(1, compress(CODECS[codecNumber], layer(0, plain.subarray(BATCH_HEADER_BYTES))));
  return resealed(layer(2, Buffer.concat([header, records])));
}

/** A message of format v0 or v1 that wraps others, changed in the same three ways. */
export function mutatedMessage(random: Random) {
  const magic = pick(random, [0, 1] as const);
  const codecNumber = random.below(CODECS.indexOf("zstd"));
  const layer = layerOf(random);
  const inner = [resealed(layer(0, messageOf(magic, 0n, "first", 1000, "a"))), messageOf(magic, 1n, null, 1001, "b")];
  const value = layer(1, compress(CODECS[codecNumber], Buffer.concat(inner)));
  const wrapper = messageOf(magic, 1n, "");
  wrapper[MESSAGE_AT.attributes] = codecNumber;
  wrapper.writeInt32BE(value.length, wrapper.length - 4);
  return resealed(layer(2, Buffer.concat([wrapper, value])));
}

function layerOf(random: Random) {
  const chosen = random.below(3);
  return (depth: number, bytes: Buffer) => (depth === chosen ? mutateBytes(random, bytes) : bytes);
}
