import assert from "node:assert/strict";
import { Admin } from "../../migration/rehearsal/admin.ts";
import { KafkaBroker } from "../../migration/rehearsal/broker.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import { readProperties } from "../../src/base/properties.ts";
import { Directory } from "../../src/metadata/directories.ts";
import { metadataLevelOf } from "../../src/metadata/image.ts";
import { tcpDial } from "../../src/network/client.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { AlterPartition } from "../../src/protocol/messages/alter-partition.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { UpdateFeatures } from "../../src/protocol/messages/update-features.ts";
import { METADATA_TOPIC } from "../../src/raft/metadata-log.ts";
import { ApacheQuorum, CLUSTER_ID } from "../support/apache-quorum.ts";
import { type RunTool, startApacheTools } from "../support/apache-tools.ts";
import { runCli } from "../support/cli.ts";
import { describeWithKafka } from "../support/kafka.ts";
import type { PontoonNode } from "../support/pontoon-node.ts";
import { waitFor } from "../support/wait.ts";

const CLIENT_METRICS = 16;

// One cluster goes through all of these in order.
describeWithKafka("Pontoon brokers under Apache's controller", (kafka) => {
  let quorum: ApacheQuorum;
  let admin: Admin;
  let tool: RunTool;
  let brokers: PontoonNode[];
  let late: PontoonNode;

  const image = () => brokers[0].context.image();
  const partition = (index = 0, topic = "events") => image().topics.get(topic).partitions.get(index);
  const features = (...args: string[]) => tool("features", ["--bootstrap-server", brokers[0].address, ...args]);

  before(async () => {
    const { workspace } = kafka;
    const properties = {
      "metadata.log.max.record.bytes.between.snapshots": "1000",
      "broker.session.timeout.ms": "4000",
    };
    [quorum, tool] = await Promise.all([
      ApacheQuorum.start(workspace, { release: "4.2.1", format: ["--release-version", "3.4"], properties }),
      startApacheTools(workspace),
    ]);
    const own = { "cluster.id": CLUSTER_ID, "broker.heartbeat.interval.ms": "300" };
    brokers = await Promise.all([1, 2, 3].map((id) => quorum.pontoonBroker(id, own)));
    const logDirs = ["a", "b"].map((name) => workspace.path(`late-${name}`)).join();
    late = await quorum.pontoonBroker(4, { "log.dirs": logDirs, "broker.heartbeat.interval.ms": "300" });
    await Promise.all(brokers.map((broker) => broker.start()));
    admin = new Admin(workspace, "4.2.1", brokers[0].address);
  });
  after(() => quorum?.close());

  it("forwards admin writes, creates topics on first use, and hands out producer ids", async () => {
    const assignment = [
      [1, 2, 3],
      [2, 3, 1],
    ];
    await admin.createTopic("events", { assignment, configs: { "min.insync.replicas": "2" } });
    await assert.rejects(admin.createTopic("events"), { name: "TopicExistsException" });
    await admin.createTopic("lone", { assignment: [[2]] });
    await admin.send("lone", "first");
    for (const index of [0, 1]) assert.equal((await admin.send("events", "first", index)).offset, 0);
    await admin.send("made-by-use", "first");
    assert.equal((await admin.describeQuorum()).leaderId, 3000);
    assert.deepEqual([metadataLevelOf(image()), image().brokers.get(2).kind], [8, "pontoon"]);
  });

  it("needs cluster.id on a new directory while the controller does not tell it", async () => {
    await assert.rejects(late.start(), { message: /does not tell its cluster id/, fix: /Set cluster.id/ });
    await assert.rejects(late.start({ "cluster.id": `${"x".repeat(21)}A` }), /has cluster id x+A, but the controller/);
  });

  it("keeps every feature at a level that it has, and registers its directories when the level names them", async () => {
    for (const level of ["metadata.version=22", "group.version=1", "transaction.version=2"]) {
      const { exitCode, stdout } = await features("upgrade", "--feature", level);
      assert.notEqual(exitCode, 0, level);
      assert.match(stdout, /Broker \d+ /);
    }
    const { epoch } = image().brokers.get(1);
    assert.equal((await features("upgrade", "--feature", "metadata.version=21")).exitCode, 0);
    await waitFor("the directories", () => [...image().brokers.values()].every(({ logDirs }) => logDirs.length === 1));
    assert.deepEqual([image().brokers.get(1).epoch, image().brokers.get(1).fenced], [epoch, false]);
  });

  it("hands its leaderships over, and follows ISRs that change within a leader epoch", async () => {
    const { leaderEpoch } = partition();
    await brokers[1].stop();
    await waitFor("broker 2 to be gone", () => partition(1).leader === 3 && partition().isr.length === 2);
    assert.ok(!brokers[1].lines.some(({ msg }) => /without the controller's leave/.test(msg)));
    assert.equal((await admin.send("events", "second", 0)).offset, 1);
    await brokers[1].start({}, { asProcess: true });
    await admin.waitForFullIsrs();
    await brokers[1].kill();
    await brokers[1].start();
    await admin.waitForFullIsrs();
    assert.equal(partition().leaderEpoch, leaderEpoch);
  });

  it("is told that an unchanged ISR ends no partition epoch, which its leaders allow for", async () => {
    const { isr, leaderEpoch, partitionEpoch } = partition();
    const newIsrWithEpochs = isr.map((brokerId) => ({ brokerId, brokerEpoch: -1n }));
    const { context } = brokers[0];
    const topics = [
      { topicId: image().topics.get("events").id, partitions: [{ leaderEpoch, partitionEpoch, newIsrWithEpochs }] },
    ];
    const reply = await context.callController(AlterPartition, {
      brokerId: 1,
      brokerEpoch: context.brokerEpoch(),
      topics,
    });
    const [answer] = reply.topics[0].partitions;
    assert.deepEqual([answer.errorCode, answer.partitionEpoch], [0, partitionEpoch]);
  });

  it("joins by the controller's snapshot, takes a replica, and says which directory holds it", async () => {
    const configs = [{ name: "interval.ms", configOperation: 0, value: "5000" }];
    const resources = [{ resourceType: CLIENT_METRICS, resourceName: "all", configs }];
    await brokers[0].context.callController(IncrementalAlterConfigs, { resources });
    await quorum.controllers[0].stop();
    await quorum.controllers[0].start();
    await late.start();
    assert.ok(late.lines.some(({ msg }) => msg === "took a snapshot from the leader"));
    assert.deepEqual([late.context.image().otherConfigs.size, late.context.image().controllers.size], [1, 1]);
    await admin.reassign("events", 0, [1, 2, 4]);
    await waitFor("the move to end", () => partition().replicas.join() === "1,2,4");
    await late.restart();
    await waitFor("its directory", () => partition().directories[2] !== Directory.UNASSIGNED);
    assert.ok(image().brokers.get(4).logDirs.includes(partition().directories[2]));
  });

  it("is replaced by a stock broker with one restart and no Pontoon controller, and replaces that in turn", async () => {
    const node = brokers[1];
    const swap = async (config: string, to: string) => {
      const out = kafka.workspace.path(`${to}.properties`);
      const { code, stderr } = await runCli([
        "migrate",
        "broker",
        "--config",
        config,
        "--to",
        to,
        "--out",
        out,
        "--yes",
      ]);
      assert.equal(code, 0, stderr);
      return out;
    };
    const { logDirs } = image().brokers.get(2);
    await node.stop();
    const release = await resolveRelease("4.2.1");
    const stock = new KafkaBroker(kafka.workspace, { id: 2, release, ports: { PLAINTEXT: node.port }, properties: {} });
    await stock.start({ configFile: await swap(node.configFile, "kafka") });
    await admin.waitForFullIsrs();
    assert.deepEqual([image().brokers.get(2).kind, image().brokers.get(2).logDirs], ["stock", logDirs]);
    assert.equal((await admin.send("lone", "on stock")).offset, 1);
    await stock.stop();
    await node.start(Object.fromEntries(readProperties(await swap(stock.configFile, "pontoon"))));
    assert.equal((await admin.send("lone", "back")).offset, 2);
  });
});

describeWithKafka("Pontoon nodes in a cluster that was born on Kafka 3.9", (kafka) => {
  let quorum: ApacheQuorum;
  let broker: PontoonNode;

  before(async () => {
    // A leader outlasts its majority by half as much again.
    const properties = { "controller.quorum.fetch.timeout.ms": "5000" };
    // Its log begins with a metadata transaction.
    quorum = await ApacheQuorum.start(kafka.workspace, {
      release: "3.9.1",
      format: [],
      running: 2,
      voters: 3,
      properties,
    });
    broker = await quorum.pontoonBroker(1);
    await broker.start();
  });
  after(() => quorum?.close());

  it("offers clients only the forwarded versions that the controller has too", async () => {
    const client = tcpDial("test")(broker);
    const offered = await client.versions().finally(() => client.close());
    assert.deepEqual([offered.get(UpdateFeatures.key), UpdateFeatures.versions.max], [{ min: 0, max: 1 }, 2]);
  });

  it("keeps nothing that the leader has sent but not committed", async () => {
    const { context } = broker;
    const describe = async () => {
      const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
      return (await context.callController(DescribeQuorum, { topics })).topics[0].partitions[0];
    };
    const { leaderId } = await describe();
    const follower = quorum.controllers.find(({ id }) => id !== leaderId);
    follower.process.signal("SIGSTOP");
    try {
      // The leader's own NoOp records are enough.
      const { highWatermark, currentVoters } = await waitFor("a record that cannot commit", async () => {
        const state = await describe();
        return state.currentVoters.some(({ logEndOffset }) => logEndOffset > state.highWatermark + 1n) && state;
      });
      const sinceMs = currentVoters.find(({ replicaId }) => replicaId === leaderId).lastFetchTimestamp;
      const observer = await waitFor("the broker to fetch it twice", async () =>
        (await describe()).observers.find(({ lastFetchTimestamp }) => lastFetchTimestamp > sinceMs + 500n),
      );
      assert.deepEqual([observer.logEndOffset, context.image().endOffset], [highWatermark, highWatermark]);
    } finally {
      follower.process.signal("SIGCONT");
    }
  });

  it("takes a controller on an empty directory, which then counts towards the majority", async () => {
    const admin = new Admin(kafka.workspace, "4.2.1", broker.address);
    await admin.createTopic("before");
    const node = await quorum.pontoonController(2);
    await node.start();
    assert.equal(node.controllerNode.clusterId, CLUSTER_ID);
    const { ledger } = node.controllerNode.controller;
    await waitFor("it to register", () => ledger.committed.controllers.has(node.id));
    await admin.createTopic("joined");
    await waitFor("it to follow", () => ledger.committed.topics.has("joined"));
    const { leaderId } = await admin.describeQuorum();
    await quorum.controllers.find(({ id }) => id === leaderId).kill();
    await admin.createTopic("after");
    await waitFor("every topic", () => [...ledger.committed.topics.keys()].sort().join() === "after,before,joined");
  });
});
