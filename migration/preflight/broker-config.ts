// Which settings differ between a broker in ZooKeeper mode and the same broker in KRaft mode.

import { OperatorError } from "../../src/base/errors.ts";
import { type Properties, parseProperties, readPropertiesText } from "../../src/base/properties.ts";
import { Settings, splitList } from "../../src/base/settings.ts";
import { impliedListeners, OLD_ADDRESS_KEYS } from "../../src/node/broker-keys.ts";
import { controllerListenerNameOf } from "../../src/node/config.ts";
import { AuthorizerClass } from "../../src/security/acls/config.ts";
import { PROTOCOL_MAP, protocolOf, securityProtocols } from "../../src/security/listener-settings.ts";
import { JAAS_FILE_KEY } from "../../src/security/sasl/jaas.ts";
import { KAFKA_DEFAULT_LOG_DIR } from "./broker-directories.ts";
import { applyEdits, type Edits, undoEdits } from "./broker-file.ts";
import { isSecretKey, quorumLoginOf, ZOOKEEPER_AUTHORIZERS } from "./carried-security.ts";
import { listenerNamesOf } from "./carried-settings.ts";

export interface Quorum {
  /** As `controller.quorum.voters` is written. */
  readonly voters: string;
  readonly controllerListenerName: string;
}

export interface SettingChange {
  readonly key: string;
  /** Null where the key is absent. A secret is masked. */
  readonly before: string | null;
  readonly after: string | null;
}

const JMX_REPORTER = "org.apache.kafka.common.metrics.JmxReporter";
const NO_LIMIT_MS = String(2n ** 63n - 1n);

const KRAFT_KEYS = ["process.roles", "node.id", "controller.quorum.voters", "controller.listener.names"];

/** Taken out, along with every `zookeeper.` key. */
const REMOVED_KEYS = [
  "broker.id",
  "broker.id.generation.enable",
  "reserved.broker.max.id",
  "inter.broker.protocol.version",
  "log.message.format.version",
  "control.plane.listener.name",
  ...OLD_ADDRESS_KEYS,
  // Left by an attempt at Apache's own migration. The first would name another quorum, and the second a directory
  // that nothing has formatted.
  "controller.quorum.bootstrap.servers",
  "metadata.log.dir",
];

/** Kafka 4 silently ignores each old name. Kafka 3.9 knows both. */
const RENAMED_KEYS = [
  ["log.message.timestamp.difference.max.ms", "log.message.timestamp.before.max.ms"],
  ["log.message.timestamp.difference.max.ms", "log.message.timestamp.after.max.ms"],
  ["delegation.token.master.key", "delegation.token.secret.key"],
  ["metrics.jmx.whitelist", "metrics.jmx.include"],
  ["metrics.jmx.blacklist", "metrics.jmx.exclude"],
] as const;

/** The text as it was before `toKRaftMode`. A file that is still in ZooKeeper mode is returned as it is. */
export function toZooKeeperMode(text: string, path: string): string {
  const restored = undoEdits(text, KRAFT_KEYS);
  const settings = new Settings(parseProperties(restored), path);
  if (settings.optional("process.roles") || !settings.optional("zookeeper.connect")) {
    throw new OperatorError(
      `${path} is neither a ZooKeeper-mode broker's config nor one that \`pontoon migrate broker\` wrote.`,
      "Give --config the file that the broker last ran with in ZooKeeper mode.",
    );
  }
  if (settings.optional("authorizer.class.name") === AuthorizerClass.STANDARD) {
    throw new OperatorError(
      `${path} sets StandardAuthorizer, with which a broker in ZooKeeper mode hangs as it starts.`,
      `Set authorizer.class.name to ${AuthorizerClass.ZOOKEEPER}, or remove it.`,
    );
  }
  return restored;
}

/** The text of a broker that never ran in ZooKeeper mode, as it was before any swap. Undefined for any other. */
export function nativeKRaftText(text: string, path: string): string | undefined {
  const restored = undoEdits(text, KRAFT_KEYS);
  const roles = parseProperties(restored).get("process.roles")?.trim();
  if (!roles) return undefined;
  if (roles === "broker") return restored;
  throw new OperatorError(
    `${path} has process.roles=${roles}, and this command swaps only a node that is just a broker.`,
    "For a controller, run `pontoon migrate controller`.",
    "refused",
  );
}

