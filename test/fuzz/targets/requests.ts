// A broker and a controller in this process.
import assert from "node:assert/strict";
import { LOOPBACK } from "../../../migration/rehearsal/ports.ts";
import { decodeRecord } from "../../../src/metadata/records.ts";
import { NetworkError } from "../../../src/network/connection.ts";
import { BrokerHeartbeat } from "../../../src/protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../../src/protocol/messages/broker-registration.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { PontoonCluster, type PontoonNode } from "../../support/pontoon-cluster.ts";
import { snapshotValues } from "../../support/snapshots.ts";
import { waitFor } from "../../support/wait.ts";
import { Caller, checkStrings } from "../caller.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import type { Values } from "../values.ts";

const SECRETS = { "delegation.token.secret.key": "fuzz" };

function callerOf(cluster: PontoonCluster, node: PontoonNode) {
  const check = () => {
    for (const { failure, lines } of [...cluster.controllers, ...cluster.brokers]) {
      const fault = failure ?? lines.find(({ level, err }) => level === "error" && err)?.err;
      if (fault) throw new Error("A node failed.", { cause: fault });
    }
  };
  /** What the requests stored must be fit for Apache's nodes to read, and for these to start on. */
  const close = async () => {
    try {
      check();
      for (const value of snapshotValues(cluster.image())) checkStrings(decodeRecord(value));
      await node.restart();
      await waitFor("the log to be replayed", () => node.failure ?? cluster.image().brokers.size > 0);
      check();
    } finally {
      await cluster.close();
    }
  };
  return new Caller({ address: { host: LOOPBACK, port: node.port }, check, close });
}

function learnIds(values: Values, cluster: PontoonCluster) {
  for (const { id } of cluster.image().topics.values()) values.learn({ topicId: id });
  values.learn({ clusterId: cluster.clusterId });
}

/** It has one broker, and no API that registers another, so it is never told of an address to call. */
export const brokerRequests: Target = {
  name: "broker",
  inputsPerSeed: 1_000,
  isRefusal: instanceOf(NetworkError),
  async open() {
    const cluster = await PontoonCluster.start({ properties: SECRETS, controllerProperties: SECRETS });
    // A broker that is unregistered rightly stops.
    return callerOf(cluster, cluster.broker(1)).begin(["UnregisterBroker"], async (client, values) => {
      await cluster.createTopic("t", { partitions: 2 });
      await cluster.createTopic("u", { configs: { "cleanup.policy": "compact" } });
      for (const keyType of [0, 1]) {
        const find = () => client.call(FindCoordinator, { key: "g", keyType }, { version: 3 });
        await waitFor("a coordinator", async () => (await find()).errorCode === 0);
      }
      learnIds(values, cluster);
    });
  },
};

/** Its brokers are only registered. A lone controller calls nobody, whatever addresses it is given. */
export const controllerRequests: Target = {
  name: "controller",
  inputsPerSeed: 1_000,
  isRefusal: instanceOf(NetworkError),
  async open() {
    const controllerProperties = { ...SECRETS, "broker.session.timeout.ms": "600000" };
    const cluster = await PontoonCluster.start({ brokers: 0, controllerProperties });
    await waitFor("a leader", () => cluster.image().features.size > 0);
    return callerOf(cluster, cluster.controllers[0]).begin([], async (client, values) => {
      for (const brokerId of [3, 2, 1, 77]) {
        const id = Buffer.alloc(16, brokerId + 100).toString("base64url");
        const { brokerEpoch } = await client.call(BrokerRegistration, {
          ...{ brokerId, clusterId: cluster.clusterId, incarnationId: id, logDirs: [id] },
          listeners: [{ name: "PLAINTEXT", host: LOOPBACK, port: 1 }],
          features: [{ name: "metadata.version", minSupportedVersion: 7, maxSupportedVersion: 21 }],
        });
        await client.call(BrokerHeartbeat, { brokerId, brokerEpoch, currentMetadataOffset: cluster.image().endOffset });
        if (brokerId <= 3) values.learn({ brokerEpoch });
      }
      const assignments = [0, 1].map((partitionIndex) => ({ partitionIndex, brokerIds: [1, 2, 3] }));
      const topics = ["t", "u"].map((name) => ({ name, numPartitions: -1, replicationFactor: -1, assignments }));
      assert.equal((await client.call(CreateTopics, { topics })).topics[0].errorCode, 0);
      learnIds(values, cluster);
    });
  },
};
