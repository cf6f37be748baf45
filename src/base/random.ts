import { randomBytes, randomInt } from "node:crypto";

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
