import { z } from "zod";
import type { DelegationToken } from "../../src/metadata/access.ts";
import { MAX_STRING_BYTES } from "../../src/protocol/schema.ts";
import { decodeJson, MalformedZnode } from "./json.ts";
import { Paths } from "./paths.ts";
import { desanitize, sanitize } from "./sanitize.ts";
import type { Operation } from "./zookeeper.ts";

const principal = z
  .string()
  .transform(desanitize)
  .pipe(z.string("not escaped as Kafka does").includes(":", "expected Type:name"))
  .refine((text) => Buffer.byteLength(text) <= MAX_STRING_BYTES, "too long");
const timestamp = z
  .string()
  .regex(/^-?\d{1,19}$/)
  .transform(BigInt)
  .refine((value) => BigInt.asIntN(64, value) === value, "too large");

const tokenSchema = z.object({
  version: z.literal([1, 2, 3]),
  tokenId: z.string(),
  owner: principal,
  tokenRequester: principal.optional(),
  renewers: z.array(principal),
  issueTimestamp: timestamp,
  maxTimestamp: timestamp,
  expiryTimestamp: timestamp,
});

export function decodeToken(path: string, data: Buffer): DelegationToken {
  // A token that never expires has the largest 64-bit number, which JSON.parse would round.
  const quoted = data.toString().replace(/(Timestamp"\s*:\s*)(-?\d+)/g, '$1"$2"');
  const json = decodeJson(path, Buffer.from(quoted), tokenSchema);
  const { tokenId, owner, renewers, issueTimestamp, maxTimestamp } = json;
  if (Paths.delegationToken(tokenId) !== path) throw new MalformedZnode(path, "it holds another token's id");
  const requester = json.tokenRequester ?? owner;
  const expirationTimestamp = json.expiryTimestamp;
  return { tokenId, owner, requester, renewers, issueTimestamp, maxTimestamp, expirationTimestamp };
}

/** Releases before 3.3 read only version 1, so version 3 is kept for the tokens that need it. */
export function encodeToken(token: DelegationToken): Buffer {
  const isForAnother = token.requester !== token.owner;
  const json = JSON.stringify({
    version: isForAnother ? 3 : 1,
    tokenId: token.tokenId,
    owner: sanitize(token.owner),
    tokenRequester: isForAnother ? sanitize(token.requester) : undefined,
    renewers: token.renewers.map(sanitize),
    issueTimestamp: String(token.issueTimestamp),
    maxTimestamp: String(token.maxTimestamp),
    expiryTimestamp: String(token.expirationTimestamp),
  });
  return Buffer.from(json.replace(/(Timestamp":)"(-?\d+)"/g, "$1$2"));
}

export function tokenNotice(tokenId: string): Operation {
  return {
    type: "create",
    path: `${Paths.tokenChanges}/token_change_`,
    data: Buffer.from(tokenId),
    mode: "sequential",
  };
}
