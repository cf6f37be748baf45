// Thousands of peers that behave badly, against nodes that run as processes with their default limits.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import type { Service } from "../../migration/rehearsal/service.ts";
import { parseListener } from "../../src/base/address.ts";
import { readProperties } from "../../src/base/properties.ts";
import { tcpDial } from "../../src/network/client.ts";
import { MAX_COSTLY_ENTRIES, MAX_REQUEST_ENTRIES } from "../../src/network/entry-limits.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { DescribeConfigs, ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { write } from "../broker/replicas/wire.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { consoleUrlOf, scrape } from "../support/http.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { RawPeers, requestBytes, sizePrefix } from "../support/raw-peers.ts";
import { waitFor } from "../support/wait.ts";

const MIB = 1024 * 1024;
const CONNECTIONS = 5_000;
/** Unbounded, the unfinished requests would take 3 GiB, and the unread fetches 20. */
const MAX_RESIDENT_BYTES = 2_048 * MIB;
const PATIENCE_MS = 90_000;
const FILLER = Buffer.alloc(16 * MIB);

interface Victim {
  readonly node: Service;
  readonly port: number;
  readonly httpUrl: string;
  /** A request whose reply is large. */
  readonly costly: Buffer;
  /** Does what the cluster is for, and asserts that nothing was fenced, shrunk or elected. */
  staysHealthy(): Promise<void>;
}

async function figureOf({ httpUrl }: Victim, name: string) {
  const series = [...(await scrape(httpUrl))].filter(([key]) => key.startsWith(name));
  return series.reduce((sum, [, value]) => sum + value, 0);
}

