// Who may reach the ports for people and tools. One set of keys covers gRPC and the console.
import { type Address, formatAddress } from "../../base/address.ts";
import { OperatorError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { AUTHORIZER_KEY } from "../acls/config.ts";

export const AUTHENTICATION_KEY = "pontoon.control.authentication";
export const ALLOW_UNAUTHENTICATED_KEY = "pontoon.control.allow.unauthenticated";
const LOOPBACK = "127.0.0.1";
const LOGIN_METHODS = ["certificate", "scram"] as const;

export type LoginMethod = (typeof LOGIN_METHODS)[number];

/** Empty if callers are anonymous. Otherwise the ports have TLS. */
export function loginMethodsOf(settings: Settings): LoginMethod[] {
  const parse = (text: string): LoginMethod | undefined => LOGIN_METHODS.find((each) => each === text.toLowerCase());
  return settings.list(AUTHENTICATION_KEY, "certificate, scram, or both with a comma between them", parse, []);
}

export interface CallerPort {
  readonly address: Address;
  /** For the log: the port is open to the network, or is narrower than the node's other listeners, unasked. */
  readonly warning?: string;
}

/**
 * Without a login, a port binds to loopback unless ALLOW_UNAUTHENTICATED_KEY is set. With `hostSuffices`, naming
 * another host in `key` is taken as saying the same, except where ACLs show that the cluster is not open to all.
 */
export function callerPortOf(
  settings: Settings,
  key: string,
  fallback: Address,
  { hostSuffices = false } = {},
): CallerPort {
  const address = settings.address(key, fallback);
  const isAllowed = settings.boolean(ALLOW_UNAUTHENTICATED_KEY, false);
  if (loginMethodsOf(settings).length > 0 || isAllowed || isLoopback(address.host)) return { address };
  const choice = `Set ${AUTHENTICATION_KEY}, or if the network is trusted, ${ALLOW_UNAUTHENTICATED_KEY}=true.`;
  if (settings.optional(key) === undefined) {
    const warning = `${key} has no login, so it serves only this machine. ${choice}`;
    return { address: { ...address, host: LOOPBACK }, warning };
  }
  const where = formatAddress(address);
  if (hostSuffices && settings.optional(AUTHORIZER_KEY) === undefined) {
    return { address, warning: `ANYONE who reaches ${where} can delete topics and finalize a migration. ${choice}` };
  }
  throw new OperatorError(
    `${settings.source} sets ${key} to ${where}, which would be open to the network with no login.`,
    choice,
  );
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1)$/i.test(host);
}
