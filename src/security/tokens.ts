// Delegation tokens: their settings, their passwords, and who may ask about them.

import { createHmac } from "node:crypto";
import type { Settings } from "../base/settings.ts";
import type { DelegationToken } from "../metadata/access.ts";
import { ANONYMOUS, formatPrincipal, type Principal } from "../network/identity.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import type { RequestOf } from "../protocol/message.ts";
import type { CreateDelegationToken } from "../protocol/messages/delegation-tokens.ts";
import { ScopedSettings } from "./scoped-settings.ts";

const HOUR_MS = 3_600_000;

export interface TokenConfig {
  /** The same on every node. */
  readonly secret: string;
  readonly maxLifetimeMs: bigint;
  readonly renewIntervalMs: bigint;
  readonly expiryCheckIntervalMs: number;
}

/** Undefined without a secret, which turns tokens off. The defaults are Kafka's. */
export function tokenConfigOf(settings: Settings): TokenConfig | undefined {
  const secret = tokenSecretOf(new ScopedSettings(settings, "Delegation tokens", [""]));
  if (secret === undefined) return undefined;
  const duration = (key: string, fallback: number): number =>
    settings.integer(key, { min: 1, max: Number.MAX_SAFE_INTEGER, fallback });
  return {
    secret,
    maxLifetimeMs: BigInt(duration("delegation.token.max.lifetime.ms", 7 * 24 * HOUR_MS)),
    renewIntervalMs: BigInt(duration("delegation.token.expiry.time.ms", 24 * HOUR_MS)),
    // A timer cannot wait much past 24 days, and checking early does no harm.
    expiryCheckIntervalMs: Math.min(duration("delegation.token.expiry.check.interval.ms", HOUR_MS), 24 * HOUR_MS),
  };
}

function tokenSecretOf(scope: ScopedSettings): string | undefined {
  return scope.optional("delegation.token.secret.key") ?? scope.optional("delegation.token.master.key");
}

/** A token's password is this, in base64. It is stored nowhere, since every node can work it out. */
export function tokenHmac(secret: string, tokenId: string): Buffer {
  return createHmac("sha512", secret).update(tokenId).digest();
}

export function hasExpired({ expirationTimestamp, maxTimestamp }: DelegationToken, wallMs: number): boolean {
  return expirationTimestamp < wallMs || maxTimestamp < wallMs;
}

/** Throws unless tokens are on and the caller has proved who it is by other means than a token. */
export function tokenConfigFor(principal: Principal, config: TokenConfig | undefined): TokenConfig {
  if (principal.tokenAuthenticated || formatPrincipal(principal) === formatPrincipal(ANONYMOUS)) {
    throw new KafkaError("DELEGATION_TOKEN_REQUEST_NOT_ALLOWED", "Log in with a password or a certificate first.");
  }
  if (!config) throw new KafkaError("DELEGATION_TOKEN_AUTH_DISABLED", "delegation.token.secret.key is not set.");
  return config;
}

/** Undefined when the token is for the caller itself. */
export function namedOwnerOf(request: RequestOf<typeof CreateDelegationToken>): string | undefined {
  const { ownerPrincipalType: type, ownerPrincipalName: name } = request;
  return name ? formatPrincipal({ type: type ?? "", name }) : undefined;
}

export interface PrincipalFields {
  readonly principalType: string;
  readonly principalName: string;
}

export function principalFields(principal: string): PrincipalFields {
  const colon = principal.indexOf(":");
  return { principalType: principal.slice(0, Math.max(colon, 0)), principalName: principal.slice(colon + 1) };
}

export function principalOfFields({ principalType = "", principalName = "" }: Partial<PrincipalFields>): string {
  return formatPrincipal({ type: principalType, name: principalName });
}

interface TokenFields extends PrincipalFields {
  readonly tokenRequesterPrincipalType: string;
  readonly tokenRequesterPrincipalName: string;
  readonly tokenId: string;
  readonly hmac: Buffer;
}

/** What the replies that make and describe a token have in common. */
export function tokenFields({ tokenId, owner, requester }: DelegationToken, secret: string): TokenFields {
  const { principalType, principalName } = principalFields(requester);
  return {
    ...principalFields(owner),
    tokenRequesterPrincipalType: principalType,
    tokenRequesterPrincipalName: principalName,
    tokenId,
    hmac: tokenHmac(secret, tokenId),
  };
}
