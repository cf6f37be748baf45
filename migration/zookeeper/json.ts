import { z } from "zod";
import { OperatorError } from "../../src/base/errors.ts";
import { MAX_STRING_BYTES } from "../../src/protocol/schema.ts";

/** Text that goes into the metadata log, where Kafka's readers take nothing longer. */
export const textSchema = z.string().refine((text) => Buffer.byteLength(text) <= MAX_STRING_BYTES, "too long");

/** A znode that is in none of Kafka's formats. The problem never quotes the data, which may hold secrets. */
export class MalformedZnode extends OperatorError {
  readonly path: string;
  readonly problem: string;

  constructor(
    path: string,
    problem: string,
    fix = "Look at it with zookeeper-shell.sh, and repair it, or delete it if Kafka did not write it.",
  ) {
    super(`The znode ${path} cannot be read: ${problem}.`, fix);
    this.path = path;
    this.problem = problem;
  }
}

/** For a format that is read by the million, `isPlain` is a quick test that passes nothing which the schema would not. */
export function decodeJson<T>(
  path: string,
  data: Buffer,
  schema: z.ZodType<T>,
  isPlain?: (json: Readonly<Record<string, unknown>>) => boolean,
): T {
  let json: unknown;
  try {
    json = JSON.parse(data.toString());
  } catch {
    throw new MalformedZnode(path, data.length === 0 ? "it has no data" : "it is not JSON");
  }
  if (isPlain && isObject(json) && isPlain(json)) return json as T;
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new MalformedZnode(
    path,
    `${issue?.path.join(".") || "its JSON"} is not as Kafka writes it (${issue?.message})`,
  );
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isInt32(value: unknown): boolean {
  return typeof value === "number" && (value | 0) === value;
}

export function isInt32List(value: unknown): boolean {
  return Array.isArray(value) && value.every(isInt32);
}

/** Or absent. The schemas leave the key `__proto__` out, so it is theirs to deal with. */
export function isRecordOf(value: unknown, isEntry: (entry: unknown) => boolean): boolean {
  if (value === undefined) return true;
  return isObject(value) && !Object.hasOwn(value, "__proto__") && Object.values(value).every(isEntry);
}

export function encodeJson(value: object): Buffer {
  return Buffer.from(JSON.stringify(value));
}
