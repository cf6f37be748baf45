import assert from "node:assert/strict";
import { STOCK_VERSION } from "../../../migration/rehearsal/release.ts";
import { OFFSETS_TOPIC } from "../../../src/metadata/topic-names.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { describeWithKafka } from "../../support/kafka.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { assertGroupSurvivesMoves } from "./coordinator-move.ts";
import { JavaConsumers } from "./java-consumers.ts";

const assignor = (name: string) => ({
  "partition.assignment.strategy": `org.apache.kafka.clients.consumer.${name}Assignor`,
});

describeWithKafka("groups of Apache's consumers", (kafka) => {
  let cluster: PontoonCluster;
  let java: JavaConsumers;
  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 3, workspace: kafka.workspace });
    java = await JavaConsumers.start(kafka.workspace, STOCK_VERSION, cluster.bootstrap);
    await cluster.createTopic("orders", { partitions: 4, replicationFactor: 3 });
    await java.produce("orders", ["a", "b", "c", "d"]);
  });
  after(() => cluster?.close());

  it("rebalances eagerly, and resumes from the committed offsets", async () => {
    await cluster.createTopic("eager", { partitions: 4 });
    await java.produce("eager", ["a", "b", "c", "d"]);
    const first = await java.consume("eager", "eager", assignor("Range"));
    await first.hasRead(4);
    const second = await java.consume("eager", "eager", assignor("Range"));
    await second.holds(2);
    assert.deepEqual((await first.holds(2)).revoked, [0, 1, 2, 3]);
    await first.stop();
    await second.holds(4);
    await java.produce("eager", ["e", "f", "g", "h"]);
    assert.deepEqual((await second.hasRead(4)).values.sort(), ["e", "f", "g", "h"]);
    await second.stop();
    assert.equal(cluster.image().topics.get(OFFSETS_TOPIC).config.get("cleanup.policy"), "compact");
  });

  it("rebalances cooperatively, taking away only what moves", async () => {
    const first = await java.consume("cooperative", "orders", assignor("CooperativeSticky"));
    await first.hasRead(4);
    const second = await java.consume("cooperative", "orders", assignor("CooperativeSticky"));
    const { assigned } = await second.holds(2);
    assert.deepEqual((await first.holds(2)).revoked.sort(), assigned);
    await Promise.all([first.stop(), second.stop()]);
  });

  it("lets a static member restart unnoticed, and fences its double", async () => {
    const start = (id: string) => java.consume("static", "orders", { "group.instance.id": id });
    const leader = await start("leader");
    await leader.hasRead(4);
    const bystander = await start("bystander");
    await bystander.holds(2);
    const { assigned, generation } = await leader.holds(2);
    await leader.stop();
    const restarted = await start("leader");
    assert.deepEqual((await restarted.holds(2)).assigned, assigned);
    const double = await start("leader");
    assert.equal((await restarted.until("to fail", ({ failure }) => failure)).failure, "FencedInstanceIdException");
    assert.equal((await double.holds(2)).generation, generation);
    assert.deepEqual((await bystander.state()).revoked, []);
    await Promise.all([bystander.stop(), double.stop()]);
  });

  it("is listed, described, reset and deleted by kafka-consumer-groups", async () => {
    const onGroup = (...args: string[]) => java.tool("--group", "tooled", ...args);
    const consumer = await java.consume("tooled", "orders");
    await consumer.hasRead(4);
    assert.match(await java.tool("--list", "--state", "stable"), /^tooled Stable/m);
    assert.match(await onGroup("--describe"), /^tooled orders 3 1 1 0 consumer-\S+ \/127\.0\.0\.1 consumer-\d+/m);
    assert.match(await onGroup("--delete"), /GroupNotEmptyException/);
    assert.match(await onGroup("--delete-offsets", "--topic", "orders:0"), /actively subscribed/);
    await consumer.stop();
    await onGroup("--reset-offsets", "--topic", "orders:1", "--to-earliest", "--execute");
    assert.match(await onGroup("--delete-offsets", "--topic", "orders:0"), /orders 0 Successful/);
    const rows = (await onGroup("--describe")).match(/orders \d \d/g);
    assert.deepEqual(rows.sort(), ["orders 1 0", "orders 2 1", "orders 3 1"]);
    assert.match(await onGroup("--delete"), /was successful/);
    assert.doesNotMatch(await java.tool("--list"), /tooled/);
  });

  it("reads a topic that was made again from its start", async () => {
    for (const values of [["old"], ["new", "newer"]]) {
      await cluster.createTopic("again");
      await java.produce("again", values);
      const consumer = await java.consume("again", "again");
      assert.deepEqual(
        (await consumer.until("to reach the end", (state) => state.values.includes(values.at(-1)))).values,
        values,
      );
      await consumer.stop();
      await cluster.client(1).call(DeleteTopics, { topicNames: ["again"], timeoutMs: 5000 }, { version: 5 });
    }
  });
});

describeWithKafka("a coordinator that moves between Pontoon and Apache Kafka 4", (kafka) => {
  let cluster: PontoonCluster;
  afterEach(() => cluster?.close());

  it("keeps every offset, and the group does not rebalance", async () => {
    cluster = await PontoonCluster.start({ brokers: 1, workspace: kafka.workspace });
    const apache = await cluster.addStockBroker({
      "offsets.topic.num.partitions": "1",
      "offsets.topic.compression.codec": "1",
    });
    const java = await JavaConsumers.start(kafka.workspace, STOCK_VERSION, apache.address);
    await cluster.createTopic(OFFSETS_TOPIC, { assignment: [[1, 2]], configs: { "cleanup.policy": "compact" } });
    await cluster.createTopic("orders", { assignment: [[2], [2]] });
    await waitFor("a full ISR", () => cluster.partition(OFFSETS_TOPIC, 0).isr.length === 2);
    await assertGroupSurvivesMoves({ java, apache, pontoon: cluster.broker(1) });
  });
});
