import type { FailureKind } from "../src/base/errors.ts";

/** Scripts rely on these. A verb that has already reported its outcome sets `process.exitCode` to one. */
export const EXIT_CODES: Readonly<Record<FailureKind, number>> = { failed: 1, usage: 2, refused: 3, timeout: 4 };
