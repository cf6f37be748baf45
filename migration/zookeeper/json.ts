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

export function decodeJson<T>(path: string, data: Buffer, schema: z.ZodType<T>): T {
  let json: unknown;
  try {
    json = JSON.parse(data.toString());
  } catch {
    throw new MalformedZnode(path, data.length === 0 ? "it has no data" : "it is not JSON");
  }
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new MalformedZnode(
    path,
    `${issue?.path.join(".") || "its JSON"} is not as Kafka writes it (${issue?.message})`,
  );
}

export function encodeJson(value: object): Buffer {
  return Buffer.from(JSON.stringify(value));
}
