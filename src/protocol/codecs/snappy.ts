// Java clients frame snappy blocks as the xerial library does. Most others send one raw block.
import { DecodeError, Reader } from "../reader.ts";
import { Writer } from "../writer.ts";
import { Expansion } from "./expansion.ts";
import { decoding, requireLibrary } from "./library.ts";

/** A magic of eight bytes, the version, and the oldest version that can read it. */
const XERIAL_HEADER = Buffer.from("82534e41505059000000000100000001", "hex");
const XERIAL_MAGIC = XERIAL_HEADER.subarray(0, 8);
const BLOCK_BYTES = 32 * 1024;
/** At best, three bytes stand for 64. */
const MAX_RATIO = 22;

interface Library {
  compressSync(bytes: Buffer): Buffer;
  uncompressSync(bytes: Buffer): Buffer;
}
let loaded: Library | undefined;

function library(): Library {
  loaded ??= requireLibrary("snappy") as Library;
  return loaded;
}

export function compress(bytes: Buffer): Buffer {
  const writer = new Writer();
  writer.raw(XERIAL_HEADER);
  for (let position = 0; position < bytes.length; position += BLOCK_BYTES) {
    const block = library().compressSync(bytes.subarray(position, position + BLOCK_BYTES));
    writer.int32(block.length);
    writer.raw(block);
  }
  return writer.finish();
}

export function decompress(bytes: Buffer): Buffer {
  const { uncompressSync } = library();
  const expansion = new Expansion();
  for (const block of blocksIn(bytes)) {
    // A block starts with its expanded size. The library allocates that much, and refuses one that understates it.
    const sizeBytes = new Reader(block).unsignedVarint();
    expansion.expectRoomFor(sizeBytes);
    if (sizeBytes > block.length * MAX_RATIO) throw new DecodeError("a snappy block claims more than it can hold");
    expansion.add(decoding("snappy", () => uncompressSync(block)));
  }
  return expansion.finish();
}

function* blocksIn(bytes: Buffer): Generator<Buffer> {
  const hasHeaderAt = (position: number): boolean =>
    XERIAL_MAGIC.equals(bytes.subarray(position, position + XERIAL_MAGIC.length));
  if (!hasHeaderAt(0)) {
    yield bytes;
    return;
  }
  for (const reader = new Reader(bytes); reader.remaining > 0; ) {
    // Streams may be joined end to end.
    if (hasHeaderAt(reader.position)) reader.skip(XERIAL_HEADER.length);
    else yield reader.raw(reader.int32());
  }
}
