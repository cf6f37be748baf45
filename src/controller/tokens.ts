// Finds delegation tokens, and removes those that have expired.
import type { Access, DelegationToken } from "../metadata/access.ts";
import { removeTokenRecord } from "../metadata/access-records.ts";
import type { Image } from "../metadata/image.ts";
import { hasExpired, tokenHmac } from "../security/tokens.ts";
import { SLICE_RECORDS, type Slices } from "./decision.ts";

/** So that a search does not compute every token's HMAC again. Each entry goes with its token. */
const HMACS = new WeakMap<DelegationToken, string>();

export function tokenByHmac({ tokens }: Access, secret: string, hmac: Buffer): DelegationToken | undefined {
  const wanted = hmac.toString("base64");
  return tokens.find((token) => {
    if (!HMACS.has(token)) HMACS.set(token, tokenHmac(secret, token.tokenId).toString("base64"));
    return HMACS.get(token) === wanted;
  });
}

export function* removeExpiredTokens(start: Image, wallMs: number): Slices<void> {
  for (let image = start; ; ) {
    const expired = image.access.tokens.valueSeq().filter((token) => hasExpired(token, wallMs));
    const slice = expired.take(SLICE_RECORDS).toArray();
    if (slice.length === 0) return;
    image = yield slice.map(({ tokenId }) => removeTokenRecord(tokenId));
  }
}
