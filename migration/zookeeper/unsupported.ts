import { Paths } from "./paths.ts";
import { decodeConfig } from "./znodes.ts";
import type { ZooKeeper } from "./zookeeper.ts";

export type UnsupportedKind =
  | "ACLs"
  | "quotas"
  | "SCRAM credentials"
  | "a delegation token"
  | "an encrypted broker password"
  | "a pending log directory failure";

/** Only the place and the kind: the values may be secrets. */
export interface UnsupportedMetadata {
  readonly path: string;
  readonly what: UnsupportedKind;
}

/** Everything in ZooKeeper that the bridge does not carry, and that a migration would therefore drop. */
export async function findUnsupportedMetadata(zookeeper: ZooKeeper): Promise<UnsupportedMetadata[]> {
  const below = (...parents: string[]): Promise<string[]> => childPaths(zookeeper, parents);
  const found = await Promise.all([
    below(Paths.literalAcls, Paths.prefixedAcls).then(async (types) => label(await below(...types), "ACLs")),
    findQuotasAndCredentials(zookeeper),
    below(Paths.delegationTokens).then((paths) => label(paths, "a delegation token")),
    findBrokerPasswords(zookeeper),
    below(Paths.logDirEvents).then((paths) => label(paths, "a pending log directory failure")),
  ]);
  return found.flat();
}

async function findQuotasAndCredentials(zookeeper: ZooKeeper): Promise<UnsupportedMetadata[]> {
  const entities = await readConfigs(zookeeper, [Paths.userConfigs, Paths.clientConfigs, Paths.ipConfigs]);
  const clientFolders = entities.filter((entity) => entity.hasChildren).map(({ path }) => `${path}/clients`);
  // Older releases leave an empty map behind when the last setting is removed, and that loses nothing.
  return [...entities, ...(await readConfigs(zookeeper, clientFolders))].flatMap(({ path, config }) => {
    const kinds = [...config.keys()].map((key) => (key.startsWith("SCRAM-") ? "SCRAM credentials" : "quotas"));
    return [...new Set<UnsupportedKind>(kinds)].map((what) => ({ path, what }));
  });
}

async function findBrokerPasswords(zookeeper: ZooKeeper): Promise<UnsupportedMetadata[]> {
  const brokers = await readConfigs(zookeeper, [Paths.brokerConfigs]);
  return brokers
    .filter(({ config }) => [...config.values()].some((value) => /(^|,)encryptedPassword:/.test(value)))
    .map(({ path }) => ({ path, what: "an encrypted broker password" }));
}

interface Entity {
  readonly path: string;
  readonly config: ReadonlyMap<string, string>;
  readonly hasChildren: boolean;
}

async function readConfigs(zookeeper: ZooKeeper, parents: readonly string[]): Promise<Entity[]> {
  const paths = await childPaths(zookeeper, parents);
  const znodes = await zookeeper.getMany(paths);
  return paths.flatMap((path, index) => {
    const znode = znodes[index];
    return znode ? [{ path, config: decodeConfig(path, znode.data), hasChildren: znode.childCount > 0 }] : [];
  });
}

async function childPaths(zookeeper: ZooKeeper, parents: readonly string[]): Promise<string[]> {
  const lists = await Promise.all(parents.map((parent) => zookeeper.children(parent)));
  return parents.flatMap((parent, index) => (lists[index] ?? []).sort().map((name) => `${parent}/${name}`));
}

function label(paths: readonly string[], what: UnsupportedKind): UnsupportedMetadata[] {
  return paths.map((path) => ({ path, what }));
}
