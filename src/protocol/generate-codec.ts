// Turns a message definition into straight-line JavaScript for one version. Only definitions reach
// the generated source, never data.
import { ZERO_UUID } from "../base/uuid.ts";
import type { Reader } from "./reader.ts";
import { type Decoded, type Draft, type FieldSpec, type FieldType, MAX_STRING_BYTES, type Shape } from "./schema.ts";
import type { Writer } from "./writer.ts";

/** An error message may quote a name that fills a string by itself. A character takes three bytes at most. */
const MAX_MESSAGE_CHARACTERS = Math.floor(MAX_STRING_BYTES / 3);

export interface Codec<S extends Shape> {
  read(reader: Reader): Decoded<S>;
  write(writer: Writer, value: Draft<S>): void;
}

export function generateCodec<S extends Shape>(shape: S, version: number, flexible: boolean): Codec<S> {
  const source = new CodecSource(version, flexible);
  const type: FieldType = { kind: "struct", shape };
  const entry = `return { read: ${source.readerOf(type)}, write: ${source.writerOf(type)} };`;
  return new Function("NO_BYTES", `"use strict";\n${source.functions.join("\n")}\n${entry}`)(Buffer.alloc(0));
}

/**
 * Stands for an array in a draft, and is good for nothing but being written, which only takes an array's length and
 * iterates. Each element is garbage before the next is made, so a large message costs the collector little.
 */
export function lazyElements<Element>(length: number, make: (index: number) => Element): readonly Element[] {
  return new LazyElements(length, make) as Iterable<Element> as Element[];
}

class LazyElements<Element> {
  readonly length: number;
  readonly #make: (index: number) => Element;

  constructor(length: number, make: (index: number) => Element) {
    this.length = length;
    this.#make = make;
  }

  *[Symbol.iterator](): Generator<Element> {
    for (let index = 0; index < this.length; index++) yield this.#make(index);
  }
}

type NamedField = readonly [name: string, spec: FieldSpec];

function fieldsOf(shape: Shape): NamedField[] {
  return Object.entries(shape).map(([name, field]) => [name, field.spec]);
}

function defaultOf({ type, fallback }: FieldSpec): string {
  if (fallback !== undefined) return typeof fallback === "bigint" ? `${fallback}n` : JSON.stringify(fallback);
  switch (type.kind) {
    case "struct":
      return `{${fieldsOf(type.shape).map(([name, spec]) => `${name}: ${defaultOf(spec)}`)}}`;
    case "array":
      return "[]";
    case "bytes":
      return "NO_BYTES";
    case "string":
      return '""';
    case "uuid":
      return `"${ZERO_UUID}"`;
    case "bool":
      return "false";
    case "int64":
      return "0n";
    default:
      return "0";
  }
}

function fittedValue(name: string, value: string): string {
  const isMessage = name === "errorMessage" || name === "reason";
  return isMessage ? `(${value})?.slice(0, ${MAX_MESSAGE_CHARACTERS}) ?? null` : value;
}

class CodecSource {
  readonly functions: string[] = [];
  readonly #version: number;
  readonly #flexible: boolean;

  constructor(version: number, flexible: boolean) {
    this.#version = version;
    this.#flexible = flexible;
  }

  /** Names a function `(r) => value`. */
  readerOf(type: FieldType, nullable = false): string {
    if (type.kind === "struct") {
      return this.#define("r", `${nullable ? "if (r.int8() < 0) return null;" : ""} ${this.#readStruct(type.shape)}`);
    }
    if (!isSized(type)) return this.#define("r", `return r.${type.kind}();`);
    const length = this.#flexible ? "r.unsignedVarint() - 1" : type.kind === "string" ? "r.int16()" : "r.int32()";
    const content =
      type.kind === "array"
        ? `const a = new Array(r.checkCount(n)); for (let i = 0; i < n; i++) a[i] = ${this.#read(type.item)}; return a;`
        : `return r.${type.kind === "string" ? "text" : "raw"}(n);`;
    return this.#define("r", `const n = ${length}; ${nullable ? "if (n < 0) return null;" : ""} ${content}`);
  }

