import { createHash } from "node:crypto";

/** A longer key is held as its SHA-256. */
const MAX_EXACT_KEY_BYTES = 64;
/** In place of an entry's length, so that no short key can pass for a digest. */
const DIGEST = 0xff;
/** An entry is an offset, a length and the key. */
const AT = { length: 8, key: 9 } as const;
const SLOT_BYTES = Uint32Array.BYTES_PER_ELEMENT;
const SHARE_FOR_SLOTS = 0.2;
const MAX_LOAD = 0.75;
const SIZE_BYTES = { min: 1024, max: 2 ** 31 - 1 };

/** The latest offset of each key, in a fixed amount of memory. It takes any one key, so every pass gets somewhere. */
export class KeyMap {
  /** Where each entry starts, plus one; 0 is free. */
  readonly #slots: Uint32Array;
  readonly #entries: Buffer;
  readonly #offsets: DataView;
  readonly #seed: number;
  #usedBytes = 0;
  #count = 0;

  /** The system gives pages only as they are touched, so with few `maxKeys` it takes much less than `budgetBytes`. */
  constructor(budgetBytes: number, maxKeys: number, seed: number) {
    const sizeBytes = Math.min(Math.max(budgetBytes, SIZE_BYTES.min), SIZE_BYTES.max);
    this.#slots = new Uint32Array(Math.floor(Math.min((sizeBytes * SHARE_FOR_SLOTS) / SLOT_BYTES, 2 * maxKeys + 2)));
    this.#entries = Buffer.alloc(sizeBytes - this.#slots.byteLength);
    this.#offsets = new DataView(this.#entries.buffer, this.#entries.byteOffset);
    this.#seed = seed;
  }

  /** False if there is no room for another key. */
  set(key: Buffer, offset: bigint): boolean {
    const [held, length] = heldFormOf(key);
    const slot = this.#slotOf(held, length);
    let position = (this.#slots[slot] ?? 0) - 1;
    if (position < 0) {
      position = this.#usedBytes;
      const end = position + AT.key + held.length;
      if (end > this.#entries.length || this.#count + 1 > this.#slots.length * MAX_LOAD) return false;
      this.#entries[position + AT.length] = length;
      this.#entries.set(held, position + AT.key);
      this.#slots[slot] = position + 1;
      this.#usedBytes = end;
      this.#count++;
    }
    this.#offsets.setBigInt64(position, offset);
    return true;
  }

  get(key: Buffer): bigint | undefined {
    const position = (this.#slots[this.#slotOf(...heldFormOf(key))] ?? 0) - 1;
    return position < 0 ? undefined : this.#offsets.getBigInt64(position);
  }

  /** The key's slot, or the free one that it would take. */
  #slotOf(held: Buffer, length: number): number {
    const slots = this.#slots;
    for (let slot = hashOf(held, this.#seed) % slots.length; ; slot = (slot + 1) % slots.length) {
      const position = (slots[slot] ?? 0) - 1;
      if (position < 0 || this.#holds(position, held, length)) return slot;
    }
  }

  #holds(position: number, held: Buffer, length: number): boolean {
    const entries = this.#entries;
    if (entries[position + AT.length] !== length) return false;
    for (let at = held.length - 1; at >= 0; at--) if (entries[position + AT.key + at] !== held[at]) return false;
    return true;
  }
}

function heldFormOf(key: Buffer): [held: Buffer, length: number] {
  return key.length <= MAX_EXACT_KEY_BYTES ? [key, key.length] : [createHash("sha256").update(key).digest(), DIGEST];
}

/** Seeded, so that a producer cannot choose keys that crowd one slot. */
function hashOf(bytes: Buffer, seed: number): number {
  let hash = seed;
  for (let at = 0; at < bytes.length; at++) {
    hash = Math.imul(hash ^ (bytes[at] ?? 0), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 1;
}
