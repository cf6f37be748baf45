import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { write } from "./writes.ts";

describeWithKafka("Pontoon brokers and Apache Kafka 4", (kafka) => {
  let cluster: PontoonCluster;
  before(async () => {
    cluster = await PontoonCluster.start({
      workspace: kafka.workspace,
      brokers: 2,
      metadataLevel: 8,
      properties: { "log.retention.hours": "2", "metadata.log.max.record.bytes.between.snapshots": "1" },
    });
  });
  after(() => cluster?.close());

  it("forwards the admin client's writes, and describes their effects", async () => {
    const { admin } = cluster;
    await admin.createTopic("orders", { partitions: 1, replicationFactor: 2, configs: { "segment.ms": "5000" } });
    await assert.rejects(admin.createTopic("orders"), { name: "TopicExistsException" });
    await admin.addPartitions("orders", 3);
    await waitFor("3 partitions", async () => (await admin.describeTopic("orders")).partitions.length === 3);
    assert.equal((await admin.send("orders", "value", 0)).offset, 0);
    assert.deepEqual(await admin.electLeaders("PREFERRED", [{ topic: "orders", partition: 0 }]), {
      "orders-0": "ElectionNotNeededException",
    });

    await admin.alterConfigs({ broker: "default" }, { "min.insync.replicas": "2" });
    await assert.rejects(
      admin.alterConfigs({ broker: 1 }, { "num.partitions": "2" }),
      /cannot change while a Pontoon broker runs/,
    );
    await assert.rejects(admin.alterConfigs({ topic: "orders" }, { "segment.ms": "x" }), /Invalid value x/);
    await waitFor("the default", () => cluster.brokers.every(({ context }) => context.image().brokerConfigs.size > 0));
    const configs = await admin.describeConfigs({ topic: "orders" });
    assert.deepEqual(
      ["segment.ms", "min.insync.replicas", "retention.ms", "cleanup.policy"].map((key) => configs[key]),
      [
        { value: "5000", source: "DYNAMIC_TOPIC_CONFIG" },
        { value: "2", source: "DYNAMIC_DEFAULT_BROKER_CONFIG" },
        { value: "7200000", source: "DEFAULT_CONFIG" },
        { value: "delete", source: "DEFAULT_CONFIG" },
      ],
    );
    assert.equal((await admin.describeConfigs({ broker: 2 }))["node.id"].value, "2");
    await admin.alterConfigs({ broker: "default" }, { "min.insync.replicas": null });
    await admin.deleteTopic("orders");
    await waitFor("the deletion", async () => (await admin.listTopics()).length === 0);
  });

  it("describes the cluster with a broker as its controller, and the quorum with the brokers as observers", async () => {
    const { clusterId, controller, brokers } = await cluster.admin.describeCluster();
    assert.deepEqual([clusterId, brokers.map(({ id }) => id)], [cluster.clusterId, [1, 2]]);
    assert.ok([1, 2].includes(controller));
    const { leaderId, observers } = await cluster.admin.describeQuorum();
    assert.deepEqual([leaderId, observers.map(({ id }) => id)], [3000, [1, 2]]);
  });

  it("takes turns with a stock broker on one directory, and on one copy of the metadata log", async () => {
    const node = cluster.broker(2);
    const snapshots = () =>
      readdirSync(join(node.dataDir, "__cluster_metadata-0")).filter((name) => name.endsWith(".checkpoint"));
    await cluster.createTopic("turns", { assignment: [[2]] });
    assert.equal(await write(cluster.client(2), "turns"), 0);
    await waitFor("a snapshot by Pontoon", () => snapshots().length > 0);

    const stock = await cluster.replaceWithStock(2);
    assert.equal(cluster.image().brokers.get(2)?.kind, "stock");
    await waitFor("a write", async () => (await write(cluster.client(2), "turns")) === 1);
    const [ours, theirs] = await Promise.all(
      [1, 2].map((id) => cluster.client(id).call(Metadata, { topics: null, includeTopicAuthorizedOperations: true })),
    );
    assert.deepEqual(ours.topics, theirs.topics);
    const before = snapshots();
    await cluster.createTopic("meanwhile");
    await waitFor("a snapshot by Kafka", () => snapshots().some((name) => !before.includes(name)));
    await stock.stop();

    await node.start();
    assert.equal(await write(cluster.client(2), "turns"), 2);
    // Kafka's snapshots do not say this.
    assert.equal(node.context.image().brokers.get(1)?.kind, "pontoon");
  });
});
