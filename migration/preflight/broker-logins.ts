// Lets a command log in as a broker's or a controller's file says, and try that file's listeners before a node does.

import { checkServerIdentity } from "node:tls";
import type { Listener } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { systemRandom } from "../../src/base/random.ts";
import type { Settings } from "../../src/base/settings.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { type Dial, tcpDial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import type { ClientGuard } from "../../src/network/guards.ts";
import { ANONYMOUS, formatPrincipal, usesSasl, usesTls } from "../../src/network/identity.ts";
import { controllerListenerNameOf, votersOf } from "../../src/node/config.ts";
import {
  BROKER_MECHANISM_KEY,
  CONTROLLER_MECHANISM_KEY,
  clientAuthOf,
  clientMechanismOf,
  loginModuleOf,
  protocolOf,
} from "../../src/security/listener-settings.ts";
import { loadClientGuard, loadListenerGuard } from "../../src/security/load-guards.ts";
import { ScopedSettings } from "../../src/security/scoped-settings.ts";
import { loadKeyPair } from "../../src/security/tls/keystore.ts";
import { principalMapperOf } from "../../src/security/tls/principal-mapping.ts";
import { checksHostNames } from "../../src/security/tls/tls-options.ts";
import { listenerNamesOf } from "./carried-settings.ts";

const LOGIN_TIMEOUT_MS = 10_000;
const WORLD = { clock: systemClock, random: systemRandom };

/** Logs in on the inter-broker and control-plane listeners. A login that cannot be loaded fails the calls that need it. */
export async function dialOf(settings: Settings, clientId: string): Promise<Dial> {
  const guards = new Map<string | undefined, ClientGuard | OperatorError>();
  for (const listenerName of calledListenersOf(settings)) {
    if (protocolOf(settings, listenerName) === "PLAINTEXT") continue;
    const loading = loadClientGuard({ ...WORLD, settings, listenerName }, BROKER_MECHANISM_KEY);
    guards.set(listenerName, await loading.catch(asOperatorError));
  }
  return tcpDial(clientId, (target) => {
    const guard = guards.get(target.name);
    if (guard instanceof OperatorError) throw new NetworkError(target, guard.message.replace(/\.$/, ""));
    return guard;
  });
}

export function calledListenersOf(settings: Settings): string[] {
  return Object.values(listenerNamesOf(settings.properties)).filter((name) => name !== undefined);
}

/** Why Pontoon could not serve these listeners as the file describes them. */
export async function listenerProblems(settings: Settings, names: readonly string[]): Promise<OperatorError[]> {
  const problems: OperatorError[] = [];
  for (const listenerName of names.filter((name) => protocolOf(settings, name) !== "PLAINTEXT")) {
    const sources = { ...WORLD, settings, listenerName, acceptsOwnLogin: false, access: () => EMPTY_IMAGE.access };
    await loadListenerGuard(sources).catch((error: unknown) => problems.push(asOperatorError(error)));
  }
  return problems;
}

/** For `migrate init`: whom the controllers will log in as, and what to mend first. Rejects if no gateway could start. */
export async function surveyLogins(
  broker: Settings,
  gateways: readonly Listener[],
): Promise<{ principal: string | undefined; warnings: string[] }> {
  const [problem] = await listenerProblems(broker, [...new Set(gateways.map(({ name }) => name))]);
  if (problem) throw problem;
  const misnamed = await misnamedCertificates(broker, gateways);
  return {
    principal: await ownPrincipalOf(broker, listenerNamesOf(broker.properties).interBrokerListenerName),
    warnings: misnamed.map((phrase) => `Give the controller a keystore of its own, since ${phrase}.`),
  };
}

/** Logs in to controllers as a node with this file does. */
export async function quorumDialOf(settings: Settings): Promise<Dial> {
  const listenerName = controllerListenerNameOf(settings);
  const guard = await loadClientGuard({ ...WORLD, settings, listenerName }, CONTROLLER_MECHANISM_KEY);
  return tcpDial("pontoon-cli", () => guard);
}

/** Why an upgraded broker with this file could not log in to any controller. Nothing is tried over PLAINTEXT. */
export async function quorumLoginProblems(settings: Settings): Promise<OperatorError[]> {
  const listenerName = controllerListenerNameOf(settings);
  if (protocolOf(settings, listenerName) === "PLAINTEXT") return [];
  try {
    const clients = votersOf(settings).map(await quorumDialOf(settings));
    const outcomes = await Promise.allSettled(clients.map((client) => client.versions(LOGIN_TIMEOUT_MS)));
    for (const client of clients) client.close();
    const failures = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    if (failures.length < clients.length) return [];
    throw new OperatorError(
      `The broker could not log in to any controller. ${failures.map(({ message }: NetworkError) => message).join("; ")}`,
      `The controllers' listener ${listenerName} must take the brokers' inter-broker login, as \`pontoon migrate init\` sets it up.`,
      "refused",
    );
  } catch (error) {
    return [asOperatorError(error)];
  }
}

/** Who a node with this file is to the listener. Undefined if only the other side can tell. */
export async function ownPrincipalOf(settings: Settings, listenerName: string): Promise<string | undefined> {
  const protocol = protocolOf(settings, listenerName);
  if (usesSasl(protocol)) {
    const mechanism = clientMechanismOf(settings, listenerName, BROKER_MECHANISM_KEY);
    const options = loginModuleOf(settings, listenerName, mechanism)?.options ?? new Map<string, string>();
    const scope = ScopedSettings.ofListener(settings, listenerName, mechanism);
    const name =
      mechanism === "OAUTHBEARER"
        ? await (await import("../../src/security/sasl/oauth.ts")).ownSubjectOf(scope, options)
        : options.get("username");
    return name && !options.has("tokenauth") ? `User:${name}` : undefined;
  }
  const scope = ScopedSettings.ofListener(settings, listenerName);
  const keyPair = clientAuthOf(settings, listenerName) !== "none" && (await loadKeyPair(scope, systemClock.wallMs()));
  const principal = keyPair ? principalMapperOf(scope)(keyPair.certificate) : ANONYMOUS;
  return principal && formatPrincipal(principal);
}

/** For each listener whose certificate does not name the host at which it is called, a phrase that says so. */
export async function misnamedCertificates(
  settings: Settings,
  listeners: readonly { readonly name: string; readonly host: string }[],
): Promise<string[]> {
  const misnamed = new Set<string>();
  for (const { name, host } of listeners) {
    const scope = ScopedSettings.ofListener(settings, name);
    if (!usesTls(protocolOf(settings, name)) || !checksHostNames(scope)) continue;
    const keyPair = await loadKeyPair(scope, systemClock.wallMs());
    const isNamed = !keyPair || checkServerIdentity(host, keyPair.certificate.toLegacyObject()) === undefined;
    if (!isNamed) misnamed.add(`the certificate in ${keyPair.origin} does not name ${host}`);
  }
  return [...misnamed];
}

function asOperatorError(error: unknown): OperatorError {
  if (error instanceof OperatorError) return error;
  throw error;
}
