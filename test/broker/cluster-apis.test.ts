import assert from "node:assert/strict";
import { tcpDial } from "../../src/network/client.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { AlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { DescribeConfigs, ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describe("a broker's answers about the cluster", () => {
  let cluster: PontoonCluster;
  before(async () => {
    cluster = await PontoonCluster.start({
      brokers: 2,
      properties: { "num.partitions": "3" },
      brokerProperties: { 2: { "auto.create.topics.enable": "false" } },
    });
  });
  after(() => cluster.close());

  const ask = async (brokerId: number, topic: object, allowAutoTopicCreation = true) =>
    (await cluster.client(brokerId).call(Metadata, { topics: [topic], allowAutoTopicCreation })).topics[0];

  it("creates a missing topic with the broker's defaults, if both sides allow it", async () => {
    assert.equal((await ask(1, { name: "auto" }, false)).errorCode, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
    assert.equal((await ask(2, { name: "auto" })).errorCode, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
    assert.equal((await ask(1, { name: "../up" })).errorCode, ErrorCode.INVALID_TOPIC_EXCEPTION);
    assert.equal(cluster.image().topics.size, 0);
    await waitFor("the topic", async () => (await ask(1, { name: "auto" })).partitions.length === 3);
  });

  it("creates the offsets topic compacted, and marks it internal", async () => {
    const name = "__consumer_offsets";
    await waitFor("the topic", async () => (await ask(1, { name })).errorCode === 0);
    const { isInternal, partitions } = await ask(1, { name });
    assert.deepEqual([isInternal, partitions[0].replicaNodes.length], [true, 2]);
    assert.equal(cluster.image().topics.get(name)?.config.get("cleanup.policy"), "compact");
  });

  it("finds a topic by id, and reads an empty list as all topics only in version 0", async () => {
    const topicId = await cluster.createTopic("by-id");
    assert.equal((await ask(1, { name: null, topicId })).name, "by-id");
    assert.equal((await ask(1, { name: null, topicId: "B".repeat(22) })).errorCode, ErrorCode.UNKNOWN_TOPIC_ID);
    const count = async (version: number) =>
      (await cluster.client(1).call(Metadata, { topics: [] }, { version })).topics.length;
    assert.deepEqual([await count(0), await count(1)], [cluster.image().topics.size, 0]);
  });

  it("shows each listener only the addresses that are advertised for it", async () => {
    await cluster.createTopic("inside", { assignment: [[1]] });
    const port = await cluster.workspace.ports.take();
    const broker = await cluster.addBroker();
    await broker.start({
      listeners: `PLAINTEXT://${broker.address},OUTSIDE://${broker.host}:${port}`,
      "advertised.listeners": "OUTSIDE://kafka.example:443",
      "listener.security.protocol.map": "OUTSIDE:PLAINTEXT",
    });
    const client = tcpDial("test")({ host: broker.host, port });
    const { brokers, controllerId, topics } = await client.call(Metadata, { topics: [{ name: "inside" }] });
    client.close();
    await broker.stop();
    assert.deepEqual([brokers, controllerId], [[{ nodeId: 3, host: "kafka.example", port: 443, rack: null }], 3]);
    assert.equal(topics[0].partitions[0].errorCode, ErrorCode.LISTENER_NOT_FOUND);
  });

  it("never gives out a producer id twice, across blocks, brokers and restarts", async () => {
    const take = (brokerId: number, count: number) => {
      const client = cluster.client(brokerId);
      return Promise.all(Array.from({ length: count }, () => client.call(InitProducerId, { transactionalId: null })));
    };
    const replies = (await Promise.all([take(1, 1100), take(2, 5)])).flat();
    await cluster.broker(2).restart();
    replies.push(...(await take(2, 5)));
    assert.equal(new Set(replies.map(({ producerId }) => producerId).filter((id) => id >= 0n)).size, 1110);
  });

  it("refuses a broker's bad setting, and still forwards the rest of the request", async () => {
    const set = (resourceName: string, name: string, value: string) => ({
      resourceType: ResourceType.BROKER,
      resourceName,
      configs: [{ name, value }],
    });
    const resources = [
      set("", "log.retention.ms", "soon"),
      set("1", "log.retention.ms", "5"),
      set("2", "x.password", "hush"),
    ];
    const { responses } = await cluster.client(1).call(AlterConfigs, { resources });
    const codes = Object.fromEntries(responses.map(({ resourceName, errorCode }) => [resourceName, errorCode]));
    assert.deepEqual(codes, { "": ErrorCode.INVALID_REQUEST, 1: ErrorCode.NONE, 2: ErrorCode.INVALID_REQUEST });
    assert.ok(!JSON.stringify(responses).includes("hush"));
    assert.equal(cluster.broker(1).context.brokerSetting("log.retention.ms"), "5");
  });

  it("answers once for what a request repeats, and for only so many things", async () => {
    const client = cluster.client(1);
    const names = Array.from({ length: 10_001 }, (_, n) => `name-${n}`);
    const own = (key: string) => ({ resourceType: ResourceType.BROKER, resourceName: "1", configurationKeys: [key] });
    const topics = names.map((resourceName) => ({ resourceType: ResourceType.TOPIC, resourceName }));
    const { results } = await client.call(DescribeConfigs, { resources: [own("node.id"), own("log.dirs"), ...topics] });
    assert.deepEqual(
      results[0].configs.map(({ name }) => name),
      ["log.dirs", "node.id"],
    );
    assert.deepEqual([results.length, results.at(-1).errorCode], [10_002, ErrorCode.INVALID_REQUEST]);

    const { coordinators } = await client.call(FindCoordinator, { coordinatorKeys: [names[0], ...names] });
    const { errorCode, errorMessage } = coordinators.at(-1);
    assert.deepEqual(
      [coordinators.length, errorCode, errorMessage],
      [10_001, ErrorCode.COORDINATOR_NOT_AVAILABLE, null],
    );
  });

  it("names at start the dynamic settings that it does not act on", async () => {
    const values = {
      "log.preallocate": "true",
      "log.retention.ms": "1000000",
      "unclean.leader.election.enable": "false",
    };
    const configs = Object.entries(values).map(([name, value]) => ({ name, value }));
    const resources = [{ resourceType: ResourceType.BROKER, resourceName: "", configs }];
    assert.equal((await cluster.client(1).call(AlterConfigs, { resources })).responses[0].errorCode, 0);
    await cluster.broker(2).restart();
    const { keys } = cluster.broker(2).lines.findLast(({ msg }) => /ignoring these dynamic/.test(msg));
    assert.deepEqual(keys, ["log.preallocate"]);
  });
});
