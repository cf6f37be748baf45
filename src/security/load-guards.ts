// Builds either end of a secured listener from a config. Whatever is wrong with it is an OperatorError here, at the start.

import type { Clock } from "../base/clock.ts";
import { OperatorError } from "../base/errors.ts";
import type { Random } from "../base/random.ts";
import type { Settings } from "../base/settings.ts";
import type { Access } from "../metadata/access.ts";
import type { ClientGuard, ListenerGuard, PlainCall } from "../network/guards.ts";
import { usesSasl, usesTls } from "../network/identity.ts";
import {
  clientAuthOf,
  clientMechanismOf,
  LOGIN_MODULES,
  loginModuleOf,
  mechanismsOf,
  protocolOf,
  unsupportedOn,
} from "./listener-settings.ts";
import { scramAccounts } from "./sasl/accounts.ts";
import { logIn, type OnListed } from "./sasl/client-login.ts";
import { JAAS_FILE_KEY, jaasKeyOf, type LoginModule, passwordIn } from "./sasl/jaas.ts";
import type { ClientMechanism, ServerMechanism } from "./sasl/mechanism.ts";
import { plainClient, plainServer } from "./sasl/plain.ts";
import { isScramName } from "./sasl/scram.ts";
import { scramClient, scramServer } from "./sasl/scram-exchange.ts";
import { type OfferedMechanism, SaslLogin } from "./sasl/server-login.ts";
import { plainStandInOf } from "./sasl/stand-in.ts";
import { ScopedSettings } from "./scoped-settings.ts";
import { principalMapperOf } from "./tls/principal-mapping.ts";
import { clientTlsOptions, loadTls } from "./tls/tls-options.ts";
import { tokenConfigOf } from "./tokens.ts";

export const DEFAULT_LOGIN_TIMEOUT_MS = 15_000;
export const DEFAULT_LOGIN_FRAME_BYTES = 64 * 1024;

export interface GuardSources {
  readonly settings: Settings;
  readonly listenerName: string;
  readonly clock: Clock;
  readonly random: Random;
}

export interface ListenerSources extends GuardSources {
  readonly access: () => Access;
  /** For a controller's own listener. See `AccountSources.ownLogin`. */
  readonly acceptsOwnLogin: boolean;
  /** For a controller's own listener: whether a voter needs the PLAIN stand-in just now. */
  readonly needsStandIn?: () => boolean;
}

export interface CallerGuard extends ClientGuard {
  logIn?(call: PlainCall, onListed?: OnListed): Promise<number>;
}

export async function loadListenerGuard(sources: ListenerSources): Promise<ListenerGuard> {
  const { settings, listenerName } = sources;
  const protocol = protocolOf(settings, listenerName);
  refuseUnsupported(sources, mechanismsOf(settings, listenerName));
  return {
    protocol,
    loginTimeoutMs: settings.integer("pontoon.login.timeout.ms", { min: 1, fallback: DEFAULT_LOGIN_TIMEOUT_MS }),
    tls: usesTls(protocol) ? await serverTls(sources) : undefined,
    sasl: usesSasl(protocol) ? await serverSasl(sources) : undefined,
  };
}

/** `mechanismKey` is the key that names the SASL mechanism. */
export async function loadClientGuard(sources: GuardSources, mechanismKey: string): Promise<CallerGuard> {
  const { settings, listenerName, clock } = sources;
  const protocol = protocolOf(settings, listenerName);
  const scope = ScopedSettings.ofListener(settings, listenerName);
  const origin = `${scope.subject} in ${settings.source}`;
  const tls = usesTls(protocol) ? clientTlsOptions(scope, await loadTls(scope, clock.wallMs())) : undefined;
  if (!usesSasl(protocol)) return { origin, tls };
  if (scope.optional(mechanismKey) === undefined) {
    throw scope.failure(
      `there is no ${mechanismKey}, and its default is Kerberos`,
      `Set it to one of ${[...LOGIN_MODULES.keys()].join(", ")}.`,
    );
  }
  const name = clientMechanismOf(settings, listenerName, mechanismKey);
  refuseUnsupported(sources, [name]);
  const mechanism = await clientMechanism(sources, name);
  return { origin, tls, logIn: (call, onListed) => logIn(call, name, mechanism, onListed) };
}