function survivesFloods(victimOf: () => Victim | Promise<Victim>) {
  const peers = new RawPeers();
  let victim: Victim;
  before(async () => {
    victim = await victimOf();
  });
  afterEach(async () => {
    peers.close();
    if (victim)
      await waitFor("the memory back", async () => (await figureOf(victim, "pontoon_queued")) < MIB, PATIENCE_MS);
  });

  async function connect(count: number) {
    const sockets = [];
    while (sockets.length < count) {
      sockets.push(...(await Promise.all(Array.from({ length: 100 }, () => peers.connect(victim.port)))));
    }
    return sockets;
  }
  async function assertUnharmed() {
    await victim.staysHealthy();
    assert.ok(await peers.isAdmitted(victim.port));
    const status = readFileSync(`/proc/${victim.node.process.pid}/status`, "utf8");
    const peakBytes = Number(/VmHWM:\s+(\d+)/.exec(status)[1]) * 1024;
    assert.ok(peakBytes < MAX_RESIDENT_BYTES, `it took ${peakBytes / MIB} MiB`);
  }

  it("serves 5,000 connections, and then bears that each trickles the largest request", async () => {
    const sockets = await connect(CONNECTIONS);
    assert.deepEqual(new Set(await Promise.all(sockets.map(peers.isServed))), new Set([true]));
    for (const bytes of [sizePrefix(100 * MIB), Buffer.of(0), Buffer.of(0)]) {
      for (const socket of sockets) socket.write(bytes);
      await assertUnharmed();
    }
    assert.equal(sockets.filter(({ destroyed }) => destroyed).length, 0);
  });

  it("closes peers that send gigabytes and finish no request", async () => {
    const sockets = await connect(200);
    const sent = sockets.map((socket) => {
      socket.write(sizePrefix(100 * MIB));
      return new Promise((resolve) => socket.write(FILLER, resolve));
    });
    await Promise.all([...sent, victim.staysHealthy()]);
    await assertUnharmed();
    assert.ok((await figureOf(victim, "pontoon_limited_connections_total")) > 0);
  });

  it("goes on while it refuses each item of the longest requests, and those that are longer", async () => {
    const namesOf = (length: number) => Array.from({ length }, (_, at) => `none-${at}`);
    const client = tcpDial("test")({ host: LOOPBACK, port: victim.port });
    const deletion = (count: number) => client.call(DeleteTopics, { topicNames: namesOf(count) }, { version: 5 });
    try {
      const { responses } = await deletion(MAX_COSTLY_ENTRIES);
      assert.equal(responses.length, MAX_COSTLY_ENTRIES);
      assert.equal(responses.at(-1).errorCode, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
      await assert.rejects(deletion(MAX_REQUEST_ENTRIES), { name: "NetworkError" });
      const resources = namesOf(MAX_REQUEST_ENTRIES + 1).map(() => ({ resourceType: ResourceType.TOPIC }));
      await assert.rejects(client.call(DescribeConfigs, { resources }), { name: "NetworkError" });
    } finally {
      client.close();
    }
    await assertUnharmed();
  });

  it("goes on while peers ask without end and never read", async () => {
    const requests = Buffer.concat(Array(3_000).fill(victim.costly));
    for (const socket of await connect(1_000)) socket.write(requests);
    const isFlooded = async () => (await figureOf(victim, "pontoon_queued")) > 32 * MIB;
    await waitFor("the flood", isFlooded, PATIENCE_MS);
    for (let round = 0; round < 5; round++) await assertUnharmed();
  });
}

describe("floods", function () {
  this.timeout(2 * PATIENCE_MS);
  let cluster: PontoonCluster;
  let brokerHttp: string;
  let settled: object;

  async function epochs() {
    const client = cluster.client(2);
    const [orders] = (await client.call(Metadata, { topics: [{ name: "orders" }] })).topics;
    const asked = { topics: [{ topicName: "__cluster_metadata", partitions: [{ partitionIndex: 0 }] }] };
    const { leaderId, leaderEpoch } = (await client.call(DescribeQuorum, asked)).topics[0].partitions[0];
    return { leaderId, leaderEpoch, partitions: orders.partitions };
  }
  /** With both brokers in the ISR, the write shows that replication moves. */
  async function staysHealthy() {
    await write(cluster.client(1), "orders", ["x".repeat(500_000)]);
    assert.deepEqual(await epochs(), settled);
  }

  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 2, controllers: 3, processes: [1, 3000, 3001, 3002] });
    brokerHttp = `${LOOPBACK}:${await cluster.workspace.ports.take()}`;
    await cluster.broker(1).restart({ "pontoon.http.listener": brokerHttp });
    await cluster.createTopic("orders", { assignment: [[1, 2]], configs: { "min.insync.replicas": "2" } });
    for (let count = 0; count < 40; count++) await write(cluster.client(1), "orders", ["x".repeat(500_000)]);
    settled = await epochs();
  });
  after(() => cluster?.close());

  describe("a broker", () =>
    survivesFloods(() => {
      const everything = { minBytes: 1, topics: [{ topic: "orders", partitions: [{ partitionMaxBytes: 50 * MIB }] }] };
      const node = cluster.broker(1);
      const costly = requestBytes(Fetch, everything, 12);
      return { node, port: node.port, httpUrl: `http://${brokerHttp}`, costly, staysHealthy };
    }));

  describe("the active controller", () =>
    survivesFloods(() => {
      const node = cluster.controllers.find(({ id }) => id === settled["leaderId"]);
      const costly = requestBytes(ApiVersions, {}, 0);
      return { node, port: node.port, httpUrl: `http://${LOOPBACK}:${node.port + 2}`, costly, staysHealthy };
    }));
});

describeWithKafka("floods of the gateway", (kafka) => {
  let probe: BridgeProbe;
  after(() => probe?.close());

  survivesFloods(async () => {
    // Kafka's default. A controller claims again after a third of it without a word from ZooKeeper.
    const cluster = await kafka.cluster({ brokers: 1, properties: { "zookeeper.session.timeout.ms": "18000" } });
    const controllers = await kafka.controllers(cluster, { count: 1 });
    probe = await BridgeProbe.open(cluster, controllers);
    await probe.start();
    const [node] = controllers.nodes;
    const { port } = parseListener(readProperties(node.file).get("pontoon.gateway.listeners").split(",")[0]);
    const claim = await probe.json("/controller_epoch");
    let topicCount = 0;
    const staysHealthy = async () => {
      const client = tcpDial("test")({ host: LOOPBACK, port });
      const topics = [{ name: `topic-${topicCount++}`, numPartitions: 1, replicationFactor: 1 }];
      const reply = await client.call(CreateTopics, { topics, timeoutMs: PATIENCE_MS }).finally(() => client.close());
      assert.equal(reply.topics[0].errorCode, 0);
      assert.equal(await probe.json("/controller_epoch"), claim);
    };
    return {
      node,
      port,
      httpUrl: consoleUrlOf(node),
      costly: requestBytes(Metadata, { topics: null }, 9),
      staysHealthy,
    };
  });
});
