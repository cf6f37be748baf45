// Every API at every version, through the sockets and the handlers of nodes in this process.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { LOOPBACK } from "../../../migration/rehearsal/ports.ts";
import type { Random } from "../../../src/base/random.ts";
import { decodeRecord } from "../../../src/metadata/records.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { Connection, NetworkError } from "../../../src/network/connection.ts";
import { readResponseHeader, writeRequestHeader } from "../../../src/protocol/headers.ts";
import { type Api, commonVersions } from "../../../src/protocol/message.ts";
import { BrokerHeartbeat } from "../../../src/protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../../src/protocol/messages/broker-registration.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { Reader } from "../../../src/protocol/reader.ts";
import { MAX_STRING_BYTES } from "../../../src/protocol/schema.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { apis } from "../../protocol/definitions.ts";
import { PontoonCluster, type PontoonNode } from "../../support/pontoon-cluster.ts";
import { snapshotValues } from "../../support/snapshots.ts";
import { waitFor } from "../../support/wait.ts";
import { instanceOf, type Subject, type Target, type Trial } from "../fuzz.ts";
import { mutateBytes, oneIn, pick } from "../mutate.ts";
import { Values } from "../values.ts";

/** These wait for as long as the request says, or for other members. Any other must be answered. */
const MAY_WAIT = ["Produce", "Fetch", "JoinGroup", "SyncGroup", "DeleteRecords"];
const PATIENCE_MS = 15;
const REPLY_TIMEOUT_MS = 20_000;
const SECRETS = { "delegation.token.secret.key": "fuzz" };

class Caller implements Subject {
  readonly values = new Values();
  readonly #cluster: PontoonCluster;
  readonly #node: PontoonNode;
  #served: { api: Api; version: number }[][] = [];
  #connection: Connection | undefined;

  constructor(cluster: PontoonCluster, node: PontoonNode) {
    this.#cluster = cluster;
    this.#node = node;
  }

