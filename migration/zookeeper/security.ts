// How a broker's config says to log in to ZooKeeper, and which ACLs Kafka puts on znodes.
import type { ConnectionOptions } from "node:tls";
import { systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import { JAAS_FILE_KEY, jaasEntryOf, type LoginModule, passwordIn } from "../../src/security/sasl/jaas.ts";
import type { Password } from "../../src/security/sasl/mechanism.ts";
import { ScopedSettings } from "../../src/security/scoped-settings.ts";
import { clientTlsOptions, loadTls } from "../../src/security/tls/tls-options.ts";
import { Paths } from "./paths.ts";

/** Kafka takes this login only from the Client section of a JAAS file. */
export const ZOOKEEPER_JAAS_KEY = "pontoon.zookeeper.sasl.jaas.config";
export const SET_ACL_KEY = "zookeeper.set.acl";

export interface ZooKeeperLogin extends Password {
  readonly module: LoginModule;
  /** For messages. */
  readonly origin: string;
}

export interface ZooKeeperSecurity {
  /** Where the zookeeper.ssl.* keys are, if TLS is on. The stores are opened anew for each session. */
  readonly tls?: ScopedSettings;
  readonly login?: ZooKeeperLogin;
  readonly setsAcls?: boolean;
}

const SECRET_ROOTS = [Paths.userConfigs, Paths.brokerConfigs, Paths.delegationTokens];

/** Of the znodes that get ACLs, these are not readable by everyone. */
export function holdsSecrets(path: string): boolean {
  return SECRET_ROOTS.some((root) => path.startsWith(root));
}

/** Has only the parts that are in use. */
export function zooKeeperSecurityOf(settings: Settings): ZooKeeperSecurity {
  const tls = tlsScopeOf(settings);
  const login = loginOf(settings);
  const setsAcls = settings.boolean(SET_ACL_KEY, false);
  if (setsAcls && !login && !tls?.optional("ssl.keystore.location")) {
    throw new OperatorError(
      `${settings.source} sets ${SET_ACL_KEY}, but gives Pontoon no login for ZooKeeper.`,
      `Name the brokers' JAAS file, which has a Client section, with --jaas or ${JAAS_FILE_KEY}.`,
    );
  }
  return { ...(tls && { tls }), ...(login && { login }), ...(setsAcls && { setsAcls }) };
}

export async function tlsOptionsOf({ tls }: ZooKeeperSecurity): Promise<ConnectionOptions | undefined> {
  return tls && clientTlsOptions(tls, await loadTls(tls, systemClock.wallMs()));
}

function tlsScopeOf(settings: Settings): ScopedSettings | undefined {
  if (!settings.boolean("zookeeper.ssl.client.enable", false)) return undefined;
  const scope = new ScopedSettings(settings, "the ZooKeeper client", ["zookeeper."]);
  const key = ["zookeeper.ssl.crl.enable", "zookeeper.ssl.ocsp.enable"].find((each) => settings.boolean(each, false));
  if (!key) return scope;
  throw scope.failure(
    `it sets ${key}, and Pontoon cannot check whether a certificate was revoked`,
    "Remove the key only if you can do without that check until the migration is finalized.",
  );
}

function loginOf(settings: Settings): ZooKeeperLogin | undefined {
  const entry = jaasEntryOf(settings, ZOOKEEPER_JAAS_KEY, ["Client"]);
  if (!entry) return undefined;
  for (const module of entry.modules) {
    const password = passwordIn(module);
    if (password) return { ...password, module, origin: entry.origin };
  }
  throw new OperatorError(
    `${entry.origin} has no username and password for ZooKeeper, and Pontoon cannot log in by Kerberos.`,
    "Move the brokers to a digest login or to mutual TLS first.",
    "refused",
  );
}
