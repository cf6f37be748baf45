import { type Codec, generateCodec } from "./generate-codec.ts";
import { DecodeError, Reader } from "./reader.ts";
import type { Decoded, Draft, Shape } from "./schema.ts";
import { Writer } from "./writer.ts";

export interface VersionRange {
  readonly min: number;
  readonly max: number;
}

interface Versioning {
  /** Kafka's own name. */
  readonly name: string;
  readonly versions: VersionRange;
  /** The first version with compact lengths and tagged fields; absent if there is none. */
  readonly flexibleSince?: number;
}

/** A versioned struct. Each version's codec is generated when first used. */
export class Message<S extends Shape = Shape> {
  readonly name: string;
  readonly versions: VersionRange;
  readonly shape: S;
  readonly #flexibleSince: number;
  readonly #codecs: Codec<S>[] = [];

  constructor({ name, versions, flexibleSince = Infinity }: Versioning, shape: S) {
    this.name = name;
    this.versions = versions;
    this.shape = shape;
    this.#flexibleSince = flexibleSince;
  }

  isFlexible(version: number): boolean {
    return version >= this.#flexibleSince;
  }

  read(reader: Reader, version: number): Decoded<S> {
    if (!includesVersion(this.versions, version)) throw new DecodeError(`${this.name} has no version ${version}`);
    return this.#codec(version).read(reader);
  }

  write(writer: Writer, value: Draft<S>, version: number): void {
    if (!includesVersion(this.versions, version)) throw new RangeError(`${this.name} has no version ${version}`);
    this.#codec(version).write(writer, value);
  }

  /** The bytes must hold the message and nothing else. */
  decode(buffer: Buffer, version: number): Decoded<S> {
    const reader = new Reader(buffer);
    const value = this.read(reader, version);
    reader.expectPosition(buffer.length);
    return value;
  }

  encode(value: Draft<S>, version: number): Buffer {
    const writer = new Writer();
    this.write(writer, value, version);
    return writer.finish();
  }

  #codec(version: number): Codec<S> {
    this.#codecs[version] ??= generateCodec(this.shape, version, this.isFlexible(version));
    return this.#codecs[version];
  }
}

export interface Api<Request extends Shape = Shape, Response extends Shape = Shape> {
  readonly key: number;
  readonly name: string;
  readonly versions: VersionRange;
  readonly request: Message<Request>;
  readonly response: Message<Response>;
}

export type RequestOf<A extends Api> = Decoded<A["request"]["shape"]>;
export type RequestDraft<A extends Api> = Draft<A["request"]["shape"]>;
export type ResponseOf<A extends Api> = Decoded<A["response"]["shape"]>;
export type ResponseDraft<A extends Api> = Draft<A["response"]["shape"]>;

/** Field names are Kafka's own in camel case, which lets a test compare them with Apache's classes. */
export function defineApi<Request extends Shape, Response extends Shape>(
  definition: Versioning & { readonly key: number; readonly request: Request; readonly response: Response },
): Api<Request, Response> {
  const { key, name, versions } = definition;
  return {
    key,
    name,
    versions,
    request: new Message({ ...definition, name: `${name}Request` }, definition.request),
    response: new Message({ ...definition, name: `${name}Response` }, definition.response),
  };
}

export function includesVersion(range: VersionRange, version: number): boolean {
  return version >= range.min && version <= range.max;
}

export function commonVersions(a: VersionRange, b: VersionRange): VersionRange | undefined {
  const range = { min: Math.max(a.min, b.min), max: Math.min(a.max, b.max) };
  return range.min <= range.max ? range : undefined;
}
