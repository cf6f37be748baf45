import { createHash, randomBytes, randomInt } from "node:crypto";

/** All randomness comes through here, so that a seed can replay a run. */
export interface Random {
  /** An integer from 0 up to, but not including, `bound`. */
  below(bound: number): number;
  bytes(length: number): Buffer;
}

/** A call for a few bytes costs as much as one for this many, and each new topic needs an id. */
const SUPPLY_BYTES = 4096;

let supply = Buffer.alloc(0);

export const systemRandom: Random = {
  below: (bound) => randomInt(bound),
  bytes(length) {
    if (supply.length < length) supply = randomBytes(Math.max(length, SUPPLY_BYTES));
    const bytes = supply.subarray(0, length);
    supply = supply.subarray(length);
    return bytes;
  },
};

/** A xorshift generator: the same seed gives the same run on every machine. */
export function seededRandom(seed: number): Random {
  let state = createHash("sha256").update(String(seed)).digest().readInt32BE(0) || 1;
  const below = (bound: number): number => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * bound);
  };
  return { below, bytes: (length) => Buffer.from(Array.from({ length }, () => below(256))) };
}
