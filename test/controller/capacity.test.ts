import assert from "node:assert/strict";
import { partitionRecord } from "../../src/metadata/build-records.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { errorOf } from "../support/controller.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describe("a cluster's capacity", () => {
  let cluster: PontoonCluster;
  const create = async (sizes: Record<string, number>) => {
    const topics = Object.entries(sizes).map(([name, numPartitions]) => ({
      name,
      numPartitions,
      replicationFactor: 1,
    }));
    return (await cluster.client(1).call(CreateTopics, { topics })).topics;
  };
  const grow = async (name: string, count: number) =>
    (await cluster.client(1).call(CreatePartitions, { topics: [{ name, count, assignments: null }] })).results[0];

  beforeEach(async () => {
    const controllerProperties = { "pontoon.max.partitions": "10", "pontoon.max.topics": "3" };
    cluster = await PontoonCluster.start({ controllerProperties });
  });
  afterEach(() => cluster?.close());

  it("refuses each topic of a request that would pass a limit, and names the key", async () => {
    const results = await create({ a: 6, b: 5, c: 2, d: 1, e: 1 });
    assert.deepEqual(results.map(errorOf), ["NONE", "POLICY_VIOLATION", "NONE", "NONE", "POLICY_VIOLATION"]);
    assert.match(results[1].errorMessage, /has 6 partition\(s\), and 5 more .* limit of 10.*pontoon\.max\.partitions/);
    assert.match(results[4].errorMessage, /has 3 topic\(s\).*pontoon\.max\.topics/);
    assert.deepEqual([errorOf(await grow("d", 3)), errorOf(await grow("d", 2))], ["POLICY_VIOLATION", "NONE"]);

    await cluster.client(1).call(DeleteTopics, { topics: [{ name: "a" }] });
    assert.deepEqual((await create({ b: 5 })).map(errorOf), ["NONE"]);
  });

  it("refuses auto-creation, but takes what a plug-in appends and what the log holds", async () => {
    const topicId = await cluster.createTopic("full", { partitions: 10 });
    const ask = async () => (await cluster.client(1).call(Metadata, { topics: [{ name: "auto" }] })).topics[0];
    await waitFor("the refusal to reach the client", async () => errorOf(await ask()) === "POLICY_VIOLATION");

    const controller = cluster.activeController();
    const leadership = controller.controllerNode.controller.active();
    leadership.append([partitionRecord(topicId, 10, cluster.partition("full", 0))], { adopted: true });
    await leadership.whenReleased();
    await controller.restart({ "pontoon.max.partitions": "1" });
    await waitFor("the replay", () => cluster.image().partitionCount === 11);
    assert.deepEqual([...cluster.image().topics.keys()], ["full"]);
  });
});
