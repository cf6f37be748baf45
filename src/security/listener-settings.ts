// What a config says about a listener's security. Nothing here opens a keystore.
import type { Listener } from "../base/address.ts";
import { type Settings, splitList } from "../base/settings.ts";
import type { Endpoint } from "../metadata/image.ts";
import { SECURITY_PROTOCOLS, type SecurityProtocol, usesSasl, usesTls } from "../network/identity.ts";
import { type JaasEntry, type LoginModule, listenerJaasOf } from "./sasl/jaas.ts";
import { listenerPrefix, ScopedSettings } from "./scoped-settings.ts";

export const PROTOCOL_MAP = "listener.security.protocol.map";
export const BROKER_MECHANISM_KEY = "sasl.mechanism.inter.broker.protocol";
export const CONTROLLER_MECHANISM_KEY = "sasl.mechanism.controller.protocol";

const KAFKA = "org.apache.kafka.common.security";

/** The mechanisms that Pontoon has, each with the class that a JAAS entry names for it. */
export const LOGIN_MODULES: ReadonlyMap<string, string> = new Map([
  ["PLAIN", `${KAFKA}.plain.PlainLoginModule`],
  ["SCRAM-SHA-256", `${KAFKA}.scram.ScramLoginModule`],
  ["SCRAM-SHA-512", `${KAFKA}.scram.ScramLoginModule`],
  ["OAUTHBEARER", `${KAFKA}.oauthbearer.OAuthBearerLoginModule`],
]);

/** For each key that plugs in a Java class, the classes of Kafka's own whose work Pontoon does. */
const SASL_CLASSES = {
  "sasl.server.callback.handler.class": /\.(Plain|Scram)ServerCallbackHandler$|\.OAuthBearerValidatorCallbackHandler$/,
  "sasl.login.callback.handler.class": /\.OAuthBearerLoginCallbackHandler$/,
  "sasl.client.callback.handler.class": /SaslClientCallbackHandler$/,
  "sasl.login.class": /\.(Default|OAuthBearerRefreshing)Login$/,
};
const TLS_CLASSES = { "ssl.engine.factory.class": /\.DefaultSslEngineFactory$/ };
const COMMON_CLASSES = { "principal.builder.class": /\.DefaultKafkaPrincipalBuilder$/ };

/** Whether a key, bare or under a listener's or a mechanism's name, is about logins or TLS. */
export function isSecurityKey(key: string): boolean {
  return (
    /^(listener\.name\.[^.]+\.([\w-]+\.)?)?(ssl\.|sasl\.|principal\.builder\.|connections\.max\.reauth\.)/.test(key) ||
    /^(config\.providers|connection\.failed\.authentication\.|pontoon\.(jaas|login)\.)/.test(key)
  );
}

/** As in Kafka, these can be changed while a broker runs: for one broker, and under one listener's name. */
export function isDynamicSecurityKey(key: string): boolean {
  return key.startsWith("listener.name.") && isSecurityKey(key);
}

/** Each listener's security protocol, by the listener's name in capitals. */
export function securityProtocols(settings: Settings): Map<string, SecurityProtocol> {
  const parseEntry = (entry: string): [string, SecurityProtocol] | undefined => {
    const [, name, text] = /^(\S+)\s*:\s*(\w+)$/.exec(entry.toUpperCase()) ?? [];
    const protocol = SECURITY_PROTOCOLS.find((known) => known === text);
    return name && protocol ? [name, protocol] : undefined;
  };
  const defaults = SECURITY_PROTOCOLS.map((protocol): [string, SecurityProtocol] => [protocol, protocol]);
  const wanted = `a list of NAME:PROTOCOL, where a protocol is one of ${SECURITY_PROTOCOLS.join(", ")}`;
  return new Map(settings.list(PROTOCOL_MAP, wanted, parseEntry, defaults));
}

/** Undefined if the map lacks the name, and the name is not itself a protocol's. */
export function declaredProtocolOf(settings: Settings, listenerName: string): SecurityProtocol | undefined {
  return securityProtocols(settings).get(listenerName) ?? SECURITY_PROTOCOLS.find((known) => known === listenerName);
}

export function protocolOf(settings: Settings, listenerName: string): SecurityProtocol {
  return declaredProtocolOf(settings, listenerName) ?? "PLAINTEXT";
}

export function endpointOn(settings: Settings, listener: Listener): Endpoint {
  return { ...listener, securityProtocol: SECURITY_PROTOCOLS.indexOf(protocolOf(settings, listener.name)) };
}

export function mechanismsOf(settings: Settings, listenerName: string): string[] {
  if (!usesSasl(protocolOf(settings, listenerName))) return [];
  return splitList(ScopedSettings.ofListener(settings, listenerName).optional("sasl.enabled.mechanisms") ?? "GSSAPI");
}

/** The mechanism with which a node logs in to this listener. */
export function clientMechanismOf(settings: Settings, listenerName: string, key: string): string {
  return ScopedSettings.ofListener(settings, listenerName).optional(key) ?? "GSSAPI";
}

export const CLIENT_AUTH_LEVELS = ["none", "requested", "required"] as const;

/** As in Kafka, a SASL_SSL listener asks for certificates only if the key is under its own name. */
export function clientAuthOf(settings: Settings, listenerName: string): (typeof CLIENT_AUTH_LEVELS)[number] {
  const protocol = protocolOf(settings, listenerName);
  if (!usesTls(protocol)) return "none";
  const prefixes = [listenerPrefix(listenerName), ...(usesSasl(protocol) ? [] : [""])];
  return new ScopedSettings(settings, listenerName, prefixes).read("ssl.client.auth", (all, key) =>
    all.parsed(
      key,
      "none, requested or required",
      (text) => CLIENT_AUTH_LEVELS.find((l) => l === text.toLowerCase()),
      "none",
    ),
  );
}

export function loginModuleOf(
  settings: Settings,
  listenerName: string,
  mechanism: string,
): (LoginModule & Pick<JaasEntry, "origin">) | undefined {
  const entry = listenerJaasOf(settings, listenerName, mechanism);
  const module = entry?.modules.find(({ className }) => className === LOGIN_MODULES.get(mechanism));
  return entry && module && { ...module, origin: entry.origin };
}

/** What the listener uses and Pontoon lacks, each as a phrase that follows "it uses". JAAS text is not looked at. */
export function unsupportedOn(
  settings: Settings,
  listenerName: string,
  mechanisms: readonly string[] = mechanismsOf(settings, listenerName),
): string[] {
  const customIn = (classes: Record<string, RegExp>, mechanism?: string): string[] => {
    const scope = ScopedSettings.ofListener(settings, listenerName, mechanism);
    return Object.entries(classes).flatMap(([key, known]) => {
      const name = scope.optional(key);
      const isKafkas = !name || (name.startsWith(KAFKA) && known.test(name));
      return isKafkas ? [] : [`the Java class ${name} (${scope.keyOf(key)})`];
    });
  };
  const lacking = mechanisms.filter((mechanism) => !LOGIN_MODULES.has(mechanism));
  const found = [
    ...lacking.map((mechanism) => (mechanism === "GSSAPI" ? "Kerberos (GSSAPI)" : `the SASL mechanism ${mechanism}`)),
    ...customIn(COMMON_CLASSES),
    ...(usesTls(protocolOf(settings, listenerName)) ? customIn(TLS_CLASSES) : []),
    ...mechanisms.flatMap((mechanism) => customIn(SASL_CLASSES, mechanism)),
  ];
  return [...new Set(found)];
}
