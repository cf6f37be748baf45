// Who will reach the new controllers' port for people and tools.
import type { Address } from "../../src/base/address.ts";
import type { Settings } from "../../src/base/settings.ts";
import { usesTls } from "../../src/network/identity.ts";
import { AUTHORIZER_KEY } from "../../src/security/acls/config.ts";
import { ALLOW_UNAUTHENTICATED_KEY, AUTHENTICATION_KEY, isLoopback } from "../../src/security/callers/config.ts";
import { clientAuthOf, mechanismsOf, protocolOf } from "../../src/security/listener-settings.ts";
import { isScramName } from "../../src/security/sasl/scram.ts";
import { ScopedSettings } from "../../src/security/scoped-settings.ts";
import { listenerNamesOf } from "./carried-settings.ts";
import type { PlannedController } from "./controller-plan.ts";

export interface ControlAccess {
  /** For the file. */
  readonly comment: string;
  readonly settings: Readonly<Record<string, string>>;
  readonly warnings: readonly string[];
  addressOf(controller: PlannedController): Address;
}

/** A login if the brokers' file has the makings of one. Otherwise loopback, unless the operator says so. */
export function controlAccessOf(
  broker: Settings,
  planned: readonly PlannedController[],
  allowsUnauthenticated: boolean,
): ControlAccess {
  const methods = loginMethodsFor(broker, planned[0]?.gateway.map(({ name }) => name) ?? []);
  const asPlanned = ({ control }: PlannedController): Address => control;
  if (methods.length > 0) {
    const comment = "It has TLS, and callers log in as they do to the brokers.";
    return { comment, settings: { [AUTHENTICATION_KEY]: methods.join(",") }, warnings: [], addressOf: asPlanned };
  }
  const warnings = broker.optional(AUTHORIZER_KEY)
    ? [
        "The control port can have no login, so the ACLs judge its callers as User:ANONYMOUS. " +
          `To migrate, give the controllers a keystore and ${AUTHENTICATION_KEY}; see docs/security.md.`,
      ]
    : [];
  if (allowsUnauthenticated) {
    const comment = "It has no login, so keep it on a trusted network.";
    return { comment, settings: { [ALLOW_UNAUTHENTICATED_KEY]: "true" }, warnings, addressOf: asPlanned };
  }
  const isNarrowed = planned.some(({ control }) => !isLoopback(control.host));
  const narrowed =
    "The control port has no login, so it serves only each controller's own machine, and commands must run on the " +
    `active one. Set ${AUTHENTICATION_KEY}, or on a trusted network run this with --allow-unauthenticated.`;
  return {
    comment: "It has no login, so it serves only this machine.",
    settings: {},
    warnings: isNarrowed ? [...warnings, narrowed] : warnings,
    addressOf: ({ control }) => (isLoopback(control.host) ? control : { ...control, host: "127.0.0.1" }),
  };
}

function loginMethodsFor(broker: Settings, listenerNames: readonly string[]): string[] {
  const { interBrokerListenerName: model } = listenerNamesOf(broker.properties);
  const scope = ScopedSettings.ofListener(broker, model);
  const has = (...keys: string[]): boolean => keys.some((key) => broker.optional(scope.keyOf(key)));
  const hasTls = listenerNames.some((name) => usesTls(protocolOf(broker, name)));
  if (!hasTls || !has("ssl.keystore.location", "ssl.keystore.key")) return [];
  // A certificate counts only where it already names a principal, under the same truststore and rules.
  const takesCertificates = protocolOf(broker, model) === "SSL" && clientAuthOf(broker, model) !== "none";
  // The port takes a password alone, so one that the brokers take only with a certificate must not open it.
  const takesPasswords = (name: string): boolean =>
    mechanismsOf(broker, name).some(isScramName) && clientAuthOf(broker, name) !== "required";
  return [
    ...(takesCertificates && has("ssl.truststore.location", "ssl.truststore.certificates") ? ["certificate"] : []),
    ...(listenerNames.some(takesPasswords) ? ["scram"] : []),
  ];
}