  /** Names a function `(w, value) => void`. */
  writerOf(type: FieldType, nullable = false): string {
    if (type.kind === "struct") {
      const presence = nullable ? "w.int8(v === null ? -1 : 1); if (v === null) return;" : "";
      return this.#define("w, v", `${presence} ${this.#writeStruct(type.shape)}`);
    }
    if (!isSized(type)) return this.#define("w, v", `w.${type.kind}(v);`);
    const length = (n: string): string =>
      this.#flexible ? `w.unsignedVarint(${n} + 1);` : `w.${type.kind === "string" ? "int16" : "int32"}(${n});`;
    // A version that cannot say null gets the empty value.
    const whenNull = `if (v === null) { ${length(nullable ? "-1" : "0")} return; }`;
    if (type.kind === "string") return this.#define("w, v", `${whenNull} w.string(v, ${this.#flexible});`);
    const content = type.kind === "array" ? `for (const e of v) ${this.#write(type.item, "e")}` : "w.raw(v);";
    return this.#define("w, v", `${whenNull} ${length("v.length")} ${content}`);
  }

  #read(type: FieldType, nullableSince = Infinity): string {
    if (type.kind !== "struct" && !isSized(type)) return `r.${type.kind}()`;
    return `${this.readerOf(type, this.#version >= nullableSince)}(r)`;
  }

  #write(type: FieldType, value: string, nullableSince = Infinity): string {
    if (type.kind !== "struct" && !isSized(type)) return `w.${type.kind}(${value});`;
    return `${this.writerOf(type, this.#version >= nullableSince)}(w, ${value});`;
  }

  #readStruct(shape: Shape): string {
    const members = fieldsOf(shape).map(([name, spec]) => {
      const inline = this.#has(spec) && spec.tag === undefined;
      return `${name}: ${inline ? this.#read(spec.type, spec.nullableSince) : defaultOf(spec)}`;
    });
    const cases = this.#tagged(shape).map(
      ([name, spec]) => `case ${spec.tag}: v.${name} = ${this.#read(spec.type, spec.nullableSince)}; break;`,
    );
    const tags = `for (let n = r.unsignedVarint(); n > 0; n--) {
      const tag = r.unsignedVarint(), size = r.unsignedVarint(), end = r.position + size;
      switch (tag) { ${cases.join(" ")} default: r.skip(size); }
      r.expectPosition(end);
    }`;
    return `const v = {${members}}; ${this.#flexible ? tags : ""} return v;`;
  }

  #writeStruct(shape: Shape): string {
    const lines = fieldsOf(shape)
      .filter(([, spec]) => this.#has(spec) && spec.tag === undefined)
      .map(([name, spec]) => {
        const value = `v.${name} === undefined ? ${defaultOf(spec)} : v.${name}`;
        const fitted = fittedValue(name, value);
        return this.#write(spec.type, fitted, spec.nullableSince);
      });
    if (!this.#flexible) return lines.join("\n");
    const tagged = this.#tagged(shape);
    return [
      ...lines,
      ...tagged.map(([name, spec]) => `const has${spec.tag} = ${this.#differs(`v.${name}`, spec)};`),
      `w.unsignedVarint(0${tagged.map(([, spec]) => ` + has${spec.tag}`).join("")});`,
      ...tagged.map(
        ([name, spec]) => `if (has${spec.tag}) {
          w.unsignedVarint(${spec.tag});
          const start = w.length;
          ${this.#write(spec.type, fittedValue(name, `v.${name}`), spec.nullableSince)}
          w.prefixSize(start);
        }`,
      ),
    ].join("\n");
  }

  /** An expression that is true when the value is given and is not the field's default. */
  #differs(value: string, spec: FieldSpec): string {
    const { type } = spec;
    let test = `${value} !== ${defaultOf(spec)}`;
    if (type.kind === "struct") {
      const members = fieldsOf(type.shape).filter(([, member]) => this.#has(member));
      test = members.map(([name, member]) => this.#differs(`${value}.${name}`, member)).join(" || ");
    } else if ((type.kind === "array" || type.kind === "bytes") && spec.fallback !== null) {
      test = `${value} === null || ${value}.length > 0`;
    }
    return `(${value} !== undefined && (${test}))`;
  }

  #has(spec: FieldSpec): boolean {
    return this.#version >= spec.since && this.#version <= spec.until;
  }

  #tagged(shape: Shape): NamedField[] {
    const tagged = fieldsOf(shape).filter(([, spec]) => this.#flexible && this.#has(spec) && spec.tag !== undefined);
    return tagged.sort(([, a], [, b]) => (a.tag ?? 0) - (b.tag ?? 0));
  }

  #define(parameters: string, body: string): string {
    const name = `f${this.functions.length}`;
    this.functions.push(`function ${name}(${parameters}) { ${body} }`);
    return name;
  }
}

function isSized(type: FieldType): boolean {
  return type.kind === "string" || type.kind === "bytes" || type.kind === "array";
}
