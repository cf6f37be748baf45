/**
 * A cluster of Pontoon controllers and brokers for tests. Nodes run in this process, which takes milliseconds, unless
 * they are named in `processes`.
 *
 *     const cluster = await PontoonCluster.start({ brokers: 3, processes: [3], properties: { "num.partitions": "2" } });
 *     await cluster.createTopic("orders", { assignment: [[3, 1, 2]], configs: { "min.insync.replicas": "2" } });
 *     const reply = await cluster.client(1).call(Metadata, { topics: null }); // or give a client cluster.bootstrap
 *     await cluster.broker(3).kill();
 *     await cluster.broker(3).start();
 *     await cluster.broker(2).restart({ "log.retention.ms": "1" });
 *     await waitFor("a full ISR", () => cluster.partition("orders", 0).isr.length === 3);
 *     await cluster.close(); // In an `after` hook. It throws if a node stopped by itself.
 *
 * Inside `describeWithKafka`, pass `workspace: kafka.workspace`, and still call `close`. There you also have:
 *
 *     await cluster.admin.describeTopic("orders");          // Apache's admin client
 *     const stock = await cluster.addStockBroker();         // Apache Kafka 4.2.1, with the next id
 *     const swapped = await cluster.replaceWithStock(2);    // On broker 2's port and data; stop it, and start broker 2
 *
 *     // A broker of a bridged legacy cluster, as a Pontoon broker and back:
 *     const { restartAsLegacy } = await restartAsPontoon(legacyCluster, controllers, 1);
 *
 * PONTOON_LOG=1 prints what the nodes in this process log. Their errors are always printed.
 */
import assert from "node:assert/strict";
import { Admin, type NewTopic } from "../../migration/rehearsal/admin.ts";
import { KafkaBroker } from "../../migration/rehearsal/broker.ts";
import type { KafkaCluster } from "../../migration/rehearsal/cluster.ts";
import type { Controllers } from "../../migration/rehearsal/controllers.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { resolveRelease, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { readProperties } from "../../src/base/properties.ts";
import { systemRandom } from "../../src/base/random.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { NO_PLUGIN } from "../../src/controller/plugin.ts";
import { metadataLevelRecord } from "../../src/metadata/build-records.ts";
import { metadataLevelOf } from "../../src/metadata/image.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import type { PluginFactory } from "../../src/node/plugin.ts";
import type { ResponseOf } from "../../src/protocol/message.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { openDataDirectory } from "../../src/storage/data-directory.ts";
import { type NodeProperties, PontoonNode } from "./pontoon-node.ts";
import { waitFor } from "./wait.ts";

export type { PontoonNode };

const FIRST_CONTROLLER_ID = 3000;

export interface PontoonClusterOptions {
  /** Their ids start at 1. One by default. */
  readonly brokers?: number;
  /** Their ids start at 3000. One by default. With `combined`, every broker is also a controller. */
  readonly controllers?: number | "combined";
  /** The ids of the nodes that run as processes of their own, and so can be killed or paused. */
  readonly processes?: readonly number[];
  /** For every broker, stock ones too. */
  readonly properties?: NodeProperties;
  /** For one broker, by id, on top of `properties`. */
  readonly brokerProperties?: Readonly<Record<number, NodeProperties>>;
  readonly controllerProperties?: NodeProperties;
  /** The metadata.version to begin at, such as a migration's 8. It needs controllers in this process. */
  readonly metadataLevel?: number;
  /** By default the cluster has its own, and closes it. */
  readonly workspace?: Workspace;
}

export class PontoonCluster {
  readonly workspace: Workspace;
  readonly clusterId = `c${randomUuid(systemRandom).slice(1)}`;
  readonly controllers: PontoonNode[] = [];
  readonly brokers: PontoonNode[] = [];
  readonly #options: PontoonClusterOptions;
  readonly #stockBrokers: KafkaBroker[] = [];
  readonly #clients: Client[] = [];
  #voters = "";
  #lastBrokerId = 0;
  #admin: Admin | undefined;

  /** Returns once every broker serves, and knows of the others. */
  static async start(options: PontoonClusterOptions = {}) {
    const cluster = new PontoonCluster(options);
    try {
      await cluster.#start();
    } catch (error) {
      await cluster.close();
      throw error;
    }
    return cluster;
  }

  private constructor(options: PontoonClusterOptions) {
    this.#options = options;
    this.workspace = options.workspace ?? new Workspace({ keep: process.env["PONTOON_KEEP"] === "1" });
  }

