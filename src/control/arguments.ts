// Callers may be plain JavaScript, so the types alone promise nothing.
import { inspect } from "node:util";
import { OperatorError } from "../base/errors.ts";

/** The most that a timer can count, and the highest id of a broker or a partition. */
export const MAX_INT32 = 2 ** 31 - 1;

/** Protobuf would send anything else as 0, which is a real broker and a real partition. */
export function wholeNumber(name: string, value: number, { min = 0, max = MAX_INT32 } = {}): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new OperatorError(`${name} is ${inspect(value)}.`, `Give a whole number from ${min} to ${max}.`, "usage");
}
