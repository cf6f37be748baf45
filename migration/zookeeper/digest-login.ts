// SASL DIGEST-MD5 (RFC 2831), which is ZooKeeper's only login by password.
import { createHash, randomBytes } from "node:crypto";
import type { Password } from "../../src/security/sasl/mechanism.ts";

const URI = "zookeeper/zk-sasl-md5";
const NONCE_COUNT = "00000001";

/** Yields each message and is given the server's. Returns whether the server proved that it knows the password too. */
export function* digestLogin({ username, password }: Password): Generator<Buffer, boolean, Buffer> {
  const challenge = (yield Buffer.alloc(0)).toString();
  const [realm = "", nonce] = ["realm", "nonce"].map((name) => new RegExp(`\\b${name}="([^"]*)"`).exec(challenge)?.[1]);
  if (nonce === undefined) return false;
  const cnonce = randomBytes(24).toString("base64");
  const secret = md5(Buffer.concat([bytesOf(username), Buffer.from(`:${realm}:`), bytesOf(password)]));
  const key = md5(Buffer.concat([secret, Buffer.from(`:${nonce}:${cnonce}`)])).toString("hex");
  const proofFor = (method: string): string =>
    md5([key, nonce, NONCE_COUNT, cnonce, "auth", md5(`${method}:${URI}`).toString("hex")].join(":")).toString("hex");
  const quoted = Object.entries({ username, realm, nonce, cnonce, "digest-uri": URI }).map(
    ([name, value]) => `${name}="${value.replace(/["\\]/g, "\\$&")}"`,
  );
  const fields = ["charset=utf-8", ...quoted, `nc=${NONCE_COUNT}`, "qop=auth", `response=${proofFor("AUTHENTICATE")}`];
  return (yield Buffer.from(fields.join())).toString() === `rspauth=${proofFor("")}`;
}

/** The RFC hashes text as Latin-1 wherever it fits. */
function bytesOf(text: string): Buffer {
  return Buffer.from(text, /[\u0100-\uffff]/.test(text) ? "utf8" : "latin1");
}

function md5(data: Buffer | string): Buffer {
  return createHash("md5").update(data).digest();
}
