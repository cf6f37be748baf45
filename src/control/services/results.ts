// Kafka's outcomes, as the results and failures of a call.
import { OperatorError } from "../../base/errors.ts";
import { withSuggestedKey } from "../../controller/config-rules.ts";
import { notController } from "../../controller/leadership.ts";
import { ErrorCode, errorNameOf } from "../../protocol/error-codes.ts";
import { Forbidden } from "../../security/callers/gate.ts";
import type { Result } from "../messages.ts";

interface Outcome {
  readonly errorCode: number;
  readonly errorMessage?: string | null;
}

const NOT_ALLOWED = "The ACLs do not allow this.";

/** NOT_CONTROLLER fails the whole call, so that the caller repeats it on the next active controller. */
export function resultOf(item: string, { errorCode, errorMessage }: Outcome): Result {
  if (errorCode === ErrorCode.NOT_CONTROLLER) throw notController();
  if (errorCode === ErrorCode.NONE) return done(item);
  const error = errorNameOf(errorCode);
  return {
    item,
    ok: false,
    error,
    message: withSuggestedKey(errorMessage ?? "") || (isDenial(error) ? NOT_ALLOWED : ""),
  };
}

export function done(item: string, message = ""): Result {
  return { item, ok: true, error: "", message };
}

/** Counts the failure as a success, if it is what a repeat of a change that was applied would get. */
export function unlessRepeated(result: Result, error: string, mayBeRepeat: boolean): Result {
  return mayBeRepeat && result.error === error ? done(result.item, "It was already so.") : result;
}

/** For a call that has one outcome and no results. `fix` is for any failure but a denial. */
export function throwIfFailed(item: string, outcome: Outcome, fix: string): void {
  const { ok, error, message } = resultOf(item, outcome);
  if (ok) return;
  if (isDenial(error)) throw new Forbidden(`The ACLs do not allow reading ${item}.`, "Ask for an ACL that does.");
  throw new OperatorError(`Cannot read ${item}: ${message || error}`, fix);
}

export function invalidRequest(message: string, fix: string): OperatorError {
  return new OperatorError(message, fix, "usage");
}

function isDenial(error: string): boolean {
  return error.endsWith("_AUTHORIZATION_FAILED");
}
