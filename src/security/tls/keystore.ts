// Opens the keystore and the truststore that Kafka's ssl.* keys name.
import type { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { messageOf, systemCodeOf } from "../../base/errors.ts";
import type { ScopedSettings } from "../scoped-settings.ts";
import { chainOf, readStore, type StoreContents, type StorePasswords, WrongPassword } from "./store-formats.ts";

/** What a node shows to the other side. */
export interface KeyPair {
  /** PEM, not encrypted. */
  readonly key: string;
  /** PEM: the certificate, then its issuers. */
  readonly chain: string;
  readonly certificate: X509Certificate;
  /** For messages, such as "the keystore /etc/kafka/broker.jks". */
  readonly origin: string;
}

type Kind = "keystore" | "truststore";

const INLINE_KEYS: Readonly<Record<Kind, readonly string[]>> = {
  keystore: ["ssl.keystore.key", "ssl.keystore.certificate.chain"],
  truststore: ["ssl.truststore.certificates"],
};

/** Undefined if no keystore is set. Of several keys, the first whose certificate is valid at `wallMs` is taken. */
export async function loadKeyPair(scope: ScopedSettings, wallMs: number): Promise<KeyPair | undefined> {
  const store = scope.optional("ssl.keystore.password");
  const opened = await open(scope, "keystore", { store, key: scope.optional("ssl.key.password") ?? store ?? "" });
  if (!opened) return undefined;
  const { origin, keys, certificates } = opened;
  const pairs = keys.flatMap((key): KeyPair[] => {
    const chain = chainOf(key, certificates);
    const pem = key.export({ type: "pkcs8", format: "pem" }).toString();
    return chain[0] ? [{ key: pem, chain: chain.join(""), certificate: chain[0], origin }] : [];
  });
  const pair = pairs.find(({ certificate }) => !lapseOf(certificate, wallMs)) ?? pairs[0];
  if (!pair) {
    throw scope.failure(`${origin} has no private key with a certificate to match`, "Put both of them in it.");
  }
  const lapse = lapseOf(pair.certificate, wallMs);
  if (lapse) throw scope.failure(`the certificate in ${origin} ${lapse}`, "Put a certificate in it that is valid now.");
  return pair;
}

/** PEM certificates. Undefined if no truststore is set, and then the well-known authorities count. */
export async function loadTrusted(scope: ScopedSettings): Promise<string[] | undefined> {
  const opened = await open(scope, "truststore", { store: scope.optional("ssl.truststore.password"), key: undefined });
  if (opened?.trusted.length === 0) {
    throw scope.failure(`${opened.origin} has no certificate`, "Put the certificate of your authority in it.");
  }
  return opened?.trusted.map(String);
}

function lapseOf({ validFrom, validTo }: X509Certificate, wallMs: number): string | undefined {
  const [from, to] = [new Date(validFrom), new Date(validTo)];
  if (wallMs > to.getTime()) return `expired on ${to.toISOString()}`;
  return wallMs < from.getTime() ? `is not valid before ${from.toISOString()}` : undefined;
}

async function open(
  scope: ScopedSettings,
  kind: Kind,
  passwords: StorePasswords,
): Promise<(StoreContents & { readonly origin: string }) | undefined> {
  const inline = INLINE_KEYS[kind].filter((key) => scope.optional(key));
  const path = inline.length > 0 ? undefined : scope.optional(`ssl.${kind}.location`);
  if (inline.length === 0 && path === undefined) return undefined;
  const keys = (path ? [`ssl.${kind}.location`] : inline).map((key) => scope.keyOf(key)).join(" and ");
  const origin = path ? `the ${kind} ${path}` : `the text of ${keys}`;
  try {
    const bytes = path ? await readFile(path) : Buffer.from(inline.map((key) => scope.optional(key)).join("\n"));
    return { ...(await readStore(bytes, passwords)), origin };
  } catch (error) {
    if (error instanceof WrongPassword) {
      const key = scope.keyOf(error.of === "key" ? "ssl.key.password" : `ssl.${kind}.password`);
      throw scope.failure(`${key} does not open ${origin}`, `Set ${key} to the right password.`);
    }
    const cause = systemCodeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw scope.failure(
      `cannot read ${origin}: ${cause}`,
      `Give ${keys} a PEM, PKCS#12 or JKS ${kind} that can be read.`,
    );
  }
}
