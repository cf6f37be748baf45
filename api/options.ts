import { inspect } from "node:util";
import { OperatorError } from "../src/base/errors.ts";

/** Callers may be plain JavaScript, so the types alone promise nothing. */
export function wholeNumber(name: string, value: number, { min, max }: { min: number; max: number }): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new OperatorError(`${name} is ${inspect(value)}.`, `Give a whole number from ${min} to ${max}.`, "usage");
}
