// The security settings that controllers and upgraded brokers take from a broker's file, so that neither is weaker.
import { OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import { usesSasl, usesTls } from "../../src/network/identity.ts";
import { AUTHORIZER_KEY, AuthorizerClass, SUPER_USERS_KEY } from "../../src/security/acls/config.ts";
import {
  BROKER_MECHANISM_KEY,
  CONTROLLER_MECHANISM_KEY,
  clientMechanismOf,
  isSecurityKey,
  loginModuleOf,
  mechanismsOf,
  PROTOCOL_MAP,
  protocolOf,
} from "../../src/security/listener-settings.ts";
import { formatLoginModule, JAAS_FILE_KEY, jaasKeyOf } from "../../src/security/sasl/jaas.ts";
import { listenerPrefix } from "../../src/security/scoped-settings.ts";
import { SET_ACL_KEY, ZOOKEEPER_JAAS_KEY, zooKeeperSecurityOf } from "../zookeeper/security.ts";
import { listenerNamesOf } from "./carried-settings.ts";

export const ALLOW_EVERYONE_KEY = "allow.everyone.if.no.acl.found";
/** The second is Kafka 2.8's wrapper around the first. */
export const ZOOKEEPER_AUTHORIZERS = [AuthorizerClass.ZOOKEEPER, "kafka.security.auth.SimpleAclAuthorizer"];

type Entries = (readonly [string, string])[];

/** Whether a key's value is kept out of diffs, and makes its file private. A Redis URL can hold a password. */
export function isSecretKey(key: string): boolean {
  return /password|secret|jaas\.config|credential|\.key$|redis\.url$/i.test(key);
}

/**
 * The controllers' listener is a twin of the inter-broker one: the same protocol, keystore and login. So every broker
 * can use it with what it already has. The protocol map is left to the caller.
 */
export function quorumLoginOf(broker: Settings, quorumName: string): Map<string, string> {
  const { interBrokerListenerName: model } = listenerNamesOf(broker.properties);
  const protocol = protocolOf(broker, model);
  if (protocol === "PLAINTEXT") return new Map();
  const [from, to] = [listenerPrefix(model), listenerPrefix(quorumName)];
  const copied = entriesOf(broker, (key) => key.startsWith(from) && isSecurityKey(key) && !key.endsWith("jaas.config"));
  const entries = new Map(copied.map(([key, value]) => [to + key.slice(from.length), value]));
  if (!usesSasl(protocol)) return entries;
  const mechanism = clientMechanismOf(broker, model, BROKER_MECHANISM_KEY);
  return entries
    .set(CONTROLLER_MECHANISM_KEY, mechanism)
    .set(`${to}sasl.enabled.mechanisms`, mechanism)
    .set(jaasKeyOf(quorumName, mechanism), jaasTextOf(broker, model, mechanism));
}

/** For a controller with a gateway under these names. JAAS entries are written out, so that it needs no JAAS file. */
export function listenerSecurityOf(broker: Settings, names: readonly string[], quorumName: string): Entries {
  const secured = names.filter((name) => protocolOf(broker, name) !== "PLAINTEXT");
  if (secured.length === 0) return [];
  const { interBrokerListenerName, controlPlaneListenerName } = listenerNamesOf(broker.properties);
  const protocols = names.map((name) => `${name}:${protocolOf(broker, name)}`);
  const hasTls = secured.some((name) => usesTls(protocolOf(broker, name)));
  const isCarried = (key: string): boolean =>
    isSecurityKey(key) &&
    !/^(config\.providers|sasl\.jaas\.|pontoon\.jaas\.)/.test(key) &&
    (hasTls || !key.startsWith("ssl.")) &&
    (!key.startsWith("listener.name.") || secured.some((name) => key.startsWith(listenerPrefix(name))));
  const logins = secured.flatMap((name) => {
    const isCalled = name === interBrokerListenerName || name === controlPlaneListenerName;
    const own = isCalled ? clientMechanismOf(broker, name, BROKER_MECHANISM_KEY) : undefined;
    return mechanismsOf(broker, name)
      .filter((mechanism) => mechanism === "PLAIN" || mechanism === own)
      .map((mechanism) => [jaasKeyOf(name, mechanism), jaasTextOf(broker, name, mechanism)] as const);
  });
  return [
    ...new Map([
      [PROTOCOL_MAP, [...protocols, `${quorumName}:${protocolOf(broker, interBrokerListenerName)}`].join(",")],
      ...entriesOf(broker, isCarried),
      ...logins,
      ...quorumLoginOf(broker, quorumName),
    ]),
  ];
}

export function authorizationOf(broker: Settings): Entries {
  const className = broker.optional(AUTHORIZER_KEY);
  if (className === undefined) return [];
  return [
    [AUTHORIZER_KEY, ZOOKEEPER_AUTHORIZERS.includes(className) ? AuthorizerClass.ZOOKEEPER : className],
    ...entriesOf(broker, (key) => [SUPER_USERS_KEY, ALLOW_EVERYONE_KEY, "auto.create.topics.enable"].includes(key)),
  ];
}

export function zooKeeperLoginOf(broker: Settings): Entries {
  const { tls, login } = zooKeeperSecurityOf(broker);
  return [
    ...entriesOf(broker, (key) => key === SET_ACL_KEY || (tls !== undefined && key.startsWith("zookeeper.ssl."))),
    ...(login ? [[ZOOKEEPER_JAAS_KEY, formatLoginModule(login.module)] as const] : []),
  ];
}

/** For dynamic passwords, delegation tokens and quotas, and the providers that any secret may come from. */
export function sharedSettingsOf(broker: Settings): Entries {
  return entriesOf(broker, (key) =>
    /^((pontoon\.broker\.\d+\.)?password\.encoder\.|delegation\.token\.|controller\.quota\.|config\.providers)/.test(
      key,
    ),
  );
}

/** Inline text is copied as it is, so that a reference to a config provider stays one. */
function jaasTextOf(broker: Settings, listenerName: string, mechanism: string): string {
  const inline = broker.optional(jaasKeyOf(listenerName, mechanism));
  const module = inline === undefined && loginModuleOf(broker, listenerName, mechanism);
  const text = module ? formatLoginModule(module) : inline;
  if (text !== undefined) return text;
  throw new OperatorError(
    `${broker.source} has no JAAS entry for ${mechanism} on the listener ${listenerName} that Pontoon can use.`,
    `If it is in a JAAS file, name that with --jaas or ${JAAS_FILE_KEY}. \`pontoon migrate check\` says more.`,
  );
}

function entriesOf({ properties }: Settings, isWanted: (key: string) => boolean): Entries {
  return [...properties].filter(([key]) => isWanted(key));
}
