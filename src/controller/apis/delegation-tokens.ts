// Creates, renews and expires tokens. The last two name a token by its HMAC, and are for its owner and renewers.
import { smaller } from "../../base/bigint.ts";
import { randomUuid } from "../../base/uuid.ts";
import type { DelegationToken } from "../../metadata/access.ts";
import { removeTokenRecord, tokenRecord } from "../../metadata/access-records.ts";
import type { Image } from "../../metadata/image.ts";
import { formatPrincipal, type Principal } from "../../network/identity.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import {
  CreateDelegationToken,
  ExpireDelegationToken,
  RenewDelegationToken,
} from "../../protocol/messages/delegation-tokens.ts";
import { MAX_STRING_BYTES } from "../../protocol/schema.ts";
import { hasExpired, namedOwnerOf, principalOfFields, tokenConfigFor, tokenFields } from "../../security/tokens.ts";
import { checkLevelAllows } from "../access-levels.ts";
import { tokenByHmac } from "../tokens.ts";
import { controllerApi } from "./controller-api.ts";

/** Anyone who can log in may ask for tokens, and every node holds them all. */
export const MAX_TOKENS = 100_000;

export const createDelegationToken = controllerApi(CreateDelegationToken, {
  async handle(request, leadership, { peer }) {
    const { secret, maxLifetimeMs, renewIntervalMs } = tokenConfigFor(peer.principal, leadership.config.access.tokens);
    const requester = formatPrincipal(peer.principal);
    const owner = namedOwnerOf(request) ?? requester;
    const renewers = request.renewers.map(principalOfFields);
    if (request.renewers.some(({ principalType }) => principalType !== "User")) {
      throw new KafkaError("INVALID_PRINCIPAL_TYPE", "A renewer is a User.");
    }
    if (Buffer.byteLength([owner, requester, ...renewers].join()) > MAX_STRING_BYTES) {
      throw new KafkaError("INVALID_REQUEST", `A token's principals may take at most ${MAX_STRING_BYTES} bytes.`);
    }
    await checkLevelAllows("TOKENS", leadership);
    const issueTimestamp = BigInt(leadership.context.clock.wallMs());
    const maxTimestamp = issueTimestamp + limited(request.maxLifetimeMs, maxLifetimeMs);
    const expirationTimestamp = smaller(maxTimestamp, issueTimestamp + renewIntervalMs);
    const tokenId = randomUuid(leadership.random);
    const token = { tokenId, owner, requester, renewers, issueTimestamp, maxTimestamp, expirationTimestamp };
    await leadership.decide(function* ({ access }) {
      if (access.tokens.size >= MAX_TOKENS) throw new KafkaError("POLICY_VIOLATION", "There are too many tokens.");
      yield [tokenRecord(token)];
    });
    return {
      ...tokenFields(token, secret),
      issueTimestampMs: issueTimestamp,
      expiryTimestampMs: expirationTimestamp,
      maxTimestampMs: maxTimestamp,
    };
  },
  refuse: (_request, outcome) => outcome,
});

export const renewDelegationToken = controllerApi(RenewDelegationToken, {
  async handle({ hmac, renewPeriodMs }, leadership, { peer }) {
    const { secret, renewIntervalMs } = tokenConfigFor(peer.principal, leadership.config.access.tokens);
    const wallMs = leadership.context.clock.wallMs();
    return leadership.decide(function* (image) {
      const token = ownToken(image, secret, hmac, peer.principal);
      const renewed = expiringAfter(token, wallMs, limited(renewPeriodMs, renewIntervalMs));
      yield [tokenRecord(renewed)];
      return { expiryTimestampMs: renewed.expirationTimestamp };
    });
  },
  refuse: (_request, outcome) => outcome,
});

export const expireDelegationToken = controllerApi(ExpireDelegationToken, {
  async handle({ hmac, expiryTimePeriodMs }, leadership, { peer }) {
    const { secret } = tokenConfigFor(peer.principal, leadership.config.access.tokens);
    const wallMs = leadership.context.clock.wallMs();
    return leadership.decide(function* (image) {
      const token = ownToken(image, secret, hmac, peer.principal);
      const changed = expiryTimePeriodMs < 0n ? undefined : expiringAfter(token, wallMs, expiryTimePeriodMs);
      yield [changed ? tokenRecord(changed) : removeTokenRecord(token.tokenId)];
      return { expiryTimestampMs: changed?.expirationTimestamp ?? BigInt(wallMs) };
    });
  },
  refuse: (_request, outcome) => outcome,
});

/** A period of 0 or less asks for the limit. */
function limited(askedMs: bigint, limitMs: bigint): bigint {
  return askedMs > 0n ? smaller(askedMs, limitMs) : limitMs;
}

function ownToken({ access }: Image, secret: string, hmac: Buffer, principal: Principal): DelegationToken {
  const token = tokenByHmac(access, secret, hmac);
  if (!token) throw new KafkaError("DELEGATION_TOKEN_NOT_FOUND", "No token has this HMAC.");
  if ([token.owner, ...token.renewers].includes(formatPrincipal(principal))) return token;
  throw new KafkaError("DELEGATION_TOKEN_OWNER_MISMATCH", "Only a token's owner and renewers may change it.");
}

function expiringAfter(token: DelegationToken, wallMs: number, periodMs: bigint): DelegationToken {
  if (hasExpired(token, wallMs)) throw new KafkaError("DELEGATION_TOKEN_EXPIRED", "The token has expired.");
  return { ...token, expirationTimestamp: smaller(token.maxTimestamp, BigInt(wallMs) + periodMs) };
}
