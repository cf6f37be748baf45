// Puts a proxy on every link of a cluster, by editing its nodes' files. Cutting a link then needs no privileges.
import { writeFileSync } from "node:fs";
import { type Address, formatAddress, formatListener, parseAddress } from "../../../src/base/address.ts";
import { invariant } from "../../../src/base/errors.ts";
import { formatProperties, readProperties, readPropertiesText } from "../../../src/base/properties.ts";
import { Settings } from "../../../src/base/settings.ts";
import { formatVoters, VOTERS_KEY } from "../../../src/node/config.ts";
import type { Voter } from "../../../src/raft/quorum.ts";
import { ADVERTISED_GATEWAY_KEY, GATEWAY_KEY } from "../../phases/config.ts";
import type { KafkaBroker } from "../broker.ts";
import type { KafkaCluster } from "../cluster.ts";
import type { PontoonController } from "../controllers.ts";
import { FaultProxy } from "./proxy.ts";

/** `listener` is the way in to a broker or a gateway, which all of its callers share. */
export type LinkKind = "zookeeper" | "quorum" | "listener";

interface Link {
  readonly kind: LinkKind;
  /** The ids of the nodes at its ends, where one node has that end to itself. */
  readonly nodeIds: readonly number[];
  readonly proxy: FaultProxy;
}

export class Links {
  readonly #links = new Map<string, Link>();
  /** Where the controllers really listen. */
  readonly #voters: Voter[] = [];

  /** Before the brokers start. */
  async divertBrokers(cluster: KafkaCluster): Promise<void> {
    for (const { id, configFile } of cluster.brokers) {
      setKeys(configFile, {
        "zookeeper.connect": await this.#toZooKeeper(id, cluster),
        "advertised.listeners": await this.#toListeners(id, configFile, "listeners"),
      });
    }
  }

  /** Before the controllers start. */
  async divertControllers(controllers: readonly PontoonController[], cluster: KafkaCluster): Promise<void> {
    for (const { id, file } of controllers) {
      for (const { host, port } of listenersIn(file, "listeners")) this.#voters.push({ id, host, port });
    }
    for (const { id, file } of controllers) {
      setKeys(file, {
        "zookeeper.connect": await this.#toZooKeeper(id, cluster),
        [VOTERS_KEY]: await this.#toVoters(id),
        [ADVERTISED_GATEWAY_KEY]: await this.#toListeners(id, file, GATEWAY_KEY),
      });
    }
  }

  /** For a file that `migrate broker` has just written for KRaft mode. */
  async divertUpgraded({ id }: KafkaBroker, configFile: string): Promise<void> {
    setKeys(configFile, { [VOTERS_KEY]: await this.#toVoters(id) });
  }

  /** A node's links of one kind, or of every kind. */
  of(nodeId: number, kind?: LinkKind): FaultProxy[] {
    return [...this.#links.values()]
      .filter((link) => link.nodeIds.includes(nodeId) && link.kind === (kind ?? link.kind))
      .map(({ proxy }) => proxy);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#links.values()].map(({ proxy }) => proxy.close()));
  }

  async #toZooKeeper(nodeId: number, { zookeepers, zookeeperConnect }: KafkaCluster): Promise<string> {
    const servers = zookeepers.map(({ address }) => {
      const server = parseAddress(address);
      invariant(server, "a ZooKeeper server has a host and a port");
      return this.#open("zookeeper", [nodeId], server);
    });
    const chroot = zookeeperConnect.replace(/^[^/]*/, "");
    return (await Promise.all(servers)).map(formatAddress).join() + chroot;
  }

  async #toVoters(nodeId: number): Promise<string> {
    const diverted = this.#voters.map(async ({ id, ...address }) => ({
      id,
      ...(id === nodeId ? address : await this.#open("quorum", [nodeId, id], address)),
    }));
    return formatVoters(await Promise.all(diverted));
  }

  async #toListeners(nodeId: number, file: string, key: string): Promise<string> {
    const diverted = listenersIn(file, key).map(async ({ name, ...address }) =>
      formatListener({ name, ...(await this.#open("listener", [nodeId], address)) }),
    );
    return (await Promise.all(diverted)).join();
  }

  async #open(kind: LinkKind, nodeIds: readonly number[], target: Address): Promise<Address> {
    const key = `${nodeIds.join()} ${formatAddress(target)}`;
    const link = this.#links.get(key) ?? { kind, nodeIds, proxy: await FaultProxy.start(target) };
    this.#links.set(key, link);
    return link.proxy.address;
  }
}

function listenersIn(file: string, key: string): ReturnType<Settings["listeners"]> {
  return new Settings(readProperties(file), file).listeners(key);
}

/** Every other line stays, since the way back reads the comments. Each key is on one line. */
function setKeys(file: string, values: Readonly<Record<string, string>>): void {
  const keys = Object.keys(values);
  const kept = readPropertiesText(file)
    .trimEnd()
    .split("\n")
    .filter((line) => !keys.some((key) => line.startsWith(`${key}=`)));
  writeFileSync(file, [...kept, formatProperties(Object.entries(values))].join("\n"), "latin1");
}
