import { Writer } from "../protocol/writer.ts";

/** A frame without its size, whole or in pieces. No pieces means no reply. */
export type Frame = Buffer | readonly Buffer[];

export function sizeOf(frame: Frame): number {
  return Buffer.isBuffer(frame) ? frame.length : frame.reduce((sum, piece) => sum + piece.length, 0);
}

/**
 * A request has had all its effects, and only its answer is outstanding. The connection goes on to its next request,
 * and still sends the replies in order.
 */
export class Later<T> {
  readonly answer: Promise<T>;

  constructor(answer: Promise<T>) {
    this.answer = answer;
  }
}

export type Reply = Frame | Later<Frame>;

/** For a reply that travels inside another. */
export async function wholeFrame(reply: Reply): Promise<Buffer> {
  const frame = reply instanceof Later ? await reply.answer : reply;
  return Buffer.isBuffer(frame) ? frame : Buffer.concat(frame);
}

/** Below this size, a copy costs less than one more piece for the socket. */
const MIN_PIECE_BYTES = 8192;

/** Leaves large byte fields where they are instead of copying them. None may lie inside a tagged field. */
export class PieceWriter extends Writer {
  readonly #borrowed: { readonly position: number; readonly bytes: Buffer }[] = [];

  override raw(bytes: Buffer): void {
    if (bytes.length < MIN_PIECE_BYTES) super.raw(bytes);
    else this.#borrowed.push({ position: this.length, bytes });
  }

  pieces(): Buffer[] {
    const own = this.finish();
    if (this.#borrowed.length === 0) return [own];
    const pieces: Buffer[] = [];
    let start = 0;
    for (const { position, bytes } of this.#borrowed) {
      pieces.push(own.subarray(start, position), bytes);
      start = position;
    }
    pieces.push(own.subarray(start));
    return pieces;
  }
}
