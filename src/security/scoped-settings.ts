import { OperatorError } from "../base/errors.ts";
import { Settings } from "../base/settings.ts";
import { resolveReferences } from "./config-providers.ts";

/** The security keys as one listener, or one client, sees them. Values may be secrets, so no message here quotes one. */
export class ScopedSettings {
  readonly settings: Settings;
  /** For messages, such as "the listener INTERNAL". */
  readonly subject: string;
  readonly #prefixes: readonly string[];

  /** A key is looked for under each prefix in turn. The empty prefix is the bare key. */
  constructor(settings: Settings, subject: string, prefixes: readonly string[]) {
    this.settings = settings;
    this.subject = subject;
    this.#prefixes = prefixes;
  }

  static ofListener(settings: Settings, listenerName: string, mechanism?: string): ScopedSettings {
    const prefixes = [
      ...(mechanism ? [listenerPrefix(listenerName, mechanism)] : []),
      listenerPrefix(listenerName),
      "",
    ];
    return new ScopedSettings(settings, `the listener ${listenerName}`, prefixes);
  }

  /** The key that is in force, or else the one to set. */
  keyOf(key: string): string {
    const prefix = this.#prefixes.find((each) => this.settings.properties.has(each + key));
    return (prefix ?? this.#prefixes.at(-1) ?? "") + key;
  }

  /** An empty value hides the ones behind it, which is how a listener opts out of a shared setting. */
  text(key: string): string | undefined {
    const fullKey = this.keyOf(key);
    const text = this.settings.properties.get(fullKey);
    return text && resolveReferences(this.settings, fullKey, text);
  }

  optional(key: string): string | undefined {
    return this.text(key) || undefined;
  }

  /** Reads a key that is no secret, with one of `Settings`' own readers. */
  read<T>(key: string, reader: (settings: Settings, key: string) => T): T {
    const fullKey = this.keyOf(key);
    return reader(new Settings(new Map([[fullKey, this.text(key) ?? ""]]), this.settings.source), fullKey);
  }

  /** `problem` has no full stop. */
  failure(problem: string, fix: string): OperatorError {
    return new OperatorError(`Cannot set up ${this.subject} of ${this.settings.source}: ${problem}.`, fix);
  }
}

export function listenerPrefix(listenerName: string, mechanism?: string): string {
  return `listener.name.${listenerName}.${mechanism ? `${mechanism}.` : ""}`.toLowerCase();
}
