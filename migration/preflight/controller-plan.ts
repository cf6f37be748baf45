// Decides the ids and ports of new controllers.

import { type Address, formatAddress, type Listener } from "../../src/base/address.ts";
import { OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import { type BrokerZnode, readBrokers } from "../zookeeper/brokers.ts";
import { readClusterId } from "../zookeeper/cluster-id.ts";
import type { ZooKeeperConfig } from "../zookeeper/connect.ts";
import { Paths } from "../zookeeper/paths.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { DEFAULT_RESERVED_MAX_ID, isGeneratedId, listenerNamesOf } from "./carried-settings.ts";
import { Sample } from "./sample.ts";
import { readTopics } from "./topic-scan.ts";

export const FIRST_CONTROLLER_ID = 3000;
const MAX_PORT = 65_535;
// Counted from the quorum's port. The one between them is the console's.
const CONTROL_PORT_OFFSET = 1;
const GATEWAY_PORT_OFFSET = 3;

export interface ClusterSurvey {
  readonly clusterId: string;
  readonly zookeeper: ZooKeeperConfig;
  readonly brokers: readonly BrokerZnode[];
  /** Of running brokers, and of any that left replicas or settings behind. */
  readonly usedIds: ReadonlySet<number>;
  readonly generatedIdCount: number;
}

export interface PlannedController {
  readonly id: number;
  readonly quorum: Listener;
  readonly control: Address;
  readonly gateway: readonly Listener[];
}

export async function surveyCluster(zookeeper: ZooKeeper, config: ZooKeeperConfig): Promise<ClusterSurvey> {
  const clusterId = await readClusterId(zookeeper, config);
  const brokers = await readBrokers(zookeeper);
  const configured = ((await zookeeper.children(Paths.brokerConfigs)) ?? []).map(Number).filter(Number.isInteger);
  const usedIds = new Set([...brokers.map(({ id }) => id), ...configured]);
  // Preflight reports malformed topics, and checks the ids again once they are repaired.
  for await (const topics of readTopics(zookeeper, new Sample())) {
    for (const { assignment } of topics) for (const id of assignment.flat()) usedIds.add(id);
  }
  const generatedIdCount = (await zookeeper.get(Paths.brokerIdSequence))?.version ?? 0;
  return { clusterId, zookeeper: config, brokers, usedIds, generatedIdCount };
}

/** `addresses` are where the controllers will listen for the quorum. */
export function planControllers(
  cluster: ClusterSurvey,
  broker: Settings,
  addresses: readonly Address[],
): PlannedController[] {
  const names = gatewayNames(cluster, broker);
  refuseOverlaps(cluster, addresses, GATEWAY_PORT_OFFSET + names.length);
  // An upgraded broker cannot use one name for a listener of its own and for the quorum.
  const quorumName = names.includes("CONTROLLER") ? "PONTOON_CONTROLLER" : "CONTROLLER";
  const reservedMaxId = broker.integer("reserved.broker.max.id", { fallback: DEFAULT_RESERVED_MAX_ID });
  let nextId = FIRST_CONTROLLER_ID;
  return addresses.map(({ host, port }) => {
    while (cluster.usedIds.has(nextId) || isGeneratedId(nextId, reservedMaxId, cluster.generatedIdCount)) nextId++;
    return {
      id: nextId++,
      quorum: { name: quorumName, host, port },
      control: { host, port: port + CONTROL_PORT_OFFSET },
      gateway: names.map((name, index) => ({ name, host, port: port + GATEWAY_PORT_OFFSET + index })),
    };
  });
}

/** In an order that does not depend on which brokers are up. */
function gatewayNames({ brokers }: ClusterSurvey, broker: Settings): string[] {
  if (brokers.length === 0) {
    throw new OperatorError(
      "No broker is registered in ZooKeeper, so the cluster's listeners are unknown.",
      "Start the brokers, and run this again.",
    );
  }
  const names = [...new Set(brokers.flatMap(({ endpoints }) => endpoints.map(({ name }) => name)))].sort();
  const missing = Object.values(listenerNamesOf(broker.properties)).find((name) => name && !names.includes(name));
  if (missing) {
    throw new OperatorError(
      `${broker.source} has brokers talk on the listener ${missing}, but they advertise only ${names.join(", ")}.`,
      "Give --config the file of a running broker of this cluster.",
    );
  }
  return names;
}

function refuseOverlaps(cluster: ClusterSurvey, addresses: readonly Address[], portCount: number): void {
  const taken = [
    ...cluster.zookeeper.servers.map((server) => ({ ...server, portCount: 1, by: "ZooKeeper" })),
    ...cluster.brokers.flatMap(({ id, endpoints }) =>
      endpoints.map((endpoint) => ({ ...endpoint, portCount: 1, by: `broker ${id}` })),
    ),
  ];
  for (const address of addresses) {
    const lastPort = address.port + portCount - 1;
    const needs = `The controller at ${formatAddress(address)} needs ports ${address.port} to ${lastPort}`;
    if (lastPort > MAX_PORT) {
      throw new OperatorError(`${needs}, and the highest port is ${MAX_PORT}.`, "Give it a lower port.", "usage");
    }
    const clash = taken.find(
      ({ host, port, portCount }) =>
        machineOf(host) === machineOf(address.host) && port <= lastPort && address.port < port + portCount,
    );
    if (clash) {
      throw new OperatorError(
        `${needs}, which overlap those of ${clash.by} at ${formatAddress(clash)}.`,
        `In --controllers, give each one HOST:PORT with ${portCount} free ports from PORT on.`,
        "usage",
      );
    }
    taken.push({ ...address, portCount, by: "the controller" });
  }
}

function machineOf(host: string): string {
  const name = host.toLowerCase();
  return name === "127.0.0.1" || name === "::1" ? "localhost" : name;
}
