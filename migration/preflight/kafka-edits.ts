// What a file must spell out for Apache Kafka to do as Pontoon, or an older release of Kafka, did with it.
import { type Settings, splitList } from "../../src/base/settings.ts";
import type { SecurityProtocol } from "../../src/network/identity.ts";
import { impliedListeners } from "../../src/node/broker-keys.ts";
import { AuthorizerClass } from "../../src/security/acls/config.ts";
import {
  BROKER_MECHANISM_KEY,
  clientMechanismOf,
  LOGIN_MODULES,
  loginModuleOf,
  mechanismsOf,
  protocolOf,
  securityProtocols,
} from "../../src/security/listener-settings.ts";
import { jaasKeyOf } from "../../src/security/sasl/jaas.ts";
import { isScramName } from "../../src/security/sasl/scram.ts";
import { KAFKA_DEFAULT_LOG_DIR } from "./broker-directories.ts";
import { ZOOKEEPER_AUTHORIZERS } from "./carried-security.ts";
import { listenerNamesOf } from "./carried-settings.ts";
import type { Edits } from "./config-edits.ts";

export const JMX_REPORTER = "org.apache.kafka.common.metrics.JmxReporter";
const NO_LIMIT_MS = String(2n ** 63n - 1n);

/** Kafka 4 silently ignores each old name. Kafka 3.9 knows both. */
const RENAMED_KEYS = [
  ["log.message.timestamp.difference.max.ms", "log.message.timestamp.before.max.ms"],
  ["log.message.timestamp.difference.max.ms", "log.message.timestamp.after.max.ms"],
  ["delegation.token.master.key", "delegation.token.secret.key"],
  ["metrics.jmx.whitelist", "metrics.jmx.include"],
  ["metrics.jmx.blacklist", "metrics.jmx.exclude"],
] as const;

/** For a node with the broker role. */
export function editsThatKeepBehaviour(settings: Settings): Edits {
  const edits = new Map<string, string | undefined>(impliedListeners(settings));
  // A Pontoon broker has no default.
  if (!settings.optional("log.dirs") && !settings.optional("log.dir")) edits.set("log.dirs", KAFKA_DEFAULT_LOG_DIR);
  // Kafka 4 would otherwise reject records stamped more than an hour ahead, which older releases accept.
  const afterKey = "log.message.timestamp.after.max.ms";
  if (!settings.optional(afterKey)) edits.set(afterKey, NO_LIMIT_MS);
  for (const [key, value] of renamedKeyEdits(settings)) edits.set(key, value);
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

export function renamedKeyEdits(settings: Settings): Edits {
  const edits = new Map<string, string | undefined>();
  for (const [oldKey, newKey] of RENAMED_KEYS) {
    const value = settings.optional(oldKey);
    if (value === undefined) continue;
    edits.set(oldKey, undefined);
    if (!settings.optional(newKey)) edits.set(newKey, value);
  }
  return edits;
}

/** A Pontoon broker serves SCRAM without a JAAS entry, and Kafka does not start so. The broker's own login is left alone. */
export function scramEntriesOf(settings: Settings): Edits {
  const { interBrokerListenerName } = listenerNamesOf(settings.properties);
  const edits = new Map<string, string>();
  for (const { name } of settings.listeners("listeners", [])) {
    const own = name === interBrokerListenerName && clientMechanismOf(settings, name, BROKER_MECHANISM_KEY);
    for (const mechanism of mechanismsOf(settings, name).filter((each) => isScramName(each) && each !== own)) {
      const key = jaasKeyOf(name, mechanism);
      if (settings.optional(key) !== undefined || loginModuleOf(settings, name, mechanism)) continue;
      edits.set(key, `${LOGIN_MODULES.get(mechanism)} required;`);
    }
  }
  return edits;
}

export function protocolMapWith(
  settings: Settings,
  listenerName: string,
  protocol: SecurityProtocol = protocolOf(settings, listenerName),
): string {
  return [...securityProtocols(settings).set(listenerName, protocol)].map((entry) => entry.join(":")).join(",");
}
