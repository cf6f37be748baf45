// Decompresses, on a worker thread, what a coordinator loads.
import { asBuffer } from "../../base/as-buffer.ts";
import type { Job, Workers } from "../../base/workers.ts";
import { decompress } from "../../protocol/compression.ts";
import { entriesIn, magicOf } from "../../protocol/log-entry.ts";
import { AT, ATTRIBUTE, BATCH_HEADER_BYTES, type Batch, sealBatch } from "../../protocol/record-batch.ts";
import { codecOf, isCompressed, readMessage, recordBytesOf } from "../../protocol/records.ts";

/** A job ends with the entry that takes it past this. */
const EXPANDED_SLICE_BYTES = 512 * 1024;

export const expandEntries: Job<Uint8Array, { readonly expanded: Uint8Array; readonly takenBytes: number }> = {
  module: import.meta.url,
  name: "expandEntries",
  run(entries) {
    const pieces: Buffer[] = [];
    let [takenBytes, expandedBytes] = [0, 0];
    for (const entry of entriesIn(asBuffer(entries))) {
      const piece = isCompressed(entry.bytes) ? expand(entry) : entry.bytes;
      pieces.push(piece);
      takenBytes += entry.sizeBytes;
      expandedBytes += piece.length;
      if (expandedBytes >= EXPANDED_SLICE_BYTES) break;
    }
    return { expanded: Buffer.concat(pieces), takenBytes };
  },
};

/** Whole entries, as slices with the same keys and values and no compression. Messages of v1 lose their offsets. */
export async function* expanded(entries: Buffer, workers: Workers): AsyncGenerator<Buffer> {
  if (![...entriesIn(entries)].some(({ bytes }) => isCompressed(bytes))) return yield entries;
  for (let rest = entries; rest.length > 0; ) {
    const { expanded, takenBytes } = await workers.run(expandEntries, rest);
    rest = rest.subarray(takenBytes);
    yield asBuffer(expanded);
  }
}

function expand(entry: Batch): Buffer {
  const { bytes } = entry;
  const magic = magicOf(bytes);
  if (magic < 2) return decompress(codecOf(bytes), readMessage(entry).value ?? Buffer.alloc(0), magic);
  if (bytes.readInt32BE(AT.recordCount) === 0) return bytes;
  const batch = Buffer.concat([bytes.subarray(0, BATCH_HEADER_BYTES), recordBytesOf(bytes)]);
  batch.writeInt16BE(batch.readInt16BE(AT.attributes) & ~ATTRIBUTE.codec, AT.attributes);
  return sealBatch(batch);
}
