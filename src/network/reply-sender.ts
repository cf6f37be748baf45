import { once } from "node:events";
import type { Socket } from "node:net";
import type { ConnectionMemory } from "./connection-memory.ts";
import { slicesOf, writeFrame, writePieces } from "./framing.ts";
import { type Frame, sizeOf } from "./reply.ts";

/** A socket tells nothing of a write until all of it has gone, so only slices tell a slow reader from a stalled one. */
export const REPLY_SLICE_BYTES = 1024 * 1024;

/** Sends one connection's replies, in the order of their requests. */
export class ReplySender {
  readonly #socket: Socket;
  readonly #memory: ConnectionMemory;
  readonly #closed: AbortSignal;
  #owedCount = 0;
  #owedSent = Promise.resolve();

  constructor(socket: Socket, memory: ConnectionMemory, closed: AbortSignal) {
    this.#socket = socket;
    this.#memory = memory;
    this.#closed = closed;
  }

  get owedCount(): number {
    return this.#owedCount;
  }

  /** Gives a promise unless the socket took it at once. No other reply may be given until that resolves. */
  send(frame: Frame): Promise<void> | undefined {
    if (this.#owedCount === 0) return this.#write(frame);
    this.#memory.holdReply(this.#socket.writableLength + sizeOf(frame));
    return this.#owedSent.then(() => this.#write(frame));
  }

  /** Resolves once the socket has taken it, and all before it. Other replies may be given meanwhile. */
  sendLater(answer: Promise<Frame>, keptBytes: number): Promise<void> {
    this.#owedCount++;
    this.#owedSent = Promise.all([answer, this.#owedSent]).then(async ([frame]) => {
      await this.#write(frame);
      this.#owedCount--;
      this.#memory.noteAnswered(keptBytes);
    });
    return this.#owedSent;
  }

  #write(frame: Frame): Promise<void> | undefined {
    if (sizeOf(frame) > REPLY_SLICE_BYTES) return this.#writeInSlices(frame);
    const isTaken = !this.#socket.writable || writeFrame(this.#socket, frame);
    this.#memory.renewReply(isTaken ? 0 : this.#socket.writableLength);
    return isTaken ? undefined : this.#drained().then(() => this.#memory.holdReply(0));
  }

  async #writeInSlices(frame: Frame): Promise<void> {
    const sizeBytes = sizeOf(frame);
    for (const slice of slicesOf(frame, REPLY_SLICE_BYTES)) {
      this.#memory.renewReply(sizeBytes);
      if (!this.#socket.writable) break;
      if (!writePieces(this.#socket, slice)) await this.#drained();
    }
    this.#memory.holdReply(0);
  }

  #drained(): Promise<unknown> {
    return once(this.#socket, "drain", { signal: this.#closed });
  }
}
