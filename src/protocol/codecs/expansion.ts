import { DecodeError } from "../reader.ts";

/** The most that one batch's records may take once decompressed. */
export const MAX_EXPANDED_BYTES = 64 * 1024 * 1024;

export class ExpansionError extends DecodeError {
  constructor() {
    super(`a compressed batch expands past the limit of ${MAX_EXPANDED_BYTES} bytes`);
  }
}

/** Gathers decompressed blocks, up to the limit. */
export class Expansion {
  readonly #blocks: Buffer[] = [];
  #sizeBytes = 0;

  expectRoomFor(sizeBytes: number): void {
    if (this.#sizeBytes + sizeBytes > MAX_EXPANDED_BYTES) throw new ExpansionError();
  }

  add(block: Buffer): void {
    this.expectRoomFor(block.length);
    if (block.length > 0) this.#blocks.push(block);
    this.#sizeBytes += block.length;
  }

  finish(): Buffer {
    return Buffer.concat(this.#blocks, this.#sizeBytes);
  }
}
