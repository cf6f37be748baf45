// What is inside a keystore or truststore. The format is told from the bytes, since Java too opens a PKCS#12 file that
// is declared as JKS. The readers of the binary formats are large, so each is loaded only when it is needed.
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { messageOf } from "../../base/errors.ts";

export interface StoreContents {
  readonly keys: readonly KeyObject[];
  /** Those that came with a key included. */
  readonly certificates: readonly X509Certificate[];
  /** What Java would trust: every certificate that stands alone, and the first of each key's chain. */
  readonly trusted: readonly X509Certificate[];
}

export interface StorePasswords {
  readonly store: string | undefined;
  /** Undefined leaves the keys unopened, as a truststore's are. */
  readonly key: string | undefined;
}

export class WrongPassword extends Error {
  override readonly name = "WrongPassword";
  readonly of: keyof StorePasswords;

  constructor(of: keyof StorePasswords) {
    super(`the ${of} password is wrong`);
    this.of = of;
  }
}

const JKS_MAGIC = "feedfeed";
const DER_SEQUENCE = 0x30;

export async function readStore(bytes: Buffer, passwords: StorePasswords): Promise<StoreContents> {
  if (bytes.toString("hex", 0, 4) === JKS_MAGIC) return readJks(bytes, passwords);
  if (bytes.includes("-----BEGIN ")) return readPem(bytes.toString("latin1"), passwords);
  if (bytes[0] === DER_SEQUENCE) return readPkcs12(bytes, passwords);
  throw new Error("it is not PEM, PKCS#12 or JKS");
}

/** In a .properties file PEM text has lost its line breaks, so they are not relied on. */
function readPem(text: string, passwords: StorePasswords): StoreContents {
  const keys: KeyObject[] = [];
  const certificates: X509Certificate[] = [];
  for (const [, label = "", body = ""] of text.matchAll(/-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----/g)) {
    const der = Buffer.from(body, "base64");
    if (label === "CERTIFICATE") certificates.push(new X509Certificate(der));
    if (!label.endsWith("PRIVATE KEY") || passwords.key === undefined) continue;
    const key = `-----BEGIN ${label}-----\n${der.toString("base64")}\n-----END ${label}-----\n`;
    try {
      keys.push(createPrivateKey({ key, passphrase: passwords.key }));
    } catch (error) {
      throw label.startsWith("ENCRYPTED") ? new WrongPassword("key") : error;
    }
  }
  return { keys, certificates, trusted: certificates };
}

async function readJks(bytes: Buffer, passwords: StorePasswords): Promise<StoreContents> {
  const { default: jks } = await import("jks-js");
  const entries = asWrongPassword("store", /Password verification/, () => jks.parseJks(bytes, passwords.store ?? ""));
  const chains = entries.map((entry) =>
    ("chain" in entry ? entry.chain : [entry.cert]).map(({ value }) => new X509Certificate(value)),
  );
  const { key: password } = passwords;
  const keys = entries.flatMap((entry) =>
    "chain" in entry && password !== undefined
      ? [
          createPrivateKey(
            asWrongPassword("key", /recover key/, () => jks.decrypt(entry.protectedPrivateKey, password)),
          ),
        ]
      : [],
  );
  return { keys, certificates: chains.flat(), trusted: chains.flatMap((chain) => chain.slice(0, 1)) };
}

/** Node's own reader gives no key back, and lacks the RC2 with which Java 8 and 11 wrote these files. */
async function readPkcs12(bytes: Buffer, passwords: StorePasswords): Promise<StoreContents> {
  const { asn1, pki, pkcs12 } = (await import("node-forge")).default;
  const derOf = (value: Parameters<typeof asn1.toDer>[0]): Buffer => Buffer.from(asn1.toDer(value).bytes(), "latin1");
  const store = asWrongPassword("store", /password|decrypt/i, () =>
    pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString("latin1")), passwords.store ?? ""),
  );
  const keys: KeyObject[] = [];
  const certificates: X509Certificate[] = [];
  const trusted: X509Certificate[] = [];
  // The library decodes RSA, and leaves anything else as it found it.
  for (const bag of store.safeContents.flatMap(({ safeBags }) => safeBags)) {
    if (bag.type === pki.oids["certBag"]) {
      const certificate = new X509Certificate(derOf(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1));
      certificates.push(certificate);
      trusted.push(certificate);
    } else {
      const key = derOf(bag.key ? pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(bag.key)) : bag.asn1);
      keys.push(createPrivateKey({ key, format: "der", type: "pkcs8" }));
    }
  }
  // An issuer in a key's chain is trusted only if the store has it a second time, as an entry of its own.
  for (const issuer of new Set(keys.flatMap((key) => chainOf(key, certificates).slice(1)))) {
    trusted.splice(trusted.indexOf(issuer), 1);
  }
  return { keys, certificates, trusted };
}

/** The key's own certificate, then each issuer that is at hand. Empty if the key has no certificate. */
export function chainOf(key: KeyObject, certificates: readonly X509Certificate[]): X509Certificate[] {
  const chain: X509Certificate[] = [];
  let next = certificates.find((certificate) => certificate.checkPrivateKey(key));
  while (next) {
    const last = next;
    chain.push(last);
    const isNew = ({ raw }: X509Certificate): boolean => !chain.some((each) => each.raw.equals(raw));
    next = certificates.find((issuer) => isNew(issuer) && last.checkIssued(issuer) && last.verify(issuer.publicKey));
  }
  return chain;
}

function asWrongPassword<T>(of: keyof StorePasswords, symptom: RegExp, open: () => T): T {
  try {
    return open();
  } catch (error) {
    throw symptom.test(messageOf(error)) ? new WrongPassword(of) : error;
  }
}
