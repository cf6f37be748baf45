// A throwaway certificate authority, for secured rehearsals and tests.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import forge from "node-forge";

const { asn1, md, pkcs12, pki } = forge;
const DAY_MS = 86_400_000;

export interface Holder {
  readonly commonName: string;
  readonly unit?: string;
  /** IPv4 addresses and host names. */
  readonly hosts?: readonly string[];
  readonly expiresAtMs?: number;
}

export interface Issued {
  /** PEM. */
  readonly key: string;
  /** PEM. */
  readonly certificate: string;
  toPkcs12(password: string): Buffer;
}

export class Authority {
  /** PEM. */
  readonly certificate: string;
  readonly #keys = newKeys();
  readonly #own: forge.pki.Certificate;

  constructor(commonName = "Pontoon rehearsal authority") {
    this.#own = this.#sign({ commonName }, this.#keys.publicKey, undefined, [{ name: "basicConstraints", cA: true }]);
    this.certificate = pki.certificateToPem(this.#own);
  }

  issue(holder: Holder): Issued {
    const { publicKey, privateKey } = newKeys();
    const altNames = holder.hosts?.map((host) =>
      /^[\d.]+$/.test(host) ? { type: 7, ip: host } : { type: 2, value: host },
    );
    const certificate = this.#sign(
      holder,
      publicKey,
      this.#own,
      altNames ? [{ name: "subjectAltName", altNames }] : [],
    );
    return {
      key: pki.privateKeyInfoToPem(pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(privateKey))),
      certificate: pki.certificateToPem(certificate),
      toPkcs12(password) {
        const store = pkcs12.toPkcs12Asn1(privateKey, certificate, password, {
          algorithm: "3des",
          friendlyName: "key",
        });
        return Buffer.from(asn1.toDer(store).bytes(), "latin1");
      },
    };
  }

  #sign(
    { commonName, unit, expiresAtMs = Date.now() + 30 * DAY_MS }: Holder,
    publicKey: forge.pki.PublicKey,
    issuer: forge.pki.Certificate | undefined,
    extensions: object[],
  ): forge.pki.Certificate {
    const certificate = pki.createCertificate();
    const subject = [...(unit ? [{ shortName: "OU", value: unit }] : []), { shortName: "CN", value: commonName }];
    certificate.publicKey = publicKey;
    certificate.serialNumber = `01${randomBytes(8).toString("hex")}`;
    certificate.validity.notBefore = new Date(Math.min(Date.now(), expiresAtMs) - DAY_MS);
    certificate.validity.notAfter = new Date(expiresAtMs);
    certificate.setSubject(subject);
    certificate.setIssuer(issuer?.subject.attributes ?? subject);
    certificate.setExtensions(extensions);
    certificate.sign(this.#keys.privateKey, md.sha256.create());
    return certificate;
  }
}

function newKeys(): forge.pki.rsa.KeyPair {
  const generated = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  const privateKey = pki.privateKeyFromPem(generated.export({ type: "pkcs1", format: "pem" }).toString());
  return { privateKey, publicKey: pki.setRsaPublicKey(privateKey.n, privateKey.e) };
}
