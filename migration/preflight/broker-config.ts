// Which settings differ between a broker in ZooKeeper mode and the same broker in KRaft mode.

import { OperatorError } from "../../src/base/errors.ts";
import { parseProperties, readPropertiesText } from "../../src/base/properties.ts";
import { Settings } from "../../src/base/settings.ts";
import { OLD_ADDRESS_KEYS } from "../../src/node/broker-keys.ts";
import { controllerListenerNameOf } from "../../src/node/config.ts";
import { AuthorizerClass } from "../../src/security/acls/config.ts";
import { PROTOCOL_MAP, protocolOf } from "../../src/security/listener-settings.ts";
import { JAAS_FILE_KEY } from "../../src/security/sasl/jaas.ts";
import { quorumLoginOf } from "./carried-security.ts";
import { listenerNamesOf } from "./carried-settings.ts";
import { applyEdits, type Edits, undoEdits } from "./config-edits.ts";
import { editsThatKeepBehaviour, protocolMapWith, scramEntriesOf } from "./kafka-edits.ts";

export interface Quorum {
  /** As `controller.quorum.voters` is written. */
  readonly voters: string;
  readonly controllerListenerName: string;
}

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
  const settings = settingsWithJaas(text, path, jaasPath);
  const name = controllerListenerNameOf(settings);
  const forKafka = (): Edits =>
    new Map([
      [PROTOCOL_MAP, protocolMapWith(settings, name)],
      ...scramEntriesOf(settings),
      ...editsThatKeepBehaviour(settings),
    ]);
  const edits: Edits = new Map([
    [JAAS_FILE_KEY, settings.properties.get(JAAS_FILE_KEY)],
    ["node.id", String(brokerId)],
    ["controller.listener.names", settings.optional("controller.listener.names") ?? name],
    ...(to === "kafka" ? forKafka() : []),
  ]);
  return applyEdits(text, edits);
}

/** What a broker has in ZooKeeper mode, from either of its files. */
export function readLegacySettings(path: string): Settings {
  return new Settings(parseProperties(toZooKeeperMode(readPropertiesText(path), path)), path);
}

/** From a ZooKeeper-mode text, one that Pontoon, Kafka 3.9 and 4.x start with, and behave the same with, on the quorum. */
export function toKRaftMode(text: string, path: string, brokerId: number, quorum: Quorum, jaasPath?: string): string {
  const settings = settingsWithJaas(text, path, jaasPath);
  const removed = [...settings.properties.keys()].filter(
    (key) => key.startsWith("zookeeper.") || REMOVED_KEYS.includes(key),
  );
  const edits: Edits = new Map([
    ...removed.map((key) => [key, undefined] as const),
    ["process.roles", "broker"],
    ["node.id", String(brokerId)],
    ["controller.quorum.voters", quorum.voters],
    ["controller.listener.names", quorum.controllerListenerName],
    [PROTOCOL_MAP, protocolMapFor(settings, quorum)],
    ...quorumLoginOf(settings, quorum.controllerListenerName.toUpperCase()),
    [JAAS_FILE_KEY, settings.properties.get(JAAS_FILE_KEY)],
    ...editsThatKeepBehaviour(settings),
  ]);
  return applyEdits(text, edits);
}

/** Only a Pontoon broker reads that key. Kafka has its JVM flag. */
function settingsWithJaas(text: string, path: string, jaasPath: string | undefined): Settings {
  const properties = parseProperties(text);
  if (jaasPath !== undefined) properties.set(JAAS_FILE_KEY, jaasPath);
  return new Settings(properties, path);
}

function protocolMapFor(settings: Settings, { controllerListenerName }: Quorum): string {
  const name = controllerListenerName.toUpperCase();
  if (settings.listeners("listeners", []).some((listener) => listener.name === name)) {
    throw new OperatorError(
      `${settings.source} has a listener named ${name}. KRaft mode keeps that name for the controllers' listener.`,
      "Give the controllers another name in their controller.listener.names and listeners, and restart them.",
      "refused",
    );
  }
  const { interBrokerListenerName } = listenerNamesOf(settings.properties);
  return protocolMapWith(settings, name, protocolOf(settings, interBrokerListenerName));
}
