import { BROKER_SETTINGS } from "../../../src/admin/broker-settings.ts";
import { configRecords } from "../../../src/metadata/build-records.ts";
import { ALL_BROKERS, configOf } from "../../../src/metadata/image.ts";
import { MalformedZnode } from "../../zookeeper/json.ts";
import { brokerSecretKey, isPasswordKey, PASSWORD_SECRET_KEY, type Passwords } from "../../zookeeper/passwords.ts";
import { DEFAULT_ENTITY, Paths } from "../../zookeeper/paths.ts";
import { decodeConfig, encodeConfig } from "../../zookeeper/znodes.ts";
import { brokerResource, configNotice, configPathOf } from "../configs.ts";
import { BridgeStopped } from "../errors.ts";
import { childPaths, type EntityKind, NO_ENTRIES, withChanges } from "./kind.ts";

/** The znode is as Kafka writes it, but the key to it is missing. */
export class LockedZnode extends MalformedZnode {
  constructor(path: string, key: string) {
    super(path, `its ${key} is encrypted under a secret that Pontoon was not given`, secretFix(nameAt(path)));
  }
}

export function secretFix(brokerId: string): string {
  return `Give the controllers that broker's ${PASSWORD_SECRET_KEY}, as ${brokerSecretKey(brokerId)} if the brokers' differ.`;
}

export function brokerConfigs(passwords: Passwords): EntityKind {
  return {
    roots: [Paths.brokerConfigs],
    pathsInZooKeeper: (zookeeper) => childPaths(zookeeper, [Paths.brokerConfigs]),
    pathsInLog: (image) => [...image.brokerConfigs.keys()].map(pathOf),

    *touchedBy({ brokerConfigKeys }) {
      for (const [name, keys] of brokerConfigKeys) for (const key of keys) yield [pathOf(name), key];
    },

    stored(path, { data }) {
      const name = nameAt(path);
      const config = decodeConfig(path, data);
      if (config.size > 0 && name !== ALL_BROKERS && !/^\d+$/.test(name)) {
        throw new MalformedZnode(path, "its name is not a broker id");
      }
      for (const [key, value] of config) {
        const plain = isEncrypted(name, key) ? passwords.decrypt(name, value) : value;
        if (plain === undefined) throw new LockedZnode(path, key);
        config.set(key, plain);
      }
      return config;
    },

    logged: (path, image) => configOf(image, brokerResource(nameAt(path))),

    recordsFor(path, changes, image) {
      const resource = brokerResource(nameAt(path));
      const before = configOf(image, resource);
      return configRecords(resource, before, withChanges(before, changes));
    },

    merge(path, data, changes, random) {
      const name = nameAt(path);
      const found = data ? decodeConfig(path, data) : NO_ENTRIES;
      const merged = withChanges(found, changes);
      for (const [key, value] of changes) {
        if (value === undefined || !isEncrypted(name, key)) continue;
        // Each encryption differs, so one that says the same is kept, and a repeated push writes nothing.
        const old = found.get(key) ?? "";
        const stored = passwords.decrypt(name, old) === value ? old : passwords.encrypt(name, value, random);
        if (stored === undefined) throw new BridgeStopped(`${key} cannot be encrypted for ${path}.`, secretFix(name));
        merged.set(key, stored);
      }
      return encodeConfig(merged);
    },

    noticeOf: configNotice,

    describe(key, value) {
      if (value === undefined) return `no ${key}`;
      return isShown(key) ? `${key}=${value}` : `a secret ${key}`;
    },
  };
}

/** Brokers ignore a password in the cluster-wide default, and never encrypt one there. */
function isEncrypted(name: string, key: string): boolean {
  return name !== ALL_BROKERS && isPasswordKey(key);
}

/** A plug-in's setting may be a secret under any name. */
function isShown(key: string): boolean {
  return BROKER_SETTINGS.has(key) && !isPasswordKey(key);
}

function pathOf(name: string): string {
  return configPathOf(brokerResource(name));
}

function nameAt(path: string): string {
  const name = path.slice(Paths.brokerConfigs.length + 1);
  return name === DEFAULT_ENTITY ? ALL_BROKERS : name;
}
