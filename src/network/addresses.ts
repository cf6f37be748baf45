// A client's address as Java writes it, since an ACL's host is compared with that text.
import { isIPv4, isIPv6 } from "node:net";

/** Four bytes or sixteen. An IPv4 address that is mapped into IPv6 has four. */
export function addressBytes(host: string): Buffer {
  const unmapped = host.replace(/^::ffff:(?=\d+\.)/i, "");
  if (isIPv4(unmapped)) return Buffer.from(unmapped.split(".").map(Number));
  const [head = "", tail = ""] = (host.split("%")[0] ?? "").split("::");
  const hexOf = (groups: string): string => groups.replace(/([0-9a-f]+):?/gi, (_all, group) => group.padStart(4, "0"));
  return Buffer.from(hexOf(head).padEnd(32 - hexOf(tail).length, "0") + hexOf(tail), "hex");
}

/** Undefined if the bytes are no address. */
export function hostOfBytes(bytes: Buffer): string | undefined {
  if (bytes.length === 4) return bytes.join(".");
  if (bytes.length !== 16) return undefined;
  return Array.from({ length: 8 }, (_, group) => bytes.readUInt16BE(2 * group).toString(16)).join(":");
}

/** `::1` becomes `0:0:0:0:0:0:0:1`, and `::ffff:10.0.0.1` becomes `10.0.0.1`. */
export function canonicalHost(host: string): string {
  return isIPv6(host) ? (hostOfBytes(addressBytes(host)) ?? host) : host;
}
