import type { Socket } from "node:net";
import { DecodeError } from "../protocol/reader.ts";
import type { Frame } from "./reply.ts";

/** Kafka's own default for `socket.request.max.bytes`. */
export const MAX_FRAME_BYTES = 100 * 1024 * 1024;

const SIZE_BYTES = 4;

/** Cuts a byte stream into frames that each start with an int32 size. A frame is copied at most once. */
export class FrameSplitter {
  /** May be raised between frames. */
  maxFrameBytes: number;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  #neededBytes = SIZE_BYTES;

  constructor(maxFrameBytes = MAX_FRAME_BYTES) {
    this.maxFrameBytes = maxFrameBytes;
  }

  /** The frames that this chunk completes, without their sizes. Throws DecodeError on an impossible size. */
  push(chunk: Buffer): Buffer[] {
    this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;
    if (this.#bufferedBytes < this.#neededBytes) return [];

    const buffer = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const frames: Buffer[] = [];
    let start = 0;
    for (;;) {
      this.#neededBytes = SIZE_BYTES;
      if (buffer.length - start < SIZE_BYTES) break;
      const size = buffer.readInt32BE(start);
      if (size < 0 || size > this.maxFrameBytes) {
        throw new DecodeError(`a frame claims ${size} bytes, and the limit is ${this.maxFrameBytes}`);
      }
      this.#neededBytes += size;
      if (buffer.length - start < this.#neededBytes) break;
      frames.push(buffer.subarray(start + SIZE_BYTES, start + this.#neededBytes));
      start += this.#neededBytes;
    }
    this.#chunks = start < buffer.length ? [buffer.subarray(start)] : [];
    this.#bufferedBytes = buffer.length - start;
    return frames;
  }
}

/** Returns false when the socket wants the caller to wait for `drain`. */
export function writeFrame(socket: Socket, frame: Frame): boolean {
  const pieces = Buffer.isBuffer(frame) ? [frame] : frame;
  if (pieces.length === 0) return true;
  const size = Buffer.allocUnsafe(SIZE_BYTES);
  size.writeInt32BE(pieces.reduce((sum, piece) => sum + piece.length, 0));
  socket.cork();
  socket.write(size);
  for (const piece of pieces) socket.write(piece);
  socket.uncork();
  return !socket.writableNeedDrain;
}
