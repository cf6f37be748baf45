// Turns Kafka's ssl.* keys into options for node:tls.
import {
  type ConnectionOptions,
  checkServerIdentity,
  createSecureContext,
  getCiphers,
  type SecureContextOptions,
  type SecureVersion,
} from "node:tls";
import { messageOf } from "../../base/errors.ts";
import { splitList } from "../../base/settings.ts";
import type { ScopedSettings } from "../scoped-settings.ts";
import { type KeyPair, loadKeyPair, loadTrusted } from "./keystore.ts";

export interface TlsMaterial {
  readonly keyPair: KeyPair | undefined;
  /** PEM. Undefined stands for the well-known authorities. */
  readonly trusted: string[] | undefined;
  /** Both of those, with the protocol versions and cipher suites that are allowed. */
  readonly options: SecureContextOptions;
}

const VERSIONS: readonly SecureVersion[] = ["TLSv1.2", "TLSv1.3"];

export async function loadTls(scope: ScopedSettings, wallMs: number): Promise<TlsMaterial> {
  const keyPair = await loadKeyPair(scope, wallMs);
  const trusted = await loadTrusted(scope);
  const options = {
    key: keyPair?.key,
    cert: keyPair?.chain,
    ca: trusted,
    // Java trusts any certificate in a truststore, and not only a root.
    allowPartialTrustChain: true,
    ...negotiable(scope),
  };
  try {
    createSecureContext(options);
  } catch (error) {
    const what = keyPair?.origin ?? "the truststore";
    throw scope.failure(`TLS cannot use ${what}: ${messageOf(error)}`, "Use an EC key, or RSA of 2048 bits or more.");
  }
  return { keyPair, trusted, options };
}

/** An empty ssl.endpoint.identification.algorithm leaves the server's name unchecked, but not its issuer. */
export function clientTlsOptions(scope: ScopedSettings, { options }: TlsMaterial): ConnectionOptions {
  return {
    secureContext: createSecureContext(options),
    rejectUnauthorized: true,
    checkServerIdentity: checksHostNames(scope) ? checkServerIdentity : () => undefined,
  };
}

export function checksHostNames(scope: ScopedSettings): boolean {
  return scope.text("ssl.endpoint.identification.algorithm") !== "";
}

function negotiable(scope: ScopedSettings): SecureContextOptions {
  const enabled = splitList(scope.optional("ssl.enabled.protocols") ?? VERSIONS.join());
  const known = new Set(getCiphers());
  const listed = splitList(scope.optional("ssl.cipher.suites") ?? "");
  const suites = listed.map(openSslNameOf).filter((name) => known.has(name.toLowerCase()));
  const hasSuite = (version: SecureVersion): boolean =>
    listed.length === 0 || suites.some((name) => name.startsWith("TLS_") === (version === "TLSv1.3"));
  const versions = VERSIONS.filter((version) => enabled.includes(version) && hasSuite(version));
  if (versions.length === 0) {
    throw scope.failure(
      `${scope.keyOf("ssl.enabled.protocols")} and ${scope.keyOf("ssl.cipher.suites")} leave nothing that Pontoon speaks`,
      "Allow TLSv1.2 or TLSv1.3, and an AES or ChaCha20 suite of that version.",
    );
  }
  return { minVersion: versions[0], maxVersion: versions.at(-1), ciphers: suites.join(":") || undefined };
}

/** Java has the registered names. OpenSSL has them only for TLS 1.3, whose names lack "WITH". */
function openSslNameOf(suite: string): string {
  const [, exchange, cipher] = /^TLS_(\w+)_WITH_(\w+)$/.exec(suite) ?? [];
  if (!exchange || !cipher) return suite;
  const short = cipher.replace("AES_", "AES").replace("_CBC", "").replace("POLY1305_SHA256", "POLY1305");
  return (exchange === "RSA" ? short : `${exchange}_${short}`).replaceAll("_", "-");
}
