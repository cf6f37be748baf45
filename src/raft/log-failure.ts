import { messageOf, OperatorError, systemCodeOf } from "../base/errors.ts";

/** Turns a failure of the disk into something that an operator can act on. */
export function explainLogFailure(error: unknown, directory: string): Error {
  if (!(error instanceof Error)) return new Error(messageOf(error));
  if (!("syscall" in error) || !systemCodeOf(error)) return error;
  return new OperatorError(
    `Cannot use the metadata log in ${directory}: ${error.message}.`,
    "Make sure that the disk works, has free space and can be written by this user, then start the node again.",
  );
}
