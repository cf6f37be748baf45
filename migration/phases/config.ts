import type { Listener } from "../../src/base/address.ts";
import { type NodeConfig, reachableAt } from "../../src/node/config.ts";
import type { Voter } from "../../src/raft/quorum.ts";
import { endpointOn } from "../../src/security/listener-settings.ts";
import type { LegacyConfig } from "../legacy/config.ts";
import { listenerNamesOf } from "../preflight/carried-settings.ts";
import { type ZooKeeperConfig, zooKeeperConfigOf } from "../zookeeper/connect.ts";
import { Passwords } from "../zookeeper/passwords.ts";

export const GATEWAY_KEY = "pontoon.gateway.listeners";
export const ADVERTISED_GATEWAY_KEY = "pontoon.gateway.advertised.listeners";

export interface BridgeConfig extends LegacyConfig {
  readonly zookeeper: ZooKeeperConfig;
  readonly passwords: Passwords;
  /** Where the gateway binds. */
  readonly gatewayListeners: readonly Listener[];
  readonly handshakeTimeoutMs: number;
  /** How long a first start waits for ZooKeeper to hold a cluster. */
  readonly firstStartWaitMs: number;
}

/** Undefined for a node that is not to know ZooKeeper. */
export function bridgeConfigOf({ settings, nodeId, voters }: NodeConfig): BridgeConfig | undefined {
  if (settings.optional("zookeeper.connect") === undefined) return undefined;
  const zookeeper = zooKeeperConfigOf(settings);
  const listenerNames = listenerNamesOf(settings.properties);
  const gatewayListeners = settings.listeners(GATEWAY_KEY);
  const names = gatewayListeners.map(({ name }) => name);
  const needed = [listenerNames.interBrokerListenerName, listenerNames.controlPlaneListenerName ?? []].flat();
  if (new Set(names).size !== names.length || needed.some((name) => !names.includes(name))) {
    throw settings.invalid(
      GATEWAY_KEY,
      `one NAME://HOST:PORT for each of the brokers' listeners, ${needed.join(" and ")} included`,
    );
  }
  const advertised = settings.listeners(ADVERTISED_GATEWAY_KEY, []);
  if (advertised.some(({ name, host }) => !names.includes(name) || !host)) {
    throw settings.invalid(ADVERTISED_GATEWAY_KEY, `NAME://HOST:PORT for some of the names in ${GATEWAY_KEY}`);
  }
  const self = voters.find(({ id }) => id === nodeId) as Voter;
  return {
    ...listenerNames,
    nodeId,
    zookeeper,
    passwords: new Passwords(settings),
    controllerIds: voters.map(({ id }) => id),
    gatewayListeners,
    gateway: gatewayListeners.map((bound) =>
      endpointOn(settings, advertised.find(({ name }) => name === bound.name) ?? reachableAt(bound, self)),
    ),
    // A broker waits 30 s for an old controller that hangs, before it looks for the new one.
    handshakeTimeoutMs: settings.integer("pontoon.handshake.timeout.ms", { min: 1, fallback: 60_000 }),
    firstStartWaitMs: settings.integer("pontoon.zookeeper.wait.ms", { min: 0, fallback: 0 }),
  };
}
