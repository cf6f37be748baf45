import type { Socket } from "node:net";
import { giveBack, MAX_POOLED_BYTES, MIN_POOLED_BYTES, takeBuffer } from "../base/buffer-pool.ts";
import { DecodeError } from "../protocol/reader.ts";
import { type Frame, sizeOf } from "./reply.ts";

/** Kafka's own default for `socket.request.max.bytes`. */
export const MAX_FRAME_BYTES = 100 * 1024 * 1024;

const SIZE_BYTES = 4;
/** A frame up to this size is copied behind its size, which costs less than writing it in pieces. */
const MAX_JOINED_BYTES = 2048;
/** A rest that is this much smaller than its buffer moves out of it. */
const MAX_WASTE_FACTOR = 8;
/** Once this much of a frame has come, its buffer grows faster, since each doubling would stall the thread for longer. */
const EARNEST_BYTES = 4 * 1024 * 1024;
const EARNEST_GROWTH_FACTOR = 8;
const NO_BYTES: Buffer = Buffer.alloc(0);

/**
 * Cuts a byte stream into frames that each start with an int32 size. Its memory follows the bytes that have come, not
 * the size that a frame claims. It keeps no chunk, and a frame is its taker's, who may give it back to the pool.
 */
export class FrameSplitter {
  /** May be raised between frames. */
  maxFrameBytes: number;
  #buffer = NO_BYTES;
  #start = 0;
  #end = 0;

  constructor(maxFrameBytes = MAX_FRAME_BYTES) {
    this.maxFrameBytes = maxFrameBytes;
  }

  get bufferedBytes(): number {
    return this.#end - this.#start;
  }

  /** The frames that this chunk completes. */
  push(chunk: Buffer): Buffer[] {
    this.add(chunk);
    const frames: Buffer[] = [];
    for (let frame = this.next(); frame; frame = this.next()) frames.push(frame);
    return frames;
  }

  add(chunk: Buffer): void {
    if (this.#end + chunk.length > this.#buffer.length) this.#moveTo(this.#roomToGrow() + chunk.length);
    this.#buffer.set(chunk, this.#end);
    this.#end += chunk.length;
  }

  /** Throws DecodeError on an impossible size. */
  hasFrame(): boolean {
    if (this.bufferedBytes < SIZE_BYTES) return false;
    const size = this.#buffer.readInt32BE(this.#start);
    if (size < 0 || size > this.maxFrameBytes) {
      throw new DecodeError(`a frame claims ${size} bytes, and the limit is ${this.maxFrameBytes}`);
    }
    return this.bufferedBytes >= SIZE_BYTES + size;
  }

  /** The next frame, without its size, if all of it has come. Throws as `hasFrame` does. */
  next(): Buffer | undefined {
    if (!this.hasFrame()) return undefined;
    const buffer = this.#buffer;
    const size = buffer.readInt32BE(this.#start);
    const start = this.#start + SIZE_BYTES;
    this.#start = start + size;
    if (size > MAX_POOLED_BYTES) {
      // A buffer this large is not the pool's, so the frame can stay in it.
      this.#moveTo(this.bufferedBytes);
      return buffer.subarray(start, start + size);
    }
    const frame = takeBuffer(size);
    buffer.copy(frame, 0, start, start + size);
    const keptBytes = this.bufferedBytes && Math.max(this.bufferedBytes * MAX_WASTE_FACTOR, MIN_POOLED_BYTES);
    if (buffer.length > keptBytes) this.#moveTo(this.bufferedBytes);
    return frame;
  }

  #roomToGrow(): number {
    const { bufferedBytes } = this;
    const claimedBytes = bufferedBytes < EARNEST_BYTES ? 0 : this.#buffer.readInt32BE(this.#start);
    return Math.max(2 * bufferedBytes, Math.min(claimedBytes + SIZE_BYTES, EARNEST_GROWTH_FACTOR * bufferedBytes));
  }

  #moveTo(sizeBytes: number): void {
    const { bufferedBytes } = this;
    const buffer = sizeBytes > 0 ? takeBuffer(Math.max(sizeBytes, MIN_POOLED_BYTES)) : NO_BYTES;
    if (bufferedBytes > 0) this.#buffer.copy(buffer, 0, this.#start, this.#end);
    giveBack(this.#buffer);
    this.#buffer = buffer;
    this.#start = 0;
    this.#end = bufferedBytes;
  }
}

/** Returns false when the socket wants the caller to wait for `drain`. */
export function writeFrame(socket: Socket, frame: Frame): boolean {
  const pieces = piecesOf(frame);
  if (pieces.length === 0) return true;
  const sizeBytes = sizeOf(frame);
  if (sizeBytes > MAX_JOINED_BYTES) return writePieces(socket, [headOf(sizeBytes), ...pieces]);
  const joined = Buffer.allocUnsafe(SIZE_BYTES + sizeBytes);
  let position = joined.writeInt32BE(sizeBytes);
  for (const piece of pieces) {
    joined.set(piece, position);
    position += piece.length;
  }
  socket.write(joined);
  return !socket.writableNeedDrain;
}

/** In one call to the system. Returns what `writeFrame` does. */
export function writePieces(socket: Socket, pieces: readonly Buffer[]): boolean {
  socket.cork();
  for (const piece of pieces) socket.write(piece);
  socket.uncork();
  return !socket.writableNeedDrain;
}

/** The frame behind its size, for `writePieces`, with `sliceBytes` of it at a time. Nothing is copied. */
export function* slicesOf(frame: Frame, sliceBytes: number): Generator<Buffer[]> {
  let slice = [headOf(sizeOf(frame))];
  let roomBytes = sliceBytes;
  for (let rest of piecesOf(frame)) {
    while (rest.length > roomBytes) {
      yield [...slice, rest.subarray(0, roomBytes)];
      rest = rest.subarray(roomBytes);
      slice = [];
      roomBytes = sliceBytes;
    }
    slice.push(rest);
    roomBytes -= rest.length;
  }
  yield slice;
}

function piecesOf(frame: Frame): readonly Buffer[] {
  return Buffer.isBuffer(frame) ? [frame] : frame;
}

function headOf(sizeBytes: number): Buffer {
  const head = Buffer.allocUnsafe(SIZE_BYTES);
  head.writeInt32BE(sizeBytes);
  return head;
}
