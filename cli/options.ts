// Flags that several verbs share.
import { InvalidArgumentError, Option } from "commander";
import { splitList } from "../src/base/settings.ts";

export function jsonOption(): Option {
  return new Option("--json", "print the result as JSON");
}

export function yesOption(): Option {
  return new Option("-y, --yes", "do not ask before making the change");
}

export function allowDownOption(meaning = "go ahead although these brokers are down"): Option {
  return new Option("--allow-down <ID,...>", meaning).argParser(parseNodeIds);
}

export function parseNodeIds(text: string, earlier: readonly number[] = []): number[] {
  const ids = splitList(text);
  if (ids.length > 0 && ids.every((id) => /^\d+$/.test(id) && Number(id) < 2 ** 31)) {
    return [...earlier, ...ids.map(Number)];
  }
  throw new InvalidArgumentError("Give ids, with commas between them.");
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export type Overrides = ReadonlyMap<string, string>;

export function addOverride(text: string, earlier: Overrides | undefined): Overrides {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Write it as key=value.");
  return new Map(earlier).set(key.trim(), value.trim());
}
