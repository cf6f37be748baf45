import { inspect } from "node:util";
import { type Address, parseAddress } from "../src/base/address.ts";
import { OperatorError } from "../src/base/errors.ts";
import { splitList } from "../src/base/settings.ts";
import { wholeNumber } from "../src/control/arguments.ts";

const DEFAULT_PORT = 9094;

export function timeoutOf(timeoutMs: number | undefined, defaultMs: number): number {
  return timeoutMs === undefined ? defaultMs : wholeNumber("timeoutMs", timeoutMs, { min: 1 });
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
