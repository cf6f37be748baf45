// A model of Apache Kafka in ZooKeeper mode, as the bridge meets it.

import { DEFAULT_KEYS } from "../../../migration/legacy/defaults.ts";
import { Paths } from "../../../migration/zookeeper/paths.ts";
import { EffectiveSettings } from "../../../src/admin/effective-settings.ts";
import { every } from "../../../src/base/clock.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { dispatcher, route } from "../../../src/network/dispatch.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { ControlledShutdown } from "../../../src/protocol/messages/controlled-shutdown.ts";
import { DescribeConfigs } from "../../../src/protocol/messages/describe-configs.ts";
import { LeaderAndIsr } from "../../../src/protocol/messages/leader-and-isr.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { StopReplica } from "../../../src/protocol/messages/stop-replica.ts";
import { UpdateMetadata } from "../../../src/protocol/messages/update-metadata.ts";
import type { LogStore } from "../../../src/storage/log-store.ts";
import type { BrokerHost } from "../broker-host.ts";
import { CLUSTER_ID, PROPERTIES, REBALANCE_KEY } from "../cluster.ts";
import { BROKER_PORT } from "../host.ts";
import type { Process } from "../process.ts";
import { type ModelSession, unlessLost } from "../zookeeper.ts";
import { KafkaController } from "./controller.ts";
import { ControllerCalls } from "./controller-calls.ts";
import { autoCreate, directWriteRoutes } from "./direct-writes.ts";
import { Replicas } from "./replicas.ts";

const DELETED = -2;

/** Those that preflight and `verify` compare between nodes. */
const SETTINGS = [
  ...DEFAULT_KEYS.map((name) => {
    const synonyms = new EffectiveSettings(0, PROPERTIES).brokerCandidates(EMPTY_IMAGE, name);
    return { name, value: synonyms[0]?.effective ?? null, synonyms };
  }),
  { name: "delete.topic.enable", value: "true" },
  { name: "auto.leader.rebalance.enable", value: "true" },
  { name: REBALANCE_KEY, value: PROPERTIES.get(REBALANCE_KEY) },
];

export class LegacyBroker {
  readonly id: number;
  readonly replicas: Replicas;
  readonly controller: KafkaController;
  session: ModelSession | undefined;
  /** The zxid that created its registration. */
  epoch = -1n;
  /** These three are as the last UpdateMetadata left them. */
  controllerId = -1;
  liveBrokers = new Set<number>();
  readonly listed = new Map<string, { topicId: string; partitions: Map<number, object> }>();
  readonly #calls: ControllerCalls;
  #controllerEpoch = 0;

