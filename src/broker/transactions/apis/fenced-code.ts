import { ErrorCode } from "../../../protocol/error-codes.ts";

/** Clients from before KIP-588 know a fenced producer by another code. */
export function codeAtVersion(errorCode: number, apiVersion: number, firstWithFenced: number): number {
  const isTooNew = errorCode === ErrorCode.PRODUCER_FENCED && apiVersion < firstWithFenced;
  return isTooNew ? ErrorCode.INVALID_PRODUCER_EPOCH : errorCode;
}
