import { createHmac } from "node:crypto";

/** A delegation token's password is this, in base64. It is stored nowhere, since every node can work it out. */
export function tokenHmac(secret: string, tokenId: string): Buffer {
  return createHmac("sha512", secret).update(tokenId).digest();
}
