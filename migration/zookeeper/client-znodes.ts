// Quotas and SCRAM credentials. Both are keys of config znodes, and a user's share one.
import type { QuotaEntity, ScramCredential } from "../../src/metadata/access.ts";
import { MalformedZnode } from "./json.ts";
import { DEFAULT_ENTITY, Paths } from "./paths.ts";
import { desanitize, sanitize } from "./sanitize.ts";

/** Brokers parse these as integers, of at most this much. */
const WHOLE_QUOTAS: ReadonlyMap<string, bigint> = new Map([
  ["producer_byte_rate", 2n ** 63n - 1n],
  ["consumer_byte_rate", 2n ** 63n - 1n],
  ["connection_creation_rate", 2n ** 31n - 1n],
]);

export function clientPathOf({ user, clientId, ip }: QuotaEntity): string {
  const escaped = (name: string | null): string => (name === null ? DEFAULT_ENTITY : sanitize(name));
  // A broker resolves this name as it stands, so an IPv6 address works only unescaped.
  if (ip !== undefined) return `${Paths.ipConfigs}/${ip ?? DEFAULT_ENTITY}`;
  const client = clientId === undefined ? "" : `/clients/${escaped(clientId)}`;
  return user === undefined ? `/config${client}` : `${Paths.userConfigs}/${escaped(user)}${client}`;
}

/** Undefined for a path that no broker would read a quota or a credential from. */
export function clientAt(path: string): QuotaEntity | undefined {
  const [, ip, user, clientId] =
    /^\/config(?:\/ips\/([^/]+)|(?:\/users\/([^/]+))?(?:\/clients\/([^/]+))?)$/.exec(path) ?? [];
  const nameOf = (text: string | undefined): string | null | undefined =>
    text === DEFAULT_ENTITY ? null : text && desanitize(text);
  const entity = ip ? { ip: ip === DEFAULT_ENTITY ? null : ip } : { user: nameOf(user), clientId: nameOf(clientId) };
  return clientPathOf(entity) === path && !/%3A/i.test(ip ?? "") ? entity : undefined;
}

export function decodeQuota(path: string, key: string, text: string): number {
  const value = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i.test(text) ? Number(text) : Number.NaN;
  if (Number.isFinite(value)) return value;
  throw new MalformedZnode(path, `its ${key} is neither a quota nor a user's credential`);
}

export function encodeQuota(key: string, value: number): string {
  const max = WHOLE_QUOTAS.get(key);
  if (max === undefined) return String(value);
  const whole = BigInt(Math.round(value));
  return String(whole < max ? whole : max);
}

export function decodeCredential(path: string, mechanism: string, text: string): ScramCredential {
  const parts = text.split(",").map((part) => /^\s*(\w+)=([A-Za-z0-9+/]*=*)\s*$/.exec(part) ?? []);
  const fields = new Map(parts.map(([, name, value]) => [name, value]));
  const field = (name: string, shape = /^/): string => {
    const value = fields.get(name);
    if (value !== undefined && shape.test(value) && parts.length === 4) return value;
    throw new MalformedZnode(path, `its ${mechanism} is not a salt, two keys and a count of iterations`);
  };
  return {
    salt: Buffer.from(field("salt"), "base64"),
    storedKey: Buffer.from(field("stored_key"), "base64"),
    serverKey: Buffer.from(field("server_key"), "base64"),
    iterations: Number(field("iterations", /^\d{1,9}$/)),
  };
}

export function encodeCredential({ salt, storedKey, serverKey, iterations }: ScramCredential): string {
  const [a, b, c] = [salt, storedKey, serverKey].map((bytes) => bytes.toString("base64"));
  return `salt=${a},stored_key=${b},server_key=${c},iterations=${iterations}`;
}
