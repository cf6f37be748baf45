import * as gzip from "./codecs/gzip.ts";
import * as lz4 from "./codecs/lz4.ts";
import * as snappy from "./codecs/snappy.ts";
import * as zstd from "./codecs/zstd.ts";

/** In the order of their numbers in a batch's attributes. */
export const CODECS = ["none", "gzip", "snappy", "lz4", "zstd"] as const;
export type Codec = (typeof CODECS)[number];

const COMPRESSORS = { gzip, snappy, lz4, zstd };

export function compress(codec: Codec, bytes: Buffer): Buffer {
  return codec === "none" ? bytes : COMPRESSORS[codec].compress(bytes);
}

/** `magic` is the format of the batch. Throws DecodeError, which is an ExpansionError past the limit. */
export function decompress(codec: Codec, bytes: Buffer, magic: number): Buffer {
  return codec === "none" ? bytes : COMPRESSORS[codec].decompress(bytes, magic);
}
