/** `failed` exits with 1, `usage` with 2, `refused` (by a guard) with 3, and `timeout` with 4. */
export type FailureKind = "failed" | "usage" | "refused" | "timeout";

/** A fault that the operator can mend. It is shown as its cause and its fix, never with a stack trace. */
export class OperatorError extends Error {
  override readonly name = "OperatorError";
  readonly fix: string;
  readonly kind: FailureKind;

  constructor(message: string, fix: string, kind: FailureKind = "failed") {
    super(message);
    this.fix = fix;
    this.kind = kind;
  }
}

/** For what only a bug can cause. Bytes from outside are validated before they get this far. */
export function invariant(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Error(`Broken invariant: ${message}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node system error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
