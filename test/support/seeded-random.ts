import { createHash } from "node:crypto";
import type { Random } from "../../src/base/random.ts";

/** A xorshift generator: the same seed gives the same run on every machine. */
export function seededRandom(seed: number): Random {
  let state = createHash("sha256").update(String(seed)).digest().readInt32BE(0) || 1;
  const below = (bound: number) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * bound);
  };
  return { below, bytes: (length) => Buffer.from(Array.from({ length }, () => below(256))) };
}