  get bootstrap() {
    return this.brokers.map(({ address }) => address).join();
  }

  get admin() {
    this.#admin ??= new Admin(this.workspace, STOCK_VERSION, this.bootstrap);
    return this.#admin;
  }

  broker(id: number) {
    return this.brokers.find((node) => node.id === id) ?? assert.fail(`there is no Pontoon broker ${id}`);
  }

  /** Among those in this process. Throws if none leads just now. */
  activeController() {
    const node = this.controllers.find(({ id, controllerNode }) => controllerNode?.quorum.status().leaderId === id);
    return node ?? assert.fail("no controller in this process leads");
  }

  /** The active controller's. */
  image() {
    return this.activeController().controllerNode?.controller.ledger.released ?? assert.fail();
  }

  partition(topic: string, index: number) {
    return this.image().topics.get(topic)?.partitions.get(index) ?? assert.fail(`there is no ${topic}-${index}`);
  }

  /** A new connection to a broker, Pontoon or stock. It is closed with the cluster. */
  client(brokerId: number) {
    const port = this.#stockBrokers.find(({ id }) => id === brokerId)?.ports.PLAINTEXT ?? this.broker(brokerId).port;
    const client = tcpDial("test")({ host: LOOPBACK, port });
    this.#clients.push(client);
    return client;
  }

