// The one place where errors become gRPC statuses, and statuses become errors again.
import { status as Code, Metadata, type StatusObject } from "@grpc/grpc-js";
import { type Address, parseAddress } from "../base/address.ts";
import { type FailureKind, OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { ErrorCode, KafkaError } from "../protocol/error-codes.ts";
import { Forbidden, NotLoggedIn } from "../security/callers/gate.ts";
import { clip } from "./proto.ts";

const FIX_TRAILER = "pontoon-fix-bin";
const ACTIVE_CONTROLLER_TRAILER = "pontoon-active-controller";
const INTERRUPTED_TRAILER = "pontoon-interrupted";
/** The message and the fix travel as trailers, of which many gRPC clients accept only 8 KiB. */
const MAX_TEXT_CHARACTERS = 2_000;

const CODES: Record<FailureKind, Code> = {
  failed: Code.ABORTED,
  usage: Code.INVALID_ARGUMENT,
  refused: Code.FAILED_PRECONDITION,
  timeout: Code.DEADLINE_EXCEEDED,
};
/** What grpc-js itself reports when a connection breaks under a call. */
const CONNECTION_LOST = [Code.UNAVAILABLE, Code.CANCELLED, Code.INTERNAL];

/** A watch cannot resume from the offset that it was given. */
export class OffsetOutOfRange extends OperatorError {}

/** The failures that a caller may want to tell from others of their kind. */
const OWN_CODES = [
  [NotLoggedIn, Code.UNAUTHENTICATED],
  [Forbidden, Code.PERMISSION_DENIED],
  [OffsetOutOfRange, Code.OUT_OF_RANGE],
] as const;

/** The controller stopped being active in the middle of a change, which may or may not have been made. */
export class Interrupted extends KafkaError {
  constructor() {
    super("NOT_CONTROLLER", "This controller is no longer the active one.");
  }
}

export interface ErrorContext {
  /** The active controller's gRPC address, as HOST:PORT, if this node knows it. */
  readonly activeControlAddress: () => string | undefined;
  readonly logger: Logger;
}

export function toStatus(error: unknown, { activeControlAddress, logger }: ErrorContext): StatusObject {
  if (error instanceof OperatorError) {
    const [, code = CODES[error.kind]] = OWN_CODES.find(([type]) => error instanceof type) ?? [];
    return failure(code, error.message, error.fix);
  }
  if (!(error instanceof KafkaError)) {
    logger.error({ err: error }, "a control call failed");
    return failure(Code.INTERNAL, "The controller met an internal error.", "See its log, and report this as a bug.");
  }
  if (error.code !== ErrorCode.NOT_CONTROLLER) {
    return failure(CODES.failed, error.message, "See the active controller's log, then try again.");
  }
  const metadata = new Metadata();
  metadata.set(ACTIVE_CONTROLLER_TRAILER, activeControlAddress() ?? "unknown");
  if (error instanceof Interrupted) metadata.set(INTERRUPTED_TRAILER, "true");
  return { code: Code.UNAVAILABLE, details: "This is not the active controller.", metadata };
}

function failure(code: Code, message: string, fix: string): StatusObject {
  const metadata = new Metadata();
  metadata.set(FIX_TRAILER, Buffer.from(clip(fix, MAX_TEXT_CHARACTERS)));
  return { code, details: clip(message, MAX_TEXT_CHARACTERS), metadata };
}

/** Why a call to one controller failed, and so what the client does next. */
export type Setback =
  | { readonly kind: "standby"; readonly active: Address | undefined; readonly interrupted: boolean }
  | { readonly kind: "lost" }
  | { readonly kind: "final"; readonly error: OperatorError };

export function fromStatus({ code, details, metadata }: StatusObject, address: string): Setback {
  const [redirect] = metadata.get(ACTIVE_CONTROLLER_TRAILER);
  if (redirect !== undefined) {
    const active = parseAddress(redirect.toString());
    const interrupted = metadata.get(INTERRUPTED_TRAILER).length > 0;
    return { kind: "standby", active: active?.host ? active : undefined, interrupted };
  }
  const [fix] = metadata.get(FIX_TRAILER);
  if (fix !== undefined) {
    const [Type = OperatorError] = OWN_CODES.find(([, own]) => own === code) ?? [];
    const kind = (Object.keys(CODES) as FailureKind[]).find((candidate) => CODES[candidate] === code);
    return { kind: "final", error: new Type(details, fix.toString(), kind) };
  }
  if (CONNECTION_LOST.includes(code)) return { kind: "lost" };
  const error = new OperatorError(
    `${address} answered with ${Code[code]}: ${details}`,
    code === Code.RESOURCE_EXHAUSTED
      ? "Split the change into smaller ones."
      : "Check that this is a Pontoon controller's pontoon.control.listener, and that it is no older than this command. `pontoon dev` has no migration.",
  );
  return { kind: "final", error };
}
