// A quorum of one in this process, spoken to over its listener as brokers and tools speak to it.
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { seededRandom, systemRandom } from "../../src/base/random.ts";
import { Settings } from "../../src/base/settings.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { metadataLevelOf } from "../../src/metadata/image.ts";
import { tcpDial } from "../../src/network/client.ts";
import { nodeConfigOf } from "../../src/node/config.ts";
import { startNode } from "../../src/node/node.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import { BrokerHeartbeat } from "../../src/protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../src/protocol/messages/broker-registration.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { waitFor } from "./wait.ts";

export const errorOf = ({ errorCode }: { errorCode: number }) => errorNameOf(errorCode);

/** Call inside a `describe`. What the result starts is closed when the test ends. */
export function controllerPerTest() {
  const open: { close(): unknown }[] = [];
  afterEach(async () => {
    for (const part of open.splice(0).reverse()) await part.close();
  });

  return async (properties: Record<string, string> = {}) => {
    const workspace = new Workspace();
    const port = await workspace.ports.take(3);
    const all = {
      "process.roles": "controller",
      "node.id": "100",
      "controller.quorum.voters": `100@127.0.0.1:${port}`,
      "metadata.log.dir": workspace.path("data"),
      "broker.session.timeout.ms": "600000",
      ...properties,
    };
    const config = nodeConfigOf(new Settings(new Map(Object.entries(all)), "the test"));
    const start = async () => {
      const started = await startNode({
        config,
        logger: silentLogger,
        onFatal: (error) =>
          process.nextTick(() => {
            throw error;
          }),
      });
      await waitFor(
        "a leader",
        () => started.controller.active() && metadataLevelOf(started.controller.ledger.released),
      );
      return started;
    };
    let node = await start();
    const client = tcpDial("test")({ host: "127.0.0.1", port });
    open.push(workspace, { close: () => node.close() }, client);

    const image = () => node.controller.ledger.released;
    const heartbeat = (brokerId, extra = {}) => {
      const brokerEpoch = image().brokers.get(brokerId).epoch;
      return client.call(BrokerHeartbeat, {
        brokerId,
        brokerEpoch,
        currentMetadataOffset: image().endOffset - 1n,
        ...extra,
      });
    };
    const register = (brokerId, extra = {}) =>
      client.call(BrokerRegistration, {
        brokerId,
        clusterId: node.clusterId,
        incarnationId: randomUuid(systemRandom),
        listeners: [{ name: "PLAINTEXT", host: "127.0.0.1", port: 1 }],
        features: [{ name: "metadata.version", minSupportedVersion: 7, maxSupportedVersion: 29 }],
        rack: null,
        logDirs: [randomUuid(seededRandom(brokerId))],
        ...extra,
      });
    return {
      call: client.call.bind(client) as typeof client.call,
      control: `127.0.0.1:${port + 1}`,
      image,
      heartbeat,
      register,
      partition: (topic, index = 0) => image().topics.get(topic).partitions.get(index),
      /** Registers and unfences each. */
      async addBrokers(...ids: number[]) {
        for (const id of ids) {
          await register(id);
          await heartbeat(id);
        }
      },
      /** Takes the replicas of each partition, or the request's own fields. */
      async create(name, spec) {
        const assignments =
          Array.isArray(spec) && spec.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
        const topic = { name, numPartitions: -1, replicationFactor: -1, ...(assignments ? { assignments } : spec) };
        return (await client.call(CreateTopics, { topics: [topic] })).topics[0];
      },
      async restart() {
        await node.close();
        node = await start();
      },
    };
  };
}
