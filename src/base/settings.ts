import { type Address, type Listener, parseAddress, parseListener } from "./address.ts";
import { OperatorError } from "./errors.ts";
import { nearestName } from "./nearest.ts";
import { type Properties, readProperties } from "./properties.ts";

/** Typed reads of a config. A key without a fallback is required, and a bad value names its key and file. */
export class Settings {
  readonly properties: Properties;
  /** Where the values came from, for messages. */
  readonly source: string;

  constructor(properties: Properties, source: string) {
    this.properties = properties;
    this.source = source;
  }

  static fromFile(path: string, overrides: Properties = new Map()): Settings {
    return new Settings(new Map([...readProperties(path), ...overrides]), path);
  }

  /** An empty value counts as absent. */
  optional(key: string): string | undefined {
    return this.properties.get(key) || undefined;
  }

  /** `wanted` completes the sentence "Set the key to ...". Not for secrets: a bad value is quoted. */
  parsed<T>(key: string, wanted: string, parse: (text: string) => T | undefined, fallback?: T): T {
    const text = this.optional(key);
    if (text === undefined) {
      if (fallback !== undefined) return fallback;
      const others = [...this.properties.keys()].filter((other) => other !== key);
      const near = nearestName(key, others);
      throw new OperatorError(
        `${this.source} has no ${key}${near ? `, though it has ${near}` : ""}.`,
        `Set ${key} to ${wanted}.`,
      );
    }
    const value = parse(text);
    if (value === undefined) throw this.invalid(key, wanted);
    return value;
  }

  invalid(key: string, wanted: string): OperatorError {
    const seen = JSON.stringify(this.properties.get(key) ?? "");
    return new OperatorError(`${this.source} sets ${key} to ${seen}, which is not valid.`, `Set it to ${wanted}.`);
  }

  integer(key: string, { min = 0, max = 2 ** 31 - 1, fallback }: IntegerRule = {}): number {
    const parse = (text: string): number | undefined =>
      /^[+-]?\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined;
    return this.parsed(key, `a whole number from ${min} to ${max}`, parse, fallback);
  }

  boolean(key: string, fallback: boolean): boolean {
    const parse = (text: string): boolean | undefined =>
      /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined;
    return this.parsed(key, "true or false", parse, fallback);
  }

  choice<T extends string>(key: string, choices: readonly T[], fallback?: T): T {
    return this.parsed(key, `one of ${choices.join(", ")}`, (text) => choices.find((c) => c === text), fallback);
  }

  /** A comma-separated list, each of whose items must parse. */
  list<T>(key: string, wanted: string, parseItem: (text: string) => T | undefined, fallback?: T[]): T[] {
    const parse = (text: string): T[] | undefined => {
      const items = splitList(text).map(parseItem);
      return items.length > 0 && items.every((item) => item !== undefined) ? items : undefined;
    };
    return this.parsed(key, wanted, parse, fallback);
  }

  address(key: string, fallback?: Address): Address {
    return this.parsed(key, "HOST:PORT", (text) => parseAddress(text), fallback);
  }

  listeners(key: string, fallback?: Listener[]): Listener[] {
    return this.list(key, "a list of NAME://HOST:PORT", parseListener, fallback);
  }
}

interface IntegerRule {
  readonly min?: number;
  readonly max?: number;
  readonly fallback?: number;
}

export function splitList(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter((item) => item !== "");
}
