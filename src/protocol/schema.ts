import type { Uuid } from "../base/uuid.ts";

export type Primitive =
  "bool" | "int8" | "int16" | "uint16" | "int32" | "int64" | "float64" | "uuid" | "string" | "bytes";

export type FieldType =
  | { readonly kind: Primitive }
  | { readonly kind: "array"; readonly item: FieldType }
  | { readonly kind: "struct"; readonly shape: Shape };

export interface FieldSpec {
  readonly type: FieldType;
  readonly since: number;
  readonly until: number;
  readonly nullableSince: number;
  /** Absent means the type's zero: 0, false, empty, or a struct of defaults. */
  readonly fallback?: unknown;
  readonly tag?: number;
}

/** One field of a message. `Out` is what decoding gives, and `In` is what encoding takes. */
export class Field<Out, In = Out> {
  declare readonly out: Out;
  declare readonly in: In;
  readonly spec: FieldSpec;

  constructor(spec: FieldSpec) {
    this.spec = spec;
  }

  since(version: number): Field<Out, In> {
    return new Field({ ...this.spec, since: version });
  }

  /** The last version that has the field. */
  until(version: number): Field<Out, In> {
    return new Field({ ...this.spec, until: version });
  }

  /** For strings, bytes, arrays, and structs that are not tagged. */
  nullable(sinceVersion = 0): Field<Out | null, In | null> {
    return new Field({ ...this.spec, nullableSince: sinceVersion });
  }

  /** What is written when the field is left out, and read in a version that lacks it. */
  default(value: In): Field<Out, In> {
    return new Field({ ...this.spec, fallback: value });
  }

  /** A tagged field is sent only when it differs from its default. Pontoon's own tags start at 10000. */
  tag(tag: number): Field<Out, In> {
    return new Field({ ...this.spec, tag });
  }
}

/** A struct's fields, in wire order. */
export type Shape = Readonly<Record<string, Field<unknown, unknown>>>;

/** Decoding fills in every field. */
export type Decoded<S extends Shape> = { readonly [K in keyof S]: S[K]["out"] };

/** Encoding takes any of the fields. Those that the version lacks are dropped. */
export type Draft<S extends Shape> = { readonly [K in keyof S]?: S[K]["in"] };

function field<Out, In = Out>(type: FieldType): Field<Out, In> {
  return new Field({ type, since: 0, until: Infinity, nullableSince: Infinity });
}

export const bool = field<boolean>({ kind: "bool" });
export const int8 = field<number>({ kind: "int8" });
export const int16 = field<number>({ kind: "int16" });
export const uint16 = field<number>({ kind: "uint16" });
export const int32 = field<number>({ kind: "int32" });
export const int64 = field<bigint>({ kind: "int64" });
export const float64 = field<number>({ kind: "float64" });
export const uuid = field<Uuid>({ kind: "uuid" });
/** Kafka's readers take no longer string, even where the length prefix could say more. */
export const MAX_STRING_BYTES = 32_767;
export const string = field<string>({ kind: "string" });
/** Also Kafka's `records`. Decoded bytes share memory with the frame. */
export const bytes = field<Buffer>({ kind: "bytes" });

export function array<Out, In>(item: Field<Out, In>): Field<readonly Out[], readonly In[]> {
  return field({ kind: "array", item: item.spec.type });
}

export function struct<S extends Shape>(shape: S): Field<Decoded<S>, Draft<S>> {
  return field({ kind: "struct", shape });
}

export function structs<S extends Shape>(shape: S): Field<readonly Decoded<S>[], readonly Draft<S>[]> {
  return array(struct(shape));
}
