// A ZooKeeper-mode broker of 3.9 as its controller sees it, whichever product that is. It holds no data, and answers
// every control request at once.
import { LISTING_VERSION } from "../../migration/legacy/listing.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { encodeJson } from "../../migration/zookeeper/json.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import type { ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import type { Address } from "../../src/base/address.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { invariant } from "../../src/base/errors.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { systemRandom } from "../../src/base/random.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { METADATA_VERSION, MetadataLevel } from "../../src/metadata/metadata-version.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { dispatcher, encodeReply, HangUp, type Route, readRequest, route } from "../../src/network/dispatch.ts";
import { listen, type Server } from "../../src/network/server.ts";
import { writeResponseHeader } from "../../src/protocol/headers.ts";
import { defineApi, type RequestOf, type ResponseDraft } from "../../src/protocol/message.ts";
import { AllocateProducerIds } from "../../src/protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../src/protocol/messages/alter-partition.ts";
import { BrokerHeartbeat } from "../../src/protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../src/protocol/messages/broker-registration.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { LeaderAndIsr } from "../../src/protocol/messages/leader-and-isr.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { StopReplica } from "../../src/protocol/messages/stop-replica.ts";
import { UpdateMetadata } from "../../src/protocol/messages/update-metadata.ts";
import { bool, int32 } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { CLUSTER_ID } from "../products.ts";

/** Apache's controllers send version 7, which Pontoon has no use for. */
const AnyLeaderAndIsr = defineApi({
  ...LeaderAndIsr,
  versions: { min: 5, max: 7 },
  flexibleSince: 0,
  request: Object.assign({ controllerId: int32, isKRaftController: bool.since(7) }, LeaderAndIsr.request.shape),
  response: LeaderAndIsr.response.shape,
});

const LISTENER = "PLAINTEXT";
const HEARTBEAT_MS = 2_000;
const RETRY_MS = 100;
/** A larger UpdateMetadata is about partitions, which are of no use here, and is not decoded. */
const MAX_DECODED_BYTES = 4_096;
const SETTINGS = {
  "inter.broker.protocol.version": "3.9-IV0",
  "num.partitions": "1",
  "default.replication.factor": "1",
  "unclean.leader.election.enable": "false",
  "delete.topic.enable": "true",
  "auto.leader.rebalance.enable": "true",
  "leader.imbalance.check.interval.seconds": "300",
};

export type ToldTopic = RequestOf<typeof LeaderAndIsr>["topicStates"][number];

export interface SimulatedBrokerOptions {
  readonly id: number;
  /** A session of its own. */
  readonly zookeeper: ZooKeeper;
  readonly onTold: (topics: readonly ToldTopic[]) => void;
  /** The body of a Metadata reply with every topic, at LISTING_VERSION. */
  readonly listing: Buffer;
}

export class SimulatedBroker {
  readonly #options: SimulatedBrokerOptions;
  readonly #stopping = new AbortController();
  #server: Server | undefined;
  #epoch = -1n;
  #liveIds: readonly number[] = [];
  #controller: Client | undefined;

  constructor(options: SimulatedBrokerOptions) {
    this.#options = options;
  }

  async start(): Promise<void> {
    const { id, zookeeper } = this.#options;
    const address = { name: LISTENER, host: LOOPBACK, port: 0 };
    const dispatch = dispatcher(this.#routes());
    this.#server = await listen({ address, configKey: "listeners", dispatch, logger: silentLogger });
    const { port } = this.#server;
    const data = encodeJson({
      ...{ version: 5, host: LOOPBACK, port, jmx_port: -1, timestamp: String(Date.now()), features: {} },
      endpoints: [`${LISTENER}://${LOOPBACK}:${port}`],
      listener_security_protocol_map: { [LISTENER]: "PLAINTEXT" },
    });
    await zookeeper.multi([{ type: "create", path: Paths.broker(id), data, mode: "ephemeral" }]);
    this.#epoch = (await zookeeper.get(Paths.broker(id)))?.createdZxid ?? -1n;
  }

  /** Its znode goes at once, so no figure includes a session timeout. */
  async stop(): Promise<void> {
    if (this.#stopping.signal.aborted) return;
    this.#stopping.abort();
    this.#controller?.close();
    await Promise.all([this.#options.zookeeper.close(), this.#server?.close()]);
  }

  /** As with `zookeeper.metadata.migration.enable`, which Apache's migration needs. Returns once it is unfenced. */
  async joinQuorum(address: Address): Promise<void> {
    const client = tcpDial("bench")(address);
    const { signal } = this.#stopping;
    signal.addEventListener("abort", () => client.close());
    const { id: brokerId } = this.#options;
    const level = MetadataLevel.LATEST;
    const { errorCode, brokerEpoch } = await client.call(BrokerRegistration, {
      ...{ brokerId, clusterId: CLUSTER_ID, rack: null, isMigratingZkBroker: true },
      incarnationId: randomUuid(systemRandom),
      logDirs: [randomUuid(systemRandom)],
      listeners: [{ name: LISTENER, host: LOOPBACK, port: this.#server?.port }],
      features: [{ name: METADATA_VERSION, minSupportedVersion: level, maxSupportedVersion: level }],
    });
    invariant(errorCode === 0, `broker ${brokerId} is registered, not refused with error ${errorCode}`);
    const beat = async (): Promise<boolean> => {
      const request = { brokerId, brokerEpoch, currentMetadataOffset: brokerEpoch };
      return (await client.call(BrokerHeartbeat, request).catch(() => undefined))?.isFenced === false;
    };
    const keepBeating = async (): Promise<void> => {
      for (; !signal.aborted; await delay(systemClock, HEARTBEAT_MS, signal)) await beat();
    };
    while (!signal.aborted && !(await beat())) await delay(systemClock, RETRY_MS);
    void keepBeating();
  }

  #routes(): Route[] {
    const configs = Object.entries(SETTINGS).map(([name, value]) => ({ name, value, readOnly: true }));
    return [
      route(AnyLeaderAndIsr, ({ topicStates }) => this.#takeReplicas(topicStates)),
      { key: UpdateMetadata.key, versions: { min: 7, max: 8 }, serve: this.#takeMetadata },
      { key: Metadata.key, versions: { min: LISTING_VERSION, max: LISTING_VERSION }, serve: this.#list },
      route(StopReplica, () => ({})),
      route(DescribeConfigs, ({ resources }) => ({ results: resources.map((each) => ({ ...each, configs })) })),
      route(InitProducerId, async () => {
        const request = { brokerId: this.#options.id, brokerEpoch: this.#epoch };
        return { producerId: (await this.#controller?.call(AllocateProducerIds, request))?.producerIdStart };
      }),
      // A broker's release is known by the APIs that it lists.
      ...[AlterPartition, AllocateProducerIds].map(({ key, versions }) => ({
        ...{ key, versions },
        serve: () => Promise.reject(new HangUp("this broker is not the controller")),
      })),
    ];
  }

  #takeReplicas(topics: readonly ToldTopic[]): ResponseDraft<typeof LeaderAndIsr> {
    this.#options.onTold(topics);
    for (const topic of topics) this.#growIsrs(topic);
    // Each state stands for its own answer, which lacks an error code and so has none.
    return { topics: topics.map(({ topicId, partitionStates }) => ({ topicId, partitionErrors: partitionStates })) };
  }

  /** Every live follower has caught up at once. */
  #growIsrs({ topicId, partitionStates }: ToldTopic): void {
    const { id: brokerId } = this.#options;
    for (const { partitionIndex, leader, leaderEpoch, partitionEpoch, isr, replicas } of partitionStates) {
      if (leader !== brokerId || isr.length === replicas.length) continue;
      const newIsr = replicas.filter((id) => this.#liveIds.includes(id));
      if (newIsr.length <= isr.length) continue;
      const topics = [{ topicId, partitions: [{ partitionIndex, leaderEpoch, partitionEpoch, newIsr }] }];
      const request = { brokerId, brokerEpoch: this.#epoch, topics };
      this.#controller?.call(AlterPartition, request, { version: 2 }).catch(() => {});
    }
  }

  readonly #takeMetadata: Route["serve"] = async (body, { header: { apiVersion, correlationId } }) => {
    if (apiVersion === UpdateMetadata.versions.max && body.remaining <= MAX_DECODED_BYTES) {
      const { controllerId, liveBrokers } = readRequest(UpdateMetadata, body, apiVersion);
      const address = liveBrokers.find(({ id }) => id === controllerId)?.endpoints[0];
      this.#liveIds = liveBrokers.map(({ id }) => id);
      this.#controller ??= address && tcpDial("bench")(address);
    }
    return encodeReply(UpdateMetadata, {}, UpdateMetadata.versions.max, correlationId);
  };

  readonly #list: Route["serve"] = async (_body, { header: { apiVersion, correlationId } }) => {
    const header = new Writer();
    writeResponseHeader(header, Metadata, apiVersion, correlationId);
    return [header.finish(), this.#options.listing];
  };
}