  constructor(
    readonly host: BrokerHost,
    readonly process: Process,
    logs: LogStore,
  ) {
    this.id = host.id;
    this.replicas = new Replicas(this, logs);
    this.controller = new KafkaController(this);
    this.#calls = new ControllerCalls(this);
    const routes = [
      ...[this.replicas.routes(), this.controller.routes(), this.#calls.routes(), directWriteRoutes(this)].flat(),
      this.#controlRoute(UpdateMetadata, (request) => this.#updateMetadata(request)),
      this.#controlRoute(LeaderAndIsr, (request) => this.#leaderAndIsr(request)),
      this.#controlRoute(StopReplica, ({ topicStates }) => ({
        partitionErrors: topicStates.flatMap(({ topicName, partitionStates }) =>
          partitionStates.map((state) => ({ ...state, topicName, errorCode: this.replicas.stop(topicName, state) })),
        ),
      })),
      route(Metadata, (request) => this.#metadata(request)),
      route(DescribeConfigs, ({ resources }) => ({ results: resources.map((resource) => this.#describe(resource)) })),
    ];
    this.world.network.listen(process, BROKER_PORT, dispatcher(routes));
    process.spawn(this.#stayRegistered());
    every(process.clock, 1000, () => {
      for (const replica of this.replicas.all) if (replica.isLeader) replica.shrinkIsr();
      this.replicas.changed();
    });
  }

  get world() {
    return this.host.world;
  }

  dial(nodeId: number) {
    return this.process.dial({ host: this.world.hostOf(nodeId).name, port: BROKER_PORT });
  }

  /** Undefined if there is no session, or no reply. */
  async atZooKeeper<T>(action: (tree, sessionId: bigint) => T) {
    const { session } = this;
    return session?.atServer((tree) => action(tree, session.id)).catch(unlessLost);
  }

  async leave() {
    await this.#calls.attempt("shutdown", ControlledShutdown, { brokerId: this.id, brokerEpoch: this.epoch });
    await this.session?.close();
  }

  /** After its session expires it registers again, with a new epoch and all that it knew. */
  async #stayRegistered() {
    const path = Paths.broker(this.id);
    const data = Buffer.from(
      JSON.stringify({ version: 5, endpoints: [`PLAINTEXT://${this.host.name}:${BROKER_PORT}`] }),
    );
    const register = (tree, sessionId: bigint) => {
      tree.multi([{ type: "create", path, data, mode: "ephemeral" }], sessionId);
      return tree.get(path).sessionId === sessionId ? tree.get(path).createdZxid : undefined;
    };
    for (; ; await this.process.sleep(500)) {
      if (!this.session || this.session.state === "ended") {
        this.session = await this.world.zookeeper.open(this.process).catch(unlessLost);
      }
      const epoch = await this.atZooKeeper(register);
      if (epoch === undefined) continue;
      this.epoch = epoch;
      await this.controller.standForElection(this.session as ModelSession);
    }
  }

  #controlRoute(api, handle) {
    return route(api, (request) => {
      if (this.epoch < 0n || request.brokerEpoch < this.epoch) return { errorCode: ErrorCode.STALE_BROKER_EPOCH };
      if (request.controllerEpoch < this.#controllerEpoch) return { errorCode: ErrorCode.STALE_CONTROLLER_EPOCH };
      this.#controllerEpoch = request.controllerEpoch;
      return handle(request);
    });
  }

  #updateMetadata({ controllerId, liveBrokers, topicStates }) {
    this.controllerId = controllerId;
    this.liveBrokers = new Set(liveBrokers.map(({ id }) => id));
    for (const { topicName, topicId, partitionStates } of topicStates) {
      const partitions = this.listed.get(topicName)?.partitions ?? new Map();
      for (const state of partitionStates) {
        const { partitionIndex, leader, zkVersion: partitionEpoch } = state;
        if (leader === DELETED) partitions.delete(partitionIndex);
        else partitions.set(partitionIndex, state);
        if (leader === DELETED || partitionEpoch < 0) continue;
        this.world.judge((invariants) => invariants.stateSeen(topicId, partitionIndex, { ...state, partitionEpoch }));
      }
      if (partitions.size > 0) this.listed.set(topicName, { topicId, partitions });
      else this.listed.delete(topicName);
    }
    return {};
  }

  #leaderAndIsr({ topicStates }) {
    const topics = topicStates.map(({ topicName, topicId, partitionStates }) => ({
      topicId,
      partitionErrors: partitionStates.map((state) => {
        const { partitionIndex } = state;
        this.world.judge((invariants) => invariants.stateSeen(topicId, partitionIndex, state));
        return { partitionIndex, errorCode: this.replicas.take(topicName, topicId, state) };
      }),
    }));
    return { topics };
  }

  async #metadata({ topics, allowAutoTopicCreation }) {
    for (const { name } of allowAutoTopicCreation ? topics : [])
      if (!this.listed.has(name)) await autoCreate(this, name);
    return {
      clusterId: CLUSTER_ID,
      controllerId: this.controllerId,
      brokers: [...this.liveBrokers].map((nodeId) => ({
        nodeId,
        host: this.world.hostOf(nodeId).name,
        port: BROKER_PORT,
      })),
      topics: [...this.listed].map(([name, { topicId, partitions }]) => ({
        name,
        topicId,
        partitions: [...partitions.values()].map(({ partitionIndex, leader, leaderEpoch, replicas, isr }) => ({
          ...{ partitionIndex, leaderId: leader, leaderEpoch, replicaNodes: replicas, isrNodes: isr },
        })),
      })),
    };
  }

  #describe({ resourceType, resourceName }) {
    const configs = [...SETTINGS, { name: "inter.broker.protocol.version", value: this.world.legacyRelease }];
    return { resourceType, resourceName, configs: resourceName === String(this.id) ? configs : [] };
  }
}