async function serverTls({ settings, listenerName, clock }: GuardSources): Promise<ListenerGuard["tls"]> {
  const scope = ScopedSettings.ofListener(settings, listenerName);
  const { keyPair, options } = await loadTls(scope, clock.wallMs());
  if (!keyPair) throw scope.failure("it has TLS and no keystore", "Set ssl.keystore.location.");
  const clientAuth = clientAuthOf(settings, listenerName);
  return {
    options: { ...options, requestCert: clientAuth !== "none", rejectUnauthorized: clientAuth === "required" },
    expiresAtMs: Date.parse(keyPair.certificate.validTo),
    principalOf: principalMapperOf(scope),
  };
}

async function serverSasl(sources: ListenerSources): Promise<ListenerGuard["sasl"]> {
  const { settings, listenerName, clock, needsStandIn } = sources;
  const integerOf = (key: string, fallback: number, mechanism?: string): number =>
    ScopedSettings.ofListener(settings, listenerName, mechanism).read(key, (all, fullKey) =>
      all.integer(fullKey, { max: Number.POSITIVE_INFINITY, fallback }),
    );
  const mechanisms = new Map<string, OfferedMechanism>();
  for (const name of mechanismsOf(settings, listenerName)) {
    const maxSessionMs = integerOf("connections.max.reauth.ms", 0, name);
    mechanisms.set(name, { serve: await serverMechanism(sources, name), maxSessionMs });
  }
  const standIn = needsStandIn && plainStandInOf(settings, listenerName);
  if (standIn) {
    const maxSessionMs = integerOf("connections.max.reauth.ms", 0);
    mechanisms.set("PLAIN", { serve: plainServer(standIn), maxSessionMs, onlyWhile: needsStandIn });
  }
  const rules = { mechanisms, refusalDelayMs: integerOf("connection.failed.authentication.delay.ms", 100), clock };
  return {
    maxFrameBytes: integerOf("sasl.server.max.receive.size", DEFAULT_LOGIN_FRAME_BYTES),
    startLogin: () => new SaslLogin(rules),
  };
}

async function serverMechanism(sources: ListenerSources, name: string): Promise<ServerMechanism> {
  const { settings, listenerName, clock, random } = sources;
  const scope = ScopedSettings.ofListener(settings, listenerName, name);
  if (name === "PLAIN") return plainServer(requiredModule(sources, name).options);
  if (!isScramName(name)) return (await import("./sasl/oauth.ts")).oauthServer(scope, clock);
  const module = sources.acceptsOwnLogin ? loginModuleOf(settings, listenerName, name) : undefined;
  const tokenSecret = tokenConfigOf(settings)?.secret;
  return scramServer(name, scramAccounts({ ...sources, tokenSecret, ownLogin: module && passwordIn(module) }), random);
}

async function clientMechanism(sources: GuardSources, name: string): Promise<ClientMechanism> {
  const { settings, listenerName, clock, random } = sources;
  const scope = ScopedSettings.ofListener(settings, listenerName, name);
  const module = requiredModule(sources, name);
  if (name === "OAUTHBEARER") return (await import("./sasl/oauth.ts")).oauthClient(scope, module.options, clock);
  const password = passwordIn(module);
  if (!password) throw scope.failure(`${module.origin} has no username and password to log in with`, "Add both.");
  const isToken = module.options.get("tokenauth")?.toLowerCase() === "true";
  return isScramName(name) ? scramClient(name, { ...password, isToken }, random) : plainClient(password);
}

function requiredModule({ settings, listenerName }: GuardSources, name: string): LoginModule & { origin: string } {
  const module = loginModuleOf(settings, listenerName, name);
  if (module) return module;
  throw ScopedSettings.ofListener(settings, listenerName).failure(
    `it has no JAAS entry with ${LOGIN_MODULES.get(name)}`,
    `Set ${jaasKeyOf(listenerName, name)}, or name the brokers' JAAS file with ${JAAS_FILE_KEY} or --jaas.`,
  );
}

function refuseUnsupported({ settings, listenerName }: GuardSources, mechanisms: readonly string[]): void {
  const unsupported = unsupportedOn(settings, listenerName, mechanisms);
  if (unsupported.length === 0) return;
  throw new OperatorError(
    `The listener ${listenerName} of ${settings.source} uses ${unsupported.join(" and ")}, which Pontoon does not have.`,
    `Pontoon has TLS and ${[...LOGIN_MODULES.keys()].join(", ")}, as Kafka's own classes do them. Move the listener to those.`,
    "refused",
  );
}
