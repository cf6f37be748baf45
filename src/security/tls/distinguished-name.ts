// ACLs name a certificate's holder as Java's X500Principal prints it (RFC 2253), so this must match to the character.
import type { X509Certificate } from "node:crypto";

interface Element {
  readonly tag: number;
  readonly content: Buffer;
  /** With its tag and length. */
  readonly whole: Buffer;
}

/** Any other attribute, an e-mail address too, is printed as its number and its bytes. */
const KEYWORDS = new Map([
  ["2.5.4.3", "CN"],
  ["2.5.4.6", "C"],
  ["2.5.4.7", "L"],
  ["2.5.4.8", "ST"],
  ["2.5.4.9", "STREET"],
  ["2.5.4.10", "O"],
  ["2.5.4.11", "OU"],
  ["0.9.2342.19200300.100.1.1", "UID"],
  ["0.9.2342.19200300.100.1.25", "DC"],
]);

const Tag = { UTF8: 0x0c, PRINTABLE: 0x13, T61: 0x14, IA5: 0x16, GENERAL: 0x1b, BMP: 0x1e, VERSION: 0xa0 } as const;

export function subjectNameOf(certificate: X509Certificate): string {
  const [signed] = childrenOf(elementsOf(certificate.raw)[0]);
  // After the version: serial number, algorithm, issuer, validity, subject.
  const subject = childrenOf(signed).filter(({ tag }) => tag !== Tag.VERSION)[4];
  return childrenOf(subject)
    .map((group) => childrenOf(group).map(formatAttribute).join("+"))
    .reverse()
    .join(",");
}

function formatAttribute(attribute: Element): string {
  const [type, value] = childrenOf(attribute);
  if (!type || !value) return "";
  const oid = formatOid(type.content);
  const keyword = KEYWORDS.get(oid);
  const text = keyword && textOf(value);
  if (text === undefined) return `${keyword ?? oid}=#${value.whole.toString("hex")}`;
  const escaped = text
    .replace(/[,=+<>#;"\\]/g, "\\$&")
    .replaceAll("\0", "\\00")
    .replace(/^[ \r]+|[ \r]+$/g, (blanks) => blanks.replace(/[ \r]/g, "\\$&"));
  return `${keyword}=${escaped}`;
}

function textOf({ tag, content }: Element): string | undefined {
  if (tag === Tag.BMP) return Buffer.from(content).swap16().toString("utf16le");
  if (tag === Tag.T61) return content.toString("latin1");
  return [Tag.UTF8, Tag.PRINTABLE, Tag.IA5, Tag.GENERAL].some((each) => each === tag) ? content.toString() : undefined;
}

function formatOid(bytes: Buffer): string {
  const arcs: bigint[] = [];
  let arc = 0n;
  for (const byte of bytes) {
    arc = (arc << 7n) | BigInt(byte & 0x7f);
    if (byte >= 0x80) continue;
    // The first number packs two arcs.
    const top = arc < 80n ? arc / 40n : 2n;
    arcs.push(...(arcs.length === 0 ? [top, arc - top * 40n] : [arc]));
    arc = 0n;
  }
  return arcs.join(".");
}

function childrenOf(element: Element | undefined): Element[] {
  return element ? elementsOf(element.content) : [];
}

/** OpenSSL has parsed these bytes already, so they are well formed. */
function elementsOf(bytes: Buffer): Element[] {
  const elements: Element[] = [];
  for (let start = 0; start < bytes.length; ) {
    const first = bytes.readUInt8(start + 1);
    const lengthBytes = first < 0x80 ? 0 : first & 0x7f;
    const contentStart = start + 2 + lengthBytes;
    const end = contentStart + (first < 0x80 ? first : bytes.readUIntBE(start + 2, lengthBytes));
    const whole = bytes.subarray(start, end);
    elements.push({ tag: bytes.readUInt8(start), content: bytes.subarray(contentStart, end), whole });
    start = end;
  }
  return elements;
}
