import { createHash, randomBytes, randomInt } from "node:crypto";

/** All randomness comes through here, so that a seed can replay a run. */
export interface Random {
  /** An integer from 0 up to, but not including, `bound`. */
  below(bound: number): number;
  bytes(length: number): Buffer;
}

export const systemRandom: Random = {
  below: (bound) => randomInt(bound),
  bytes: (length) => randomBytes(length),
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
