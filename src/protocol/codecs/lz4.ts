// The library's frame reader has no limit on its output, so frames are walked here and it sees only blocks.
import { DecodeError, Reader } from "../reader.ts";
import { Expansion } from "./expansion.ts";
import { decoding, requireLibrary } from "./library.ts";

const FRAME_MAGIC = 0x184d2204;
const FLAG = { version: 0xc0, independent: 0x20, blockChecksum: 0x10, contentSize: 0x08, unsupported: 0x03 } as const;
const VERSION_1 = 0x40;
const STORED_BIT = 0x80000000;
/** No block can expand by more, which spares a small one the frame's largest allocation. */
const MAX_RATIO = 255;

interface Library {
  compressFrameSync(bytes: Buffer): Buffer;
  uncompressSync(sizeThenBlock: Buffer): Buffer;
}
let loaded: Library | undefined;

function library(): Library {
  loaded ??= requireLibrary("lz4-napi") as Library;
  return loaded;
}

export function compress(bytes: Buffer): Buffer {
  return library().compressFrameSync(bytes);
}

/** Takes the frames that Java consumers take, so that no producer can store a batch that stops them. */
export function decompress(bytes: Buffer, magic: number): Buffer {
  const { uncompressSync } = library();
  const reader = new Reader(bytes);
  const { maxBlockBytes, hasBlockChecksums } = readFrameHeader(reader, magic);
  const expansion = new Expansion();
  for (let word = uint32(reader); word !== 0; word = uint32(reader)) {
    const block = reader.raw(word & ~STORED_BIT);
    if (block.length > maxBlockBytes) throw new DecodeError("an lz4 block is larger than its frame allows");
    if (hasBlockChecksums && uint32(reader) !== xxHash32(block)) throw new DecodeError("an lz4 block is damaged");
    if (word & STORED_BIT) {
      expansion.add(block);
      continue;
    }
    const sized = Buffer.allocUnsafe(4 + block.length);
    sized.writeUInt32LE(Math.min(maxBlockBytes, block.length * MAX_RATIO));
    sized.set(block, 4);
    expansion.add(decoding("lz4", () => uncompressSync(sized)));
  }
  return expansion.finish();
}

function readFrameHeader(reader: Reader, magic: number): { maxBlockBytes: number; hasBlockChecksums: boolean } {
  if (uint32(reader) !== FRAME_MAGIC) throw new DecodeError("lz4 data does not start with a frame");
  const start = reader.position;
  const flags = reader.int8();
  const sizeCode = reader.int8() / 16;
  const isSupported = (flags & (FLAG.version | FLAG.independent | FLAG.unsupported)) === (VERSION_1 | FLAG.independent);
  if (!isSupported || ![4, 5, 6, 7].includes(sizeCode)) {
    throw new DecodeError("an lz4 frame must be of version 1, with independent blocks and no dictionary");
  }
  if (flags & FLAG.contentSize) reader.skip(8);
  const expected = xxHash32(reader.buffer.subarray(start, reader.position)) >>> 8;
  // Kafka computed this checksum wrongly for messages of format v0 (KIP-57).
  if ((reader.int8() ^ expected) & 0xff && magic > 0) throw new DecodeError("an lz4 frame's header is damaged");
  return { maxBlockBytes: 1 << (8 + 2 * sizeCode), hasBlockChecksums: (flags & FLAG.blockChecksum) !== 0 };
}

function uint32(reader: Reader): number {
  return reader.buffer.readUInt32LE(reader.skip(4));
}

const [PRIME_1, PRIME_2, PRIME_3, PRIME_4, PRIME_5] = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1];

/** With a seed of 0. */
function xxHash32(bytes: Buffer): number {
  const rotate = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));
  const mix = (hash: number, input: number, before: number, bits: number, after: number): number =>
    Math.imul(rotate(hash + Math.imul(input, before), bits), after);
  let position = bytes.length - (bytes.length % 16);
  const lane = (index: number, initial: number): number => {
    let value = initial;
    for (let at = index * 4; at < position; at += 16) value = mix(value, bytes.readInt32LE(at), PRIME_2, 13, PRIME_1);
    return value;
  };
  let hash = bytes.length;
  if (position === 0) hash += PRIME_5;
  else {
    hash += rotate(lane(0, PRIME_1 + PRIME_2), 1) + rotate(lane(1, PRIME_2), 7);
    hash += rotate(lane(2, 0), 12) + rotate(lane(3, -PRIME_1), 18);
  }
  for (; position + 4 <= bytes.length; position += 4)
    hash = mix(hash, bytes.readInt32LE(position), PRIME_3, 17, PRIME_4);
  for (; position < bytes.length; position++) hash = mix(hash, bytes.readUInt8(position), PRIME_5, 11, PRIME_1);
  hash = Math.imul(hash ^ (hash >>> 15), PRIME_2);
  hash = Math.imul(hash ^ (hash >>> 13), PRIME_3);
  return (hash ^ (hash >>> 16)) >>> 0;
}