  /** Needs no Java. Returns the topic's id once every running broker knows of it. */
  async createTopic(name: string, { partitions = 1, replicationFactor = 1, assignment, configs = {} }: NewTopic = {}) {
    const topic = {
      name,
      numPartitions: assignment ? -1 : partitions,
      replicationFactor: assignment ? -1 : replicationFactor,
      assignments: assignment?.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds })),
      configs: Object.entries(configs).map(([key, value]) => ({ name: key, value })),
    };
    const [created] = (await this.client(this.#runningIds()[0]).call(CreateTopics, { topics: [topic] })).topics;
    assert.equal(created.errorCode, 0, created.errorMessage ?? "");
    await this.#waitForAll(`the topic ${name}`, [{ name }], ({ topics }) => topics[0].topicId === created.topicId);
    return created.topicId;
  }

  /** With the next id and an empty directory. It is not started. */
  async addBroker(properties: NodeProperties = {}) {
    const id = ++this.#lastBrokerId;
    const port = await this.workspace.ports.take();
    const node = this.#node(id, port, { ...this.#brokerProperties(id, port), ...properties });
    this.brokers.push(node);
    return node;
  }

  async addStockBroker(properties: NodeProperties = {}) {
    const id = ++this.#lastBrokerId;
    const broker = await this.#stockBroker(id, await this.workspace.ports.take(), properties);
    openDataDirectory({ path: broker.dataDir, nodeId: id, clusterId: this.clusterId, source: "the test" }).close();
    await broker.start();
    await this.#waitForBrokers();
    return broker;
  }

  async replaceWithStock(id: number) {
    const node = this.broker(id);
    await node.stop();
    const broker = await this.#stockBroker(id, node.port, Object.fromEntries(readProperties(node.configFile)));
    await broker.start();
    return broker;
  }

  async close() {
    for (const client of this.#clients) client.close();
    const nodes = [...new Set([...this.brokers, ...this.controllers])];
    const isHere = (node: PontoonNode) => !this.#options.processes?.includes(node.id);
    try {
      // Those in this process go first, since they would wait for a killed broker to hear of their leaving.
      await Promise.all(this.brokers.filter(isHere).map((node) => node.stopBroker()));
      await Promise.all([...this.#stockBrokers, ...nodes.filter((node) => !isHere(node))].map((node) => node.kill()));
      await Promise.all(nodes.map((node) => node.stop()));
    } finally {
      if (!this.#options.workspace) await this.workspace.close();
    }
    for (const { failure } of nodes) if (failure) throw failure;
  }

  async #start() {
    const { brokers = 1, controllers = 1, controllerProperties } = this.#options;
    const isCombined = controllers === "combined";
    const voters: { id: number; port: number }[] = [];
    for (let index = 0; index < (isCombined ? brokers : controllers); index++) {
      voters.push({ id: (isCombined ? 1 : FIRST_CONTROLLER_ID) + index, port: await this.workspace.ports.take(3) });
    }
    this.#voters = voters.map(({ id, port }) => `${id}@${LOOPBACK}:${port}`).join();
    const shared = { "cluster.id": this.clusterId, "controller.quorum.voters": this.#voters, ...controllerProperties };
    for (const { id, port } of voters) {
      const node = isCombined
        ? await this.addBroker({ ...shared, "process.roles": "broker,controller" })
        : this.#node(id, port, { ...shared, "process.roles": "controller" });
      this.controllers.push(node);
    }
    while (this.brokers.length < brokers) await this.addBroker();
    if (!isCombined) await Promise.all(this.controllers.map((node) => node.start()));
    await Promise.all(this.brokers.map((node) => node.start()));
    await this.#waitForBrokers();
  }

  #node(id: number, port: number, properties: NodeProperties) {
    const { processes = [], metadataLevel } = this.#options;
    const plugin = metadataLevel === undefined ? undefined : beginningAt(metadataLevel);
    return new PontoonNode(this.workspace, { id, port, properties, plugin, asProcess: processes.includes(id) });
  }

  #brokerProperties(id: number, port: number): NodeProperties {
    const { brokers = 1, properties, brokerProperties } = this.#options;
    return {
      "process.roles": "broker",
      "node.id": String(id),
      "controller.quorum.voters": this.#voters,
      "controller.listener.names": "CONTROLLER",
      listeners: `PLAINTEXT://${LOOPBACK}:${port}`,
      "group.initial.rebalance.delay.ms": "0",
      "offsets.topic.num.partitions": "3",
      "offsets.topic.replication.factor": String(Math.min(3, Math.max(1, brokers))),
      "transaction.state.log.num.partitions": "3",
      "transaction.state.log.replication.factor": String(Math.min(3, Math.max(1, brokers))),
      "transaction.state.log.min.isr": brokers < 3 ? "1" : "2",
      ...properties,
      ...brokerProperties?.[id],
    };
  }

  async #stockBroker(id: number, port: number, own: NodeProperties) {
    const release = await resolveRelease(STOCK_VERSION);
    const properties = { "log.cleaner.dedupe.buffer.size": "4194304", ...this.#brokerProperties(id, port), ...own };
    const broker = new KafkaBroker(this.workspace, { id, release, ports: { PLAINTEXT: port }, properties });
    this.#stockBrokers.push(broker);
    return broker;
  }

  #runningIds() {
    return [...this.brokers, ...this.#stockBrokers].filter(({ running }) => running).map(({ id }) => id);
  }

  #waitForBrokers() {
    const ids = this.#runningIds();
    return this.#waitForAll("the others", [], ({ brokers }) => ids.every((id) => brokers.some((b) => b.nodeId === id)));
  }

  async #waitForAll(what: string, topics: { name: string }[], check: (reply: ResponseOf<typeof Metadata>) => boolean) {
    for (const id of this.#runningIds()) {
      const client = this.client(id);
      const ask = () => client.call(Metadata, { topics, allowAutoTopicCreation: false });
      await waitFor(`broker ${id} to know of ${what}`, async () => check(await ask()));
      client.close();
    }
  }
}

function beginningAt(level: number): PluginFactory {
  return async () => ({
    clusterId: undefined,
    controller: {
      ...NO_PLUGIN,
      lead(leadership) {
        if (metadataLevelOf(leadership.ledger.working) === 0) leadership.append([metadataLevelRecord(level)]);
      },
    },
    listeners: [],
    services: async () => [],
    fitToLead: () => true,
    start() {},
    async close() {},
  });
}

/** Restarts a legacy broker of a bridged cluster as a Pontoon process, on the same ports and data. */
export async function restartAsPontoon(
  cluster: KafkaCluster,
  controllers: Controllers,
  id: number,
  properties: Readonly<Record<string, string>> = {},
) {
  const broker = cluster.broker(id);
  const legacy = { release: broker.release, configFile: broker.configFile };
  const configFile = cluster.workspace.path(broker.name, "pontoon.properties");
  await broker.stop();
  const flags = ["--config", legacy.configFile, "--to", "pontoon", "--out", configFile, "--yes"];
  await controllers.json("migrate", "broker", ...flags);
  const entries = new Map([...readProperties(configFile), ...Object.entries(properties)]);
  cluster.workspace.writeProperties(`${broker.name}/pontoon.properties`, entries);
  await broker.start({ pontoon: true, configFile });
  return { restartAsLegacy: () => broker.restart(legacy) };
}
