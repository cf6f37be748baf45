// Which settings differ between a Pontoon controller and Apache's in the same place.
import { resolve } from "node:path";
import { formatListener } from "../../src/base/address.ts";
import { parseProperties } from "../../src/base/properties.ts";
import { Settings, splitList } from "../../src/base/settings.ts";
import { type NodeConfig, reachableAt } from "../../src/node/config.ts";
import {
  AUTHORIZER_KEY,
  AuthorizerClass,
  principalsIn,
  QUORUM_USERS_KEY,
  SUPER_USERS_KEY,
} from "../../src/security/acls/config.ts";
import {
  CONTROLLER_MECHANISM_KEY,
  LOGIN_MODULES,
  loginModuleOf,
  mechanismsOf,
  PROTOCOL_MAP,
} from "../../src/security/listener-settings.ts";
import { formatLoginModule, jaasKeyOf } from "../../src/security/sasl/jaas.ts";
import { plainStandInOf } from "../../src/security/sasl/stand-in.ts";
import { listenerPrefix } from "../../src/security/scoped-settings.ts";
import { controllerDefaultsOf } from "./carried-settings.ts";
import { applyEdits, dropKeys, undoEdits } from "./config-edits.ts";
import { editsThatKeepBehaviour, protocolMapWith, renamedKeyEdits } from "./kafka-edits.ts";

const HEADING = "# Written by `pontoon migrate controller`. Keep the #pontoon: lines, which `--to pontoon` reads.";
const SEGMENT_BYTES_KEY = "metadata.log.segment.bytes";
const KAFKA_MIN_SEGMENT_BYTES = 8 * 1024 * 1024;
const MIGRATION_KEY =
  /^(zookeeper\.|password\.encoder\.|control\.plane\.|pontoon\.(zookeeper|gateway|broker\.\d+\.password)\.)/;

type Edit = readonly [key: string, value: string | undefined];

export function isCombined(settings: Settings): boolean {
  return splitList(settings.optional("process.roles") ?? "").includes("broker");
}

/** The text as it was before `toKafkaController`, less what only a migration needs: ZooKeeper's logins go for good. */
export function toPontoonController(text: string, path: string): string {
  const restored = undoEdits(text, []);
  const settings = new Settings(parseProperties(restored), path);
  const hadGateway = settings.optional("zookeeper.connect") !== undefined && !isCombined(settings);
  const own = splitList(settings.optional("controller.listener.names") ?? "CONTROLLER").map((name) =>
    listenerPrefix(name),
  );
  const isGateways = (key: string): boolean =>
    key === "inter.broker.listener.name" ||
    (key.startsWith("listener.name.") && !own.some((prefix) => key.startsWith(prefix)));
  return dropKeys(restored, (key) => MIGRATION_KEY.test(key) || (hadGateway && isGateways(key)));
}

/** From a Pontoon controller's text, one that Kafka 3.9 and 4.x start with, and decide and refuse the same with. */
export function toKafkaController(text: string, config: NodeConfig, brokerDefaults: Iterable<Edit>): string {
  const { settings } = config;
  const removed = [...settings.properties.keys()].filter((key) => key.startsWith("pontoon.") || key === "cluster.id");
  const segmentBytes = settings.integer(SEGMENT_BYTES_KEY, { fallback: KAFKA_MIN_SEGMENT_BYTES });
  const edits = new Map<string, string | undefined>([
    ...removed.map((key): Edit => [key, undefined]),
    ...(isCombined(settings) ? editsThatKeepBehaviour(settings) : renamedKeyEdits(settings)),
    ...directoryEdits(config),
    ...listenerEdits(config),
    ...standInEdits(config),
    ...authorizationEdits(settings),
    ...controllerDefaultsOf(settings),
    ...brokerDefaults,
  ]);
  if (segmentBytes < KAFKA_MIN_SEGMENT_BYTES) edits.set(SEGMENT_BYTES_KEY, String(KAFKA_MIN_SEGMENT_BYTES));
  return applyEdits(text, edits, HEADING);
}

/** Those who could vote without being super users. Apache's controllers admit nobody else until they have a leader. */
export function newSuperUsersOf(settings: Settings): string[] {
  if (settings.optional(AUTHORIZER_KEY) === undefined) return [];
  const superUsers = principalsIn(settings, SUPER_USERS_KEY);
  return principalsIn(settings, QUORUM_USERS_KEY).filter((principal) => !superUsers.includes(principal));
}

/** Kafka wants each of `log.dirs` formatted, even on a node that is only a controller. */
function directoryEdits({ settings, directory }: NodeConfig): Edit[] {
  if (isCombined(settings)) return [];
  return ["metadata.log.dir", "log.dirs"].map((key) => [key, resolve(directory)]);
}

/** Pontoon infers the listener from the voters, and takes a mechanism that it only serves without a JAAS entry. */
function listenerEdits({ settings, listener, voters, nodeId }: NodeConfig): Edit[] {
  const all = [...settings.listeners("listeners", []).filter(({ name }) => name !== listener.name), listener];
  const self = voters.find(({ id }) => id === nodeId);
  const advertised = self && !isCombined(settings) ? reachableAt(listener, self) : listener;
  const logins = all.flatMap(({ name }) =>
    mechanismsOf(settings, name).flatMap((mechanism): Edit[] => {
      const key = jaasKeyOf(name, mechanism);
      if (settings.optional(key) !== undefined) return [];
      const module = loginModuleOf(settings, name, mechanism);
      return [[key, module ? formatLoginModule(module) : `${LOGIN_MODULES.get(mechanism)} required;`]];
    }),
  );
  return [
    ["controller.listener.names", listener.name],
    ["listeners", all.map(formatListener).join(",")],
    [PROTOCOL_MAP, protocolMapWith(settings, listener.name)],
    ...(advertised === listener ? [] : [["advertised.listeners", formatListener(advertised)] as const]),
    ...logins,
  ];
}

/** Brokers and Pontoon's voters go on logging in by SCRAM. */
function standInEdits({ settings, listener: { name } }: NodeConfig): Edit[] {
  const options = plainStandInOf(settings, name);
  if (!options) return [];
  return [
    [CONTROLLER_MECHANISM_KEY, "PLAIN"],
    [`${listenerPrefix(name)}sasl.enabled.mechanisms`, [...mechanismsOf(settings, name), "PLAIN"].join(",")],
    [jaasKeyOf(name, "PLAIN"), formatLoginModule({ className: LOGIN_MODULES.get("PLAIN") ?? "", options })],
  ];
}

function authorizationEdits(settings: Settings): Edit[] {
  if (settings.optional(AUTHORIZER_KEY) === undefined) return [];
  const superUsers = [settings.optional(SUPER_USERS_KEY) ?? [], newSuperUsersOf(settings)].flat().join(";");
  return [
    [AUTHORIZER_KEY, AuthorizerClass.STANDARD],
    [SUPER_USERS_KEY, superUsers || undefined],
  ];
}
