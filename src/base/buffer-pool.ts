// Records pass through memory that is used again. V8 answers a stream of fresh buffers with a full collection every few
// dozen MB, and the kernel with a page fault for every 4 KB. Giving a buffer back is optional: any other is collected.

/** Node has a pool of its own for smaller ones. */
export const MIN_POOLED_BYTES = 4096;
export const MAX_POOLED_BYTES = 16 * 1024 * 1024;
/** The most that waits to be used again. */
export const MAX_SPARE_BUFFER_BYTES = 48 * 1024 * 1024;

interface Slab {
  readonly bytes: Buffer;
  /** Only this very object gives it back, so doing that twice, or with a part of it, does nothing. */
  lentAs: Buffer | undefined;
}

const slabs = new WeakMap<ArrayBufferLike, Slab>();
/** By the power of two that is their size. */
const spares: Slab[][] = Array.from({ length: powerFor(MAX_POOLED_BYTES) + 1 }, () => []);
let spareBytes = 0;

/** It holds whatever its last user left in it. */
export function takeBuffer(sizeBytes: number): Buffer {
  if (sizeBytes < MIN_POOLED_BYTES || sizeBytes > MAX_POOLED_BYTES) return Buffer.allocUnsafe(sizeBytes);
  const power = powerFor(sizeBytes);
  let slab = spares[power]?.pop();
  if (slab) spareBytes -= slab.bytes.length;
  else {
    slab = { bytes: Buffer.allocUnsafeSlow(2 ** power), lentAs: undefined };
    slabs.set(slab.bytes.buffer, slab);
  }
  slab.lentAs = slab.bytes.subarray(0, sizeBytes);
  return slab.lentAs;
}

/** Nothing may use the buffer afterwards, or any view of it. One that `takeBuffer` did not give is left alone. */
export function giveBack(buffer: Buffer): void {
  const slab = buffer.length < MIN_POOLED_BYTES ? undefined : slabs.get(buffer.buffer);
  if (slab?.lentAs !== buffer) return;
  slab.lentAs = undefined;
  if (spareBytes + slab.bytes.length > MAX_SPARE_BUFFER_BYTES) return;
  spareBytes += slab.bytes.length;
  spares[powerFor(slab.bytes.length)]?.push(slab);
}

/** Buffers that are all done with at one moment. */
export class Loan {
  #buffers: Buffer[] = [];

  take(sizeBytes: number): Buffer {
    return this.add(takeBuffer(sizeBytes));
  }

  add(buffer: Buffer): Buffer {
    this.#buffers.push(buffer);
    return buffer;
  }

  giveBack(): void {
    for (let buffer = this.#buffers.pop(); buffer; buffer = this.#buffers.pop()) giveBack(buffer);
  }

  /** They are done with when the other's are. Without another they are written off. */
  passTo(other: Loan | undefined): void {
    for (const buffer of this.#buffers.splice(0)) other?.add(buffer);
  }

  /** For when something may still use them. */
  writeOff(): void {
    this.#buffers = [];
  }
}

function powerFor(sizeBytes: number): number {
  return 32 - Math.clz32(sizeBytes - 1);
}
