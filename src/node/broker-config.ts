// A broker's file, under Kafka's key names. Nothing here writes.

import { hostname } from "node:os";
import { resolve } from "node:path";
import { BROKER_SETTINGS, isActedOn } from "../admin/broker-settings.ts";
import type { Listener } from "../base/address.ts";
import { OperatorError } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";
import { isListenerSeatKey } from "../network/seats.ts";
import type { Voter } from "../raft/quorum.ts";
import { type AccessConfig, accessConfigOf } from "../security/config.ts";
import { declaredProtocolOf, isSecurityKey } from "../security/listener-settings.ts";
import { readStoredOwner } from "../storage/data-directory.ts";
import { configuredNodeIdOf, impliedListeners, OLD_ADDRESS_KEYS, withImpliedListeners } from "./broker-keys.ts";
import { checkRules, controllerListenerNameOf, VOTERS_KEY, votersOf } from "./config.ts";
import { CONTROLLER_SETTINGS, declares, EVERY_NODE_SETTINGS } from "./node-settings.ts";

export interface BrokerConfig {
  readonly settings: Settings;
  readonly nodeId: number;
  readonly voters: readonly Voter[];
  /** Each with the address that others are told, where port 0 stands for the port that is bound. */
  readonly listeners: readonly { readonly bound: Listener; readonly advertised: Listener }[];
  readonly interBrokerListenerName: string;
  /** Absolute. */
  readonly logDirectories: readonly string[];
  readonly metadataDirectory: string;
  readonly access: AccessConfig;
  /** Keys of the file that have no effect. */
  readonly ignoredKeys: readonly string[];
}

/** Ignoring one of these would let through what the operator has forbidden, or lose sight of data. */
const UNSAFE_TO_IGNORE = {
  "client.quota.callback.class": "run a Java quota callback",
  "create.topic.policy.class.name": "run a Java policy",
  "alter.config.policy.class.name": "run a Java policy",
  "remote.log.storage.system.enable": "read tiered storage",
};

export function brokerConfigOf(file: Settings, { isCombined }: { isCombined: boolean }): BrokerConfig {
  const settings = withImpliedListeners(file);
  checkValues(settings);
  const logDirectories = logDirectoriesOf(settings);
  const nodeId = configuredNodeIdOf(settings) ?? storedOwnerOf(logDirectories)?.nodeId ?? settings.integer("node.id");
  const voters = votersOf(settings);
  if (!isCombined && voters.some(({ id }) => id === nodeId)) {
    throw new OperatorError(
      `${settings.source} gives a broker the id ${nodeId}, which is a controller's in ${VOTERS_KEY}.`,
      "Give the broker another id, or set process.roles to broker,controller.",
    );
  }
  const listeners = listenersOf(settings, isCombined);
  const isUsed = (key: string): boolean =>
    declares(EVERY_NODE_SETTINGS, key) ||
    (OLD_ADDRESS_KEYS.includes(key) && impliedListeners(file).size > 0) ||
    isActedOn(key) ||
    isSecurityKey(key) ||
    isListenerSeatKey(key) ||
    /^delegation\.token\.(secret|master)\.key$/.test(key) ||
    (isCombined && declares(CONTROLLER_SETTINGS, key));
  return {
    settings,
    nodeId,
    voters,
    listeners,
    interBrokerListenerName: interBrokerListenerOf(settings, listeners),
    logDirectories,
    metadataDirectory: resolve(settings.optional("metadata.log.dir") ?? logDirectories[0] ?? ""),
    access: accessConfigOf(settings),
    ignoredKeys: [...settings.properties.keys()].filter((key) => !isUsed(key)).sort(),
  };
}

function checkValues(settings: Settings): void {
  for (const [key, ability] of Object.entries(UNSAFE_TO_IGNORE)) {
    if (/^(false)?$/i.test(settings.optional(key) ?? "")) continue;
    throw new OperatorError(
      `${settings.source} sets ${key}, but a Pontoon broker cannot ${ability}.`,
      "Run a stock Kafka broker here, or remove the key if the cluster can do without it.",
      "refused",
    );
  }
  checkRules(settings, BROKER_SETTINGS);
}

/** Kafka's default is under /tmp, which is no place for data. */
function logDirectoriesOf(settings: Settings): string[] {
  const key = settings.optional("log.dirs") === undefined && settings.optional("log.dir") ? "log.dir" : "log.dirs";
  const paths = settings.list(key, "a list of directories on disks that last", (path) => resolve(path));
  if (new Set(paths).size < paths.length) throw settings.invalid(key, "a list that names no directory twice");
  return paths;
}

/** A directory that cannot be read is passed over here, and is offline once the broker runs. */
export function storedOwnerOf(
  directories: readonly string[],
): { readonly path: string; readonly nodeId: number; readonly clusterId: string } | undefined {
  for (const path of directories) {
    try {
      const owner = readStoredOwner(path);
      if (owner) return { ...owner, path };
    } catch (error) {
      if (!(error instanceof OperatorError) || directories.length === 1) throw error;
    }
  }
  return undefined;
}

function listenersOf(settings: Settings, isCombined: boolean): BrokerConfig["listeners"] {
  const controllerName = controllerListenerNameOf(settings);
  const all = settings.listeners("listeners", [{ name: "PLAINTEXT", host: "", port: 9092 }]);
  const own = isCombined ? all.filter(({ name }) => name !== controllerName) : all;
  if (own.length === 0 || new Set(all.map(({ name }) => name)).size < all.length) {
    throw settings.invalid("listeners", "a list with a listener for clients, and no name twice");
  }
  const given = settings.listeners("advertised.listeners", []);
  if (given.some(({ name }) => !all.some((listener) => listener.name === name))) {
    throw settings.invalid("advertised.listeners", "addresses for the names in listeners, and no others");
  }
  return own.map((bound) => {
    checkHasProtocol(settings, bound.name);
    const advertised = given.find(({ name }) => name === bound.name) ?? bound;
    if (["0.0.0.0", "::"].includes(advertised.host)) {
      throw new OperatorError(
        `${settings.source} would tell clients to reach the listener ${bound.name} at ${advertised.host}.`,
        `Add ${bound.name}://HOST:PORT to advertised.listeners, with a host that they can reach.`,
      );
    }
    return { bound, advertised: { ...advertised, host: advertised.host || hostname() } };
  });
}

function checkHasProtocol(settings: Settings, name: string): void {
  if (declaredProtocolOf(settings, name)) return;
  throw new OperatorError(
    `${settings.source} does not say which protocol the listener ${name} has.`,
    `Add ${name}:PLAINTEXT, or its other protocol, to listener.security.protocol.map.`,
  );
}

function interBrokerListenerOf(settings: Settings, listeners: BrokerConfig["listeners"]): string {
  const chosen = settings.optional("inter.broker.listener.name") ?? settings.optional("security.inter.broker.protocol");
  const name = (chosen ?? "PLAINTEXT").toUpperCase();
  const names = listeners.map(({ bound }) => bound.name);
  if (names.includes(name)) return name;
  throw new OperatorError(
    `${settings.source} has no listener named ${name} for other brokers to use.`,
    `Set inter.broker.listener.name to one of ${names.join(", ")}.`,
  );
}
