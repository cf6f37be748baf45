import { inspect } from "node:util";
import { type Address, parseAddress } from "../src/base/address.ts";
import { OperatorError } from "../src/base/errors.ts";
import { splitList } from "../src/base/settings.ts";

const DEFAULT_PORT = 9094;
/** The most that a timer can count, and the highest broker id. */
export const MAX_INT32 = 2 ** 31 - 1;

/** Callers may be plain JavaScript, so the types alone promise nothing. */
export function wholeNumber(name: string, value: number, { min, max }: { min: number; max: number }): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new OperatorError(`${name} is ${inspect(value)}.`, `Give a whole number from ${min} to ${max}.`, "usage");
}

export function timeoutOf(timeoutMs: number | undefined, defaultMs: number): number {
  return timeoutMs === undefined ? defaultMs : wholeNumber("timeoutMs", timeoutMs, { min: 1, max: MAX_INT32 });
}

export function parseAddresses(given: string | readonly string[]): Address[] {
  const addresses = splitList([given].flat().join()).map((item) => parseAddress(item, DEFAULT_PORT));
  const usable = (address?: Address): address is Address => Boolean(address?.host && address.port);
  if (addresses.length > 0 && addresses.every(usable)) return addresses;
  throw new OperatorError(
    `${inspect(given)} is not the address of a controller.`,
    "Give HOST:PORT, or several with commas between them.",
    "usage",
  );
}
