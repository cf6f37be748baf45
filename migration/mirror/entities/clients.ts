// The quotas of users, client ids and addresses, and users' SCRAM credentials.
import { type QuotaEntity, quotaKeyOf } from "../../../src/metadata/access.ts";
import { credentialRecord, quotaRecord } from "../../../src/metadata/access-records.ts";
import { ScramMechanism } from "../../../src/protocol/messages/scram-credentials.ts";
import {
  clientAt,
  clientPathOf,
  decodeCredential,
  decodeQuota,
  encodeCredential,
  encodeQuota,
} from "../../zookeeper/client-znodes.ts";
import { MalformedZnode } from "../../zookeeper/json.ts";
import { Paths } from "../../zookeeper/paths.ts";
import { decodeConfig, encodeConfig } from "../../zookeeper/znodes.ts";
import { configNotice } from "../configs.ts";
import { childPaths, type EntityKind, NO_ENTRIES, withChanges } from "./kind.ts";

const MECHANISMS: ReadonlyMap<string, number> = new Map(Object.entries(ScramMechanism));
const MECHANISM_NAMES = new Map(Array.from(MECHANISMS, ([name, code]) => [code, name]));

export const clients: EntityKind = {
  roots: [Paths.userConfigs, Paths.clientConfigs, Paths.ipConfigs],

  async pathsInZooKeeper(zookeeper) {
    const paths = await childPaths(zookeeper, this.roots);
    const users = paths.filter((path) => path.startsWith(Paths.userConfigs));
    const znodes = await zookeeper.getMany(users);
    const folders = users.filter((_, at) => znodes[at]?.childCount).map((path) => `${path}/clients`);
    return paths.concat(await childPaths(zookeeper, folders));
  },

  *pathsInLog({ access }) {
    for (const { entity } of access.quotas.values()) yield clientPathOf(entity);
    for (const user of access.credentials.keys()) yield clientPathOf({ user });
  },

  *touchedBy({ access }) {
    for (const { entity, keys } of access.quotas.values()) for (const key of keys) yield [clientPathOf(entity), key];
    for (const [user, mechanisms] of access.credentials) {
      for (const mechanism of mechanisms) yield [clientPathOf({ user }), nameOf(mechanism)];
    }
  },

  stored(path, { data }) {
    const config = decodeConfig(path, data);
    for (const [key, text] of config) {
      const isCredential = MECHANISMS.has(key) && userOf(entityAt(path)) !== undefined;
      const value = isCredential ? encodeCredential(decodeCredential(path, key, text)) : decodeQuota(path, key, text);
      config.set(key, String(value));
    }
    if (config.size > 0) entityAt(path);
    return config;
  },

  logged(path, { access }) {
    const entity = clientAt(path);
    if (!entity) return NO_ENTRIES;
    const entries = new Map<string, string>();
    for (const [key, value] of access.quotas.get(quotaKeyOf(entity))?.values ?? []) entries.set(key, String(value));
    const user = userOf(entity);
    const credentials = user === undefined ? undefined : access.credentials.get(user);
    for (const [mechanism, credential] of credentials ?? [])
      entries.set(nameOf(mechanism), encodeCredential(credential));
    return entries;
  },

  recordsFor(path, changes) {
    return Array.from(changes, ([key, value]) => {
      const entity = entityAt(path);
      const [user, mechanism] = [userOf(entity), MECHANISMS.get(key)];
      if (user === undefined || mechanism === undefined) {
        return quotaRecord(entity, key, value === undefined ? undefined : Number(value));
      }
      return credentialRecord(user, mechanism, value === undefined ? undefined : decodeCredential(path, key, value));
    });
  },

  // An emptied znode stays, as releases before 3.5 leave it: it may be about to get children.
  merge(path, data, changes) {
    const found = data ? decodeConfig(path, data) : NO_ENTRIES;
    const merged = withChanges(found, changes);
    for (const [key, value] of changes) {
      if (value === undefined || MECHANISMS.has(key)) continue;
      const old = found.get(key);
      merged.set(key, old && Number(old) === Number(value) ? old : encodeQuota(key, Number(value)));
    }
    return encodeConfig(merged);
  },

  noticeOf: configNotice,

  describe(key, value) {
    if (value === undefined) return `no ${key}`;
    return MECHANISMS.has(key) ? `a secret ${key}` : `${key}=${value}`;
  },
};

function entityAt(path: string): QuotaEntity {
  const entity = clientAt(path);
  if (entity) return entity;
  throw new MalformedZnode(path, "its name is not escaped as Kafka does, so brokers do not apply it");
}

/** Only a named user, without a client id, has credentials. */
function userOf({ user, clientId }: QuotaEntity): string | undefined {
  return clientId === undefined ? (user ?? undefined) : undefined;
}

function nameOf(mechanism: number): string {
  return MECHANISM_NAMES.get(mechanism) ?? String(mechanism);
}
