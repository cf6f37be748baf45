import type { Socket } from "node:net";
import { DecodeError } from "../protocol/reader.ts";
import { type Frame, sizeOf } from "./reply.ts";

/** Kafka's own default for `socket.request.max.bytes`. */
export const MAX_FRAME_BYTES = 100 * 1024 * 1024;

const SIZE_BYTES = 4;
/** Smaller chunks are joined as they come, so that a trickle does not cost an object for each byte. */
const MIN_CHUNK_BYTES = 2048;
/** A rest that is this much smaller than its buffer is copied out, so that it does not keep the buffer alive. */
const MAX_WASTE_FACTOR = 8;

/** Cuts a byte stream into frames that each start with an int32 size. Nothing is allocated for bytes yet to come. */
export class FrameSplitter {
  /** May be raised between frames. */
  maxFrameBytes: number;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;

  constructor(maxFrameBytes = MAX_FRAME_BYTES) {
    this.maxFrameBytes = maxFrameBytes;
  }

  get bufferedBytes(): number {
    return this.#bufferedBytes;
  }

  /** The frames that this chunk completes. */
  push(chunk: Buffer): Buffer[] {
    this.add(chunk);
    const frames: Buffer[] = [];
    for (let frame = this.next(); frame; frame = this.next()) frames.push(frame);
    return frames;
  }

  add(chunk: Buffer): void {
    const last = this.#chunks.at(-1);
    const isJoined = last && (last.length < SIZE_BYTES || last.length + chunk.length < MIN_CHUNK_BYTES);
    if (isJoined) this.#chunks[this.#chunks.length - 1] = joined([last, chunk], last.length + chunk.length);
    else this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;
  }

  /** Throws DecodeError on an impossible size. */
  hasFrame(): boolean {
    if (this.#bufferedBytes < SIZE_BYTES) return false;
    const size = this.#front(SIZE_BYTES).readInt32BE(0);
    if (size < 0 || size > this.maxFrameBytes) {
      throw new DecodeError(`a frame claims ${size} bytes, and the limit is ${this.maxFrameBytes}`);
    }
    return this.#bufferedBytes >= SIZE_BYTES + size;
  }

  /** The next frame, without its size, if all of it has come. Throws as `hasFrame` does. */
  next(): Buffer | undefined {
    if (!this.hasFrame()) return undefined;
    const end = SIZE_BYTES + this.#front(SIZE_BYTES).readInt32BE(0);
    const front = this.#front(end);
    if (end === front.length) this.#chunks.shift();
    else this.#chunks[0] = compacted(front.subarray(end));
    this.#bufferedBytes -= end;
    return front.subarray(SIZE_BYTES, end);
  }

  /** The first chunk, made to hold at least `length` of the buffered bytes. */
  #front(length: number): Buffer {
    const first = this.#chunks[0];
    if (first && first.length >= length) return first;
    let count = 0;
    let coveredBytes = 0;
    while (coveredBytes < length) coveredBytes += this.#chunks[count++]?.length ?? length;
    const covering = this.#chunks.splice(0, count);
    const last = covering.at(-1);
    if (last && coveredBytes > length) this.#chunks.unshift(compacted(last.subarray(length - coveredBytes)));
    const front = joined(covering, length);
    this.#chunks.unshift(front);
    return front;
  }
}

/** The first `length` bytes, outside Node's shared pool, of which a small buffer would keep a whole slab alive. */
function joined(chunks: readonly Buffer[], length: number): Buffer {
  const whole = Buffer.allocUnsafeSlow(length);
  let position = 0;
  for (const chunk of chunks) position += chunk.copy(whole, position);
  return whole;
}

function compacted(rest: Buffer): Buffer {
  const isWasteful =
    rest.buffer.byteLength > Math.max(rest.length * MAX_WASTE_FACTOR, MIN_CHUNK_BYTES * MAX_WASTE_FACTOR);
  return isWasteful ? joined([rest], rest.length) : rest;
}

/** Returns false when the socket wants the caller to wait for `drain`. */
export function writeFrame(socket: Socket, frame: Frame): boolean {
  const pieces = Buffer.isBuffer(frame) ? [frame] : frame;
  if (pieces.length === 0) return true;
  const size = Buffer.allocUnsafe(SIZE_BYTES);
  size.writeInt32BE(sizeOf(frame));
  socket.cork();
  socket.write(size);
  for (const piece of pieces) socket.write(piece);
  socket.uncork();
  return !socket.writableNeedDrain;
}
