// The arithmetic of SCRAM (RFC 5802). As in Kafka, a password is its UTF-8 bytes, with no SASLprep.
import { createHash, createHmac, pbkdf2, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import type { ScramCredential } from "../../metadata/access.ts";

export const SCRAM_NAMES = ["SCRAM-SHA-256", "SCRAM-SHA-512"] as const;

export type ScramName = (typeof SCRAM_NAMES)[number];

/** Kafka lets nobody log in with a credential that has fewer. */
export const MIN_SCRAM_ITERATIONS = 4096;

type Salting = Pick<ScramCredential, "salt" | "iterations">;

const DIGESTS = {
  "SCRAM-SHA-256": { name: "sha256", sizeBytes: 32 },
  "SCRAM-SHA-512": { name: "sha512", sizeBytes: 64 },
} as const;

export function isScramName(name: string): name is ScramName {
  return Object.hasOwn(DIGESTS, name);
}

/** This is what AlterUserScramCredentials carries. The work is done off the event loop. */
export function saltPassword(mechanism: ScramName, password: string, salting: Salting): Promise<Buffer> {
  const { name, sizeBytes } = DIGESTS[mechanism];
  return promisify(pbkdf2)(password, salting.salt, salting.iterations, sizeBytes, name);
}

export function scramKeysOf(
  mechanism: ScramName,
  saltedPassword: Buffer,
): Pick<ScramCredential, "storedKey" | "serverKey"> {
  return {
    storedKey: hash(mechanism, hmac(mechanism, saltedPassword, "Client Key")),
    serverKey: hmac(mechanism, saltedPassword, "Server Key"),
  };
}

export async function deriveScramCredential(
  mechanism: ScramName,
  password: string,
  { salt, iterations }: Salting,
): Promise<ScramCredential> {
  return { salt, iterations, ...scramKeysOf(mechanism, await saltPassword(mechanism, password, { salt, iterations })) };
}

export async function isScramPassword(
  mechanism: ScramName,
  credential: ScramCredential,
  password: string,
): Promise<boolean> {
  return isSameSecret((await deriveScramCredential(mechanism, password, credential)).storedKey, credential.storedKey);
}

/** `transcript` is the RFC's AuthMessage. */
export function clientProof(mechanism: ScramName, saltedPassword: Buffer, transcript: string): Buffer {
  const clientKey = hmac(mechanism, saltedPassword, "Client Key");
  return xor(clientKey, hmac(mechanism, hash(mechanism, clientKey), transcript));
}

export function isClientProof(mechanism: ScramName, storedKey: Buffer, transcript: string, proof: Buffer): boolean {
  return isSameSecret(hash(mechanism, xor(proof, hmac(mechanism, storedKey, transcript))), storedKey);
}

export function serverSignature(mechanism: ScramName, serverKey: Buffer, transcript: string): Buffer {
  return hmac(mechanism, serverKey, transcript);
}

/** Takes the same time wherever the two differ, even in length. */
export function isSameSecret(a: Buffer | string, b: Buffer | string): boolean {
  return timingSafeEqual(hash("SCRAM-SHA-256", a), hash("SCRAM-SHA-256", b));
}

function hash(mechanism: ScramName, data: Buffer | string): Buffer {
  return createHash(DIGESTS[mechanism].name).update(data).digest();
}

function hmac(mechanism: ScramName, key: Buffer, text: string): Buffer {
  return createHmac(DIGESTS[mechanism].name, key).update(text).digest();
}

function xor(a: Buffer, b: Buffer): Buffer {
  return Buffer.from(a.map((byte, index) => byte ^ (b[index] ?? 0)));
}
