// JAAS text, from a sasl.jaas.config value or from the file that a JVM would be given. It is full of passwords, so no
// message here quotes it.

import { readFileSync } from "node:fs";
import { messageOf, OperatorError, systemCodeOf } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { listenerPrefix, ScopedSettings } from "../scoped-settings.ts";
import type { Password } from "./mechanism.ts";

export const JAAS_FILE_KEY = "pontoon.jaas.file";

export interface LoginModule {
  readonly className: string;
  readonly options: ReadonlyMap<string, string>;
}

export interface JaasEntry {
  readonly modules: readonly LoginModule[];
  /** For messages: the key, or the section and its file. */
  readonly origin: string;
}

interface Token {
  readonly text: string;
  readonly isMark: boolean;
  readonly line: number;
}

const TOKEN = /\s+|\/\/.*|\/\*[\s\S]*?\*\/|"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|([^\s{};="'/]+)|(.)/g;
const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

export function jaasPathOf(settings: Settings): string | undefined {
  return settings.optional(JAAS_FILE_KEY);
}

/** As in Kafka, inline text counts only under both the listener's name and the mechanism's. */
export function listenerJaasOf(settings: Settings, listenerName: string, mechanism: string): JaasEntry | undefined {
  const sections = [`${listenerName.toLowerCase()}.KafkaServer`, "KafkaServer"];
  return jaasEntryOf(settings, jaasKeyOf(listenerName, mechanism), sections);
}

export function jaasKeyOf(listenerName: string, mechanism: string): string {
  return `${listenerPrefix(listenerName, mechanism)}sasl.jaas.config`;
}

/** The key's text, or else the first of these sections that the JAAS file has. */
export function jaasEntryOf(settings: Settings, key: string, sections: readonly string[]): JaasEntry | undefined {
  const inline = new ScopedSettings(settings, key, [""]).optional(key);
  if (inline !== undefined) {
    const origin = `${key} in ${settings.source}`;
    return { modules: new Parser(inline, origin).modules(), origin };
  }
  const path = jaasPathOf(settings);
  if (path === undefined) return undefined;
  const all = new Parser(readJaasFile(path), path).sections();
  const name = sections.find((each) => all.has(each));
  return name === undefined ? undefined : { modules: all.get(name) ?? [], origin: `${name} in ${path}` };
}

export function passwordIn({ options }: LoginModule): Password | undefined {
  const [username, password] = [options.get("username"), options.get("password")];
  return username && password ? { username, password } : undefined;
}

export function formatLoginModule({ className, options }: LoginModule): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const word = (text: string): string => (/^[a-z][\w.$-]*$/i.test(text) ? text : quoted(text));
  return `${[className, "required", ...[...options].map(([key, value]) => `${word(key)}=${quoted(value)}`)].join(" ")};`;
}

function readJaasFile(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    const cause = systemCodeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw new OperatorError(`Cannot read the JAAS file ${path}: ${cause}.`, "Give the path of one that can be read.");
  }
}

class Parser {
  readonly #origin: string;
  readonly #tokens: Token[] = [];
  #next = 0;

  constructor(text: string, origin: string) {
    this.#origin = origin;
    let line = 1;
    for (const [whole, double, single, word, mark] of text.matchAll(TOKEN)) {
      const content = (double ?? single)?.replace(/\\([0-3][0-7]{2}|[0-7]{1,2}|.)/g, unescaped) ?? word ?? mark;
      if (content !== undefined) this.#tokens.push({ text: content, isMark: mark !== undefined, line });
      // The parser stops at any other mark. Going on would search for the end of each unclosed quote or comment.
      if (mark !== undefined && !"{};=".includes(mark)) break;
      line += whole.split("\n").length - 1;
    }
  }

  sections(): Map<string, LoginModule[]> {
    const sections = new Map<string, LoginModule[]>();
    while (this.#next < this.#tokens.length) {
      const name = this.#word("a section's name");
      this.#expect("{");
      const modules: LoginModule[] = [];
      while (!this.#skip("}")) modules.push(this.#module());
      this.#expect(";");
      sections.set(name, modules);
    }
    return sections;
  }

  modules(): LoginModule[] {
    const modules = [this.#module()];
    while (this.#next < this.#tokens.length) modules.push(this.#module());
    return modules;
  }

  #module(): LoginModule {
    const className = this.#word("a login module's class");
    const flag = "the word required";
    if (!/^(required|requisite|sufficient|optional)$/i.test(this.#word(flag))) throw this.#lacks(flag);
    const options = new Map<string, string>();
    while (!this.#skip(";")) {
      const key = this.#word("an option or a semicolon");
      this.#expect("=");
      options.set(key, this.#word("an option's value"));
    }
    return { className, options };
  }

  #word(wanted: string): string {
    const token = this.#tokens[this.#next];
    if (!token || token.isMark) throw this.#lacks(wanted);
    this.#next++;
    return token.text;
  }

  #skip(mark: string): boolean {
    const token = this.#tokens[this.#next];
    const isThere = token?.isMark === true && token.text === mark;
    if (isThere) this.#next++;
    return isThere;
  }

  #expect(mark: string): void {
    if (!this.#skip(mark)) throw this.#lacks(`"${mark}"`);
  }

  #lacks(wanted: string): OperatorError {
    const line = (this.#tokens[this.#next] ?? this.#tokens.at(-1))?.line ?? 1;
    return new OperatorError(
      `${this.#origin} is not valid JAAS text: line ${line} lacks ${wanted}.`,
      'Write each login module as CLASS required name="value" ...;',
    );
  }
}

function unescaped(_escape: string, code: string): string {
  return /^[0-7]/.test(code) ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
}
