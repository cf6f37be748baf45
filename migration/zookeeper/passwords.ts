// A broker's dynamic passwords are kept in ZooKeeper encrypted, under a secret from that broker's own file. The log
// holds them as they were typed, as every KRaft cluster's does.

import { createCipheriv, createDecipheriv, pbkdf2Sync } from "node:crypto";
import type { Random } from "../../src/base/random.ts";
import type { Settings } from "../../src/base/settings.ts";
import { ScopedSettings } from "../../src/security/scoped-settings.ts";

export const PASSWORD_SECRET_KEY = "password.encoder.secret";
const OLD_SECRET_KEY = "password.encoder.old.secret";

const DIGESTS = new Map(["1", "224", "256", "384", "512"].map((bits) => [`PBKDF2WithHmacSHA${bits}`, `sha${bits}`]));
const CBC = "AES/CBC/PKCS5Padding";
const GCM = "AES/GCM/NoPadding";
const KEY_BITS = ["128", "192", "256"] as const;
/** Deriving a key blocks the process, for about a second at this count. */
const MAX_ITERATIONS = 1_000_000;
const SALT_BYTES = 256;
const GCM_TAG_BITS = 128;

const PASSWORD_KEY =
  /(sasl\.jaas\.config|ssl\.(key|keystore|truststore)\.password|ssl\.keystore\.(key|certificate\.chain)|ssl\.truststore\.certificates)$/;

/** Whether brokers store this setting encrypted. */
export function isPasswordKey(key: string): boolean {
  return PASSWORD_KEY.test(key);
}

/** The controller's key for a broker whose secret is not the common one. */
export function brokerSecretKey(brokerId: string): string {
  return `pontoon.broker.${brokerId}.${PASSWORD_SECRET_KEY}`;
}

/** Named as the stored text names them. */
interface Scheme {
  readonly keyFactoryAlgorithm: string;
  readonly cipherAlgorithm: string;
  readonly keyLength: string;
  readonly iterations: string;
}

export class Passwords {
  readonly #secrets: ScopedSettings;
  readonly #scheme: Scheme;

  /** From a broker's or a controller's settings, which use the same keys. */
  constructor(settings: Settings) {
    this.#secrets = new ScopedSettings(settings, "the password encoder", [""]);
    const iterations = { min: 1024, max: MAX_ITERATIONS, fallback: 4096 };
    this.#scheme = {
      keyFactoryAlgorithm: settings.choice(
        "password.encoder.keyfactory.algorithm",
        [...DIGESTS.keys()],
        "PBKDF2WithHmacSHA512",
      ),
      cipherAlgorithm: settings.choice("password.encoder.cipher.algorithm", [CBC, GCM], CBC),
      keyLength: settings.choice("password.encoder.key.length", KEY_BITS, "128"),
      iterations: String(settings.integer("password.encoder.iterations", iterations)),
    };
  }

  hasSecretOf(brokerId: string): boolean {
    return this.#secretOf(brokerId) !== undefined;
  }

  /** Undefined if no secret that is known opens it. */
  decrypt(brokerId: string, stored: string): string | undefined {
    const fields = new Map(stored.split(",").map((pair) => pair.trim().split(":") as [string, string]));
    for (const secret of [this.#secretOf(brokerId), this.#secrets.optional(OLD_SECRET_KEY)]) {
      const password = secret === undefined ? undefined : open(secret, (name) => fields.get(name) ?? "");
      if (password !== undefined) return password;
    }
    return undefined;
  }

  /** Undefined if the broker's secret is not known. */
  encrypt(brokerId: string, password: string, random: Random): string | undefined {
    const secret = this.#secretOf(brokerId);
    if (secret === undefined) return undefined;
    const scheme = this.#scheme;
    const isGcm = scheme.cipherAlgorithm === GCM;
    const salt = random.bytes(SALT_BYTES);
    const vector = random.bytes(isGcm ? 12 : 16);
    const key = keyOf(secret, salt, scheme);
    const gcm = isGcm ? createCipheriv(`aes-${bitsOf(scheme)}-gcm`, key, vector) : undefined;
    const cipher = gcm ?? createCipheriv(`aes-${bitsOf(scheme)}-cbc`, key, vector);
    const sealed = Buffer.concat([cipher.update(password), cipher.final(), ...(gcm ? [gcm.getAuthTag()] : [])]);
    const fields = {
      ...scheme,
      salt: salt.toString("base64"),
      initializationVector: vector.toString("base64"),
      ...(gcm && { authenticationTagLength: GCM_TAG_BITS }),
      encryptedPassword: sealed.toString("base64"),
      passwordLength: password.length,
    };
    return Object.entries(fields)
      .map((field) => field.join(":"))
      .join();
  }

  #secretOf(brokerId: string): string | undefined {
    return this.#secrets.optional(brokerSecretKey(brokerId)) ?? this.#secrets.optional(PASSWORD_SECRET_KEY);
  }
}

function open(secret: string, field: (name: string) => string): string | undefined {
  const bytes = (name: string): Buffer => Buffer.from(field(name), "base64");
  const scheme: Scheme = {
    keyFactoryAlgorithm: field("keyFactoryAlgorithm"),
    cipherAlgorithm: field("cipherAlgorithm"),
    keyLength: field("keyLength"),
    iterations: field("iterations"),
  };
  if (Number(scheme.iterations) > MAX_ITERATIONS || !KEY_BITS.includes(bitsOf(scheme))) return undefined;
  try {
    const key = keyOf(secret, bytes("salt"), scheme);
    const vector = bytes("initializationVector");
    const sealed = bytes("encryptedPassword");
    const authTagLength = scheme.cipherAlgorithm === GCM ? Number(field("authenticationTagLength")) / 8 : 0;
    const end = sealed.length - authTagLength;
    const decipher =
      authTagLength === 0
        ? createDecipheriv(`aes-${bitsOf(scheme)}-cbc`, key, vector)
        : createDecipheriv(`aes-${bitsOf(scheme)}-gcm`, key, vector, { authTagLength }).setAuthTag(
            sealed.subarray(end),
          );
    const plain = Buffer.concat([decipher.update(sealed.subarray(0, end)), decipher.final()]);
    // One wrong key in 256 yields valid padding, so the result must also be text, and of the stated length.
    const password = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(plain);
    return password.length === Number(field("passwordLength")) ? password : undefined;
  } catch {
    return undefined;
  }
}

function bitsOf({ keyLength }: Scheme): (typeof KEY_BITS)[number] {
  return keyLength as (typeof KEY_BITS)[number];
}

function keyOf(secret: string, salt: Buffer, { iterations, keyLength, keyFactoryAlgorithm }: Scheme): Buffer {
  return pbkdf2Sync(secret, salt, Number(iterations), Number(keyLength) / 8, DIGESTS.get(keyFactoryAlgorithm) ?? "");
}
