import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../src/base/package.ts";
import type { Random } from "../../src/base/random.ts";
import { type Api, Message } from "../../src/protocol/message.ts";
import type { FieldSpec, FieldType, Shape } from "../../src/protocol/schema.ts";

export const FIRST_PONTOON_TAG = 10_000;

/** Every Message that the protocol and metadata modules export, with its API key or record type, if it has one. */
export const definitions = new Map<Message, number | undefined>();
/** In the order of their keys. */
export const apis: Api[] = [];

function collect(value: unknown, key: number | undefined, seen: Set<unknown>) {
  if (typeof value !== "object" || value === null || seen.has(value)) return;
  if (value instanceof Message) {
    definitions.set(value, definitions.get(value) ?? key);
    return;
  }
  seen.add(value);
  if (value["request"] instanceof Message && !apis.includes(value as Api)) apis.push(value as Api);
  const ownKey = [value["key"], value["id"]].find((number) => typeof number === "number");
  for (const member of value instanceof Map ? value.values() : Object.values(value)) collect(member, ownKey, seen);
}

for (const folder of ["src/protocol", "src/metadata"].map((name) => packagePath(name))) {
  for (const file of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    if (file.endsWith(".ts")) collect(await import(pathToFileURL(`${folder}/${file}`).href), undefined, new Set());
  }
}
apis.sort((one, other) => one.key - other.key);

export function versionsOf({ versions: { min, max } }: Message) {
  return Array.from({ length: max - min + 1 }, (_, index) => min + index);
}

export function fieldsAt(shape: Shape, version: number): [string, FieldSpec][] {
  const fields = Object.entries(shape).map(([name, field]): [string, FieldSpec] => [name, field.spec]);
  return fields.filter(([, spec]) => version >= spec.since && version <= spec.until);
}

/** The shape of a struct, or of the structs in an array. */
export function shapeIn(type: FieldType): Shape | undefined {
  return type.kind === "array" ? shapeIn(type.item) : type.kind === "struct" ? type.shape : undefined;
}

/** A value for every field of the version. With `full`, nothing is null or empty, so every field gets written. */
export function randomValue(shape: Shape, version: number, random: Random, full = false): Record<string, unknown> {
  const pick = <T>(...choices: T[]) => choices[random.below(choices.length)];
  const length = (...choices: number[]) => (full ? 2 : pick(...choices));
  const integer = (bits: number) => {
    const any = BigInt.asIntN(bits, random.bytes(8).readBigInt64BE());
    return full ? any : pick(any, any, 0n, -1n, 2n ** BigInt(bits - 1) - 1n, -(2n ** BigInt(bits - 1)));
  };
  const valueFor = (type: FieldType): unknown => {
    switch (type.kind) {
      case "struct":
        return randomValue(type.shape, version, random, full);
      case "array":
        return Array.from({ length: length(0, 1, 2, 3) }, () => valueFor(type.item));
      // 127 is where a compact length takes a second byte.
      case "bytes":
        return random.bytes(length(0, 1, 9, 126, 127));
      case "string":
        return Array.from({ length: length(0, 1, 9, 127) }, () => pick(...'ab-. "\0é語🛶')).join("");
      case "uuid":
        return random.bytes(16).toString("base64url");
      case "bool":
        return full || random.below(2) === 0;
      case "float64":
        return Number(integer(32)) / 1024;
      case "uint16":
        return Number(BigInt.asUintN(16, integer(16)));
      case "int64":
        return integer(64);
      default:
        return Number(integer({ int8: 8, int16: 16, int32: 32 }[type.kind]));
    }
  };
  return Object.fromEntries(
    fieldsAt(shape, version).map(([name, spec]) => {
      const isNull = !full && version >= spec.nullableSince && random.below(4) === 0;
      return [name, isNull ? null : valueFor(spec.type)];
    }),
  );
}

/** A decoded value without the fields that its version lacks. */
export function onlyAt(shape: Shape, version: number, value: unknown): unknown {
  if (value === null) return null;
  if (Array.isArray(value)) return value.map((item) => onlyAt(shape, version, item));
  return Object.fromEntries(
    fieldsAt(shape, version).map(([name, { type }]) => {
      const inner = shapeIn(type);
      return [name, inner ? onlyAt(inner, version, value[name]) : value[name]];
    }),
  );
}