/** Spells out what a Pontoon broker assumes and Kafka does not, so that both start with the text and behave the same. */
export function toEitherBroker(
  text: string,
  path: string,
  brokerId: number,
  to: "pontoon" | "kafka",
  jaasPath?: string,
): string {
  const settings = new Settings(parseProperties(text), path);
  const name = controllerListenerNameOf(settings);
  const protocols = securityProtocols(settings).set(name, protocolOf(settings, name));
  const edits: Edits = new Map([
    ...(jaasPath === undefined ? [] : [[JAAS_FILE_KEY, jaasPath] as const]),
    ["node.id", String(brokerId)],
    ["controller.listener.names", settings.optional("controller.listener.names") ?? name],
    ...(to === "kafka"
      ? [[PROTOCOL_MAP, formatProtocols(protocols)] as const, ...editsThatKeepBehaviour(settings)]
      : []),
  ]);
  return applyEdits(text, edits);
}

/** What a broker has in ZooKeeper mode, from either of its files. */
export function readLegacySettings(path: string): Settings {
  return new Settings(parseProperties(toZooKeeperMode(readPropertiesText(path), path)), path);
}

/** From a ZooKeeper-mode text, one that Pontoon, Kafka 3.9 and 4.x start with, and behave the same with, on the quorum. */
export function toKRaftMode(text: string, path: string, brokerId: number, quorum: Quorum, jaasPath?: string): string {
  // Only a Pontoon broker reads this key. Kafka has its JVM flag.
  const jaas = jaasPath === undefined ? [] : [[JAAS_FILE_KEY, jaasPath] as const];
  const settings = new Settings(new Map([...parseProperties(text), ...jaas]), path);
  const removed = [...settings.properties.keys()].filter(
    (key) => key.startsWith("zookeeper.") || REMOVED_KEYS.includes(key),
  );
  const edits: Edits = new Map([
    ...removed.map((key) => [key, undefined] as const),
    ["process.roles", "broker"],
    ["node.id", String(brokerId)],
    ["controller.quorum.voters", quorum.voters],
    ["controller.listener.names", quorum.controllerListenerName],
    [PROTOCOL_MAP, protocolMapWith(settings, quorum.controllerListenerName)],
    ...quorumLoginOf(settings, quorum.controllerListenerName.toUpperCase()),
    ...jaas,
    ...editsThatKeepBehaviour(settings),
  ]);
  return applyEdits(text, edits);
}

function protocolMapWith(settings: Settings, controllerListenerName: string): string {
  const name = controllerListenerName.toUpperCase();
  if (settings.listeners("listeners", []).some((listener) => listener.name === name)) {
    throw new OperatorError(
      `${settings.source} has a listener named ${name}. KRaft mode keeps that name for the controllers' listener.`,
      "Give the controllers another name in their controller.listener.names and listeners, and restart them.",
      "refused",
    );
  }
  const { interBrokerListenerName } = listenerNamesOf(settings.properties);
  const protocols = securityProtocols(settings).set(name, protocolOf(settings, interBrokerListenerName));
  return formatProtocols(protocols);
}

function formatProtocols(protocols: ReadonlyMap<string, string>): string {
  return [...protocols].map((entry) => entry.join(":")).join(",");
}

function editsThatKeepBehaviour(settings: Settings): Edits {
  const edits = new Map<string, string | undefined>(impliedListeners(settings));
  // A Pontoon broker has no default.
  if (!settings.optional("log.dirs") && !settings.optional("log.dir")) edits.set("log.dirs", KAFKA_DEFAULT_LOG_DIR);
  // Kafka 4 would otherwise reject records stamped more than an hour ahead, which older releases accept.
  const afterKey = "log.message.timestamp.after.max.ms";
  if (!settings.optional(afterKey)) edits.set(afterKey, NO_LIMIT_MS);
  for (const [oldKey, newKey] of RENAMED_KEYS) {
    const value = settings.optional(oldKey);
    if (value === undefined) continue;
    edits.set(oldKey, undefined);
    if (!settings.optional(newKey)) edits.set(newKey, value);
  }
  // Kafka 4 reports to JMX only if the list says so, once there is a list.
  const reporters = splitList(settings.optional("metric.reporters") ?? "");
  const hasJmx = settings.boolean("auto.include.jmx.reporter", true);
  if (hasJmx && settings.properties.has("metric.reporters") && !reporters.includes(JMX_REPORTER)) {
    edits.set("metric.reporters", [...reporters, JMX_REPORTER].join(","));
  }
  if (ZOOKEEPER_AUTHORIZERS.includes(settings.optional("authorizer.class.name") ?? "")) {
    edits.set("authorizer.class.name", AuthorizerClass.STANDARD);
  }
  return edits;
}

export function settingChanges(before: Properties, after: Properties): SettingChange[] {
  const shown = (key: string, value: string | undefined): string | null =>
    value && isSecretKey(key) ? "********" : (value ?? null);
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((key) => before.get(key) !== after.get(key))
    .map((key) => ({ key, before: shown(key, before.get(key)), after: shown(key, after.get(key)) }));
}