  /** Takes the APIs that the node advertises, and lets `prepare` give it some state. */
  async begin(leftOut: string[], prepare: (client: ReturnType<ReturnType<typeof tcpDial>>) => Promise<void>) {
    const client = tcpDial("fuzz")(this.#node);
    const offered = await client.versions();
    this.#served = apis
      .filter(({ key, name }) => offered.has(key) && !leftOut.includes(name))
      .map((api) => {
        const { min, max } = commonVersions(offered.get(api.key), api.versions);
        return Array.from({ length: max - min + 1 }, (_, at) => ({ api, version: min + at }));
      });
    await prepare(client).finally(() => client.close());
    for (const { id } of this.#cluster.image().topics.values()) this.values.learn({ topicId: id });
    this.values.learn({ clusterId: this.#cluster.clusterId });
    return this;
  }

  next(random: Random): Trial {
    const { api, version } = pick(random, pick(random, this.#served));
    const writer = new Writer();
    const clientId = oneIn(random, 30) ? "x".repeat(MAX_STRING_BYTES) : "fuzz";
    writeRequestHeader(writer, api, { apiVersion: version, correlationId: 1, clientId });
    const { request } = api;
    const value = this.values.of(
      random,
      request.shape,
      version,
      request.isFlexible(version),
      pick(random, [4, 12, 50]),
    );
    const body = request.encode(value, version);
    const input = Buffer.concat([writer.finish(), oneIn(random, 5) ? mutateBytes(random, body) : body]);
    return { what: `${api.name} v${version}`, input, run: () => this.#send(api, version, input) };
  }

  /** What the requests stored must be fit for Apache's nodes to read, and for these to start on. */
  async close() {
    this.#connection?.close();
    try {
      this.#checkLogs();
      for (const value of snapshotValues(this.#cluster.image())) checkStrings(decodeRecord(value));
      await this.#node.restart();
      await waitFor("the log to be replayed", () => this.#node.failure ?? this.#cluster.image().brokers.size > 0);
      this.#checkLogs();
    } finally {
      await this.#cluster.close();
    }
  }

  async #send(api: Api, version: number, frame: Buffer) {
    if (!this.#connection?.isOpen) this.#connection = new Connection({ host: LOOPBACK, port: this.#node.port });
    const connection = this.#connection;
    const replied = connection.exchange(frame, REPLY_TIMEOUT_MS).catch((error: NetworkError) => error);
    const reply = await Promise.race(MAY_WAIT.includes(api.name) ? [replied, setTimeout(PATIENCE_MS)] : [replied]);
    this.#checkLogs();
    if (reply === undefined) return connection.close();
    if (reply instanceof NetworkError) throw /no reply within/.test(reply.message) ? new Error(reply.message) : reply;
    const reader = new Reader(reply);
    assert.equal(readResponseHeader(reader, api, version), 1);
    const response = api.response.decode(reply.subarray(reader.position), version);
    checkStrings(response);
    this.values.learn(response);
    // A quota that an earlier request has set holds back the connection's next request. Version 0 does not say so.
    const mayBeSilent = version === 0 && (api.name === "Produce" || api.name === "Fetch");
    if (response["throttleTimeMs"] || mayBeSilent) connection.close();
  }

  #checkLogs() {
    for (const { failure, lines } of [...this.#cluster.controllers, ...this.#cluster.brokers]) {
      const fault = failure ?? lines.find(({ level, err }) => level === "error" && err)?.err;
      if (fault) throw new Error("A node failed.", { cause: fault });
    }
  }
}

function checkStrings(value: unknown, name = "") {
  if (typeof value === "string")
    assert.ok(Buffer.byteLength(value) <= MAX_STRING_BYTES, `Kafka cannot read this ${name}`);
  if (typeof value !== "object" || value === null || Buffer.isBuffer(value)) return;
  for (const [key, member] of Object.entries(value)) checkStrings(member, `${name}.${key}`);
}

/** It has one broker, and no API that registers another, so it is never told of an address to call. */
export const brokerRequests: Target = {
  name: "broker",
  inputsPerSeed: 1_000,
  isRefusal: instanceOf(NetworkError),
  async open() {
    const cluster = await PontoonCluster.start({ properties: SECRETS, controllerProperties: SECRETS });
    // A broker that is unregistered rightly stops.
    return new Caller(cluster, cluster.broker(1)).begin(["UnregisterBroker"], async (client) => {
      await cluster.createTopic("t", { partitions: 2 });
      await cluster.createTopic("u", { configs: { "cleanup.policy": "compact" } });
      for (const keyType of [0, 1]) {
        const find = () => client.call(FindCoordinator, { key: "g", keyType }, { version: 3 });
        await waitFor("a coordinator", async () => (await find()).errorCode === 0);
      }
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
    const caller = new Caller(cluster, cluster.controllers[0]);
    return caller.begin([], async (client) => {
      for (const brokerId of [3, 2, 1, 77]) {
        const id = Buffer.alloc(16, brokerId + 100).toString("base64url");
        const { brokerEpoch } = await client.call(BrokerRegistration, {
          ...{ brokerId, clusterId: cluster.clusterId, incarnationId: id, logDirs: [id] },
          listeners: [{ name: "PLAINTEXT", host: LOOPBACK, port: 1 }],
          features: [{ name: "metadata.version", minSupportedVersion: 7, maxSupportedVersion: 21 }],
        });
        await client.call(BrokerHeartbeat, { brokerId, brokerEpoch, currentMetadataOffset: cluster.image().endOffset });
        if (brokerId <= 3) caller.values.learn({ brokerEpoch });
      }
      const assignments = [0, 1].map((partitionIndex) => ({ partitionIndex, brokerIds: [1, 2, 3] }));
      const topics = ["t", "u"].map((name) => ({ name, numPartitions: -1, replicationFactor: -1, assignments }));
      assert.equal((await client.call(CreateTopics, { topics })).topics[0].errorCode, 0);
    });
  },
};
