import assert from "node:assert/strict";
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { loggedStateOf, moveRecord, type Stage } from "../../migration/mirror/state.ts";
import { epochAfter } from "../../src/node/recovery/restore.ts";
import { contentsOf, openSurvivor } from "../../src/node/recovery/survey.ts";
import { ElectionType, ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { logFolderIn } from "../../src/raft/metadata-log.ts";
import { runCli } from "../support/cli.ts";
import { PontoonCluster, type PontoonNode } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { write } from "./writes.ts";

const OFTEN_SNAPSHOTS = {
  "metadata.log.max.record.bytes.between.snapshots": "300",
  "metadata.log.segment.bytes": "1024",
};

/** The line that docs/recovery.md tells the operator to wait for. */
const COUNTS_AGAIN = "this voter has caught up, and counts in the quorum";

describe("the epoch of a restored log", () => {
  it("differs between a deposed leader's log and its successor's shorter one", () => {
    for (let extra = 0n; extra < 1000n; extra++) {
      assert.notEqual(epochAfter({ epoch: 5, endOffset: 100n + extra }), epochAfter({ epoch: 6, endOffset: 100n }));
    }
  });
});

describe("recovering the metadata", () => {
  let cluster: PontoonCluster;
  afterEach(() => cluster.close());

  const topicNames = () => [...cluster.image().topics.keys()].sort();
  const endOffsetOf = (node: PontoonNode) => node.controllerNode?.controller.ledger.committed.endOffset;

  async function loseDisk(...nodes: PontoonNode[]) {
    for (const node of nodes) await node.stop();
    for (const { dataDir } of nodes) rmSync(dataDir, { recursive: true });
  }

  async function backUp(node: PontoonNode, name = `backup-${node.id}`) {
    const out = cluster.workspace.path(name);
    const { code, stderr } = await runCli(["quorum", "backup", "--config", node.configFile, "--out", out]);
    assert.equal(code, 0, stderr);
    return out;
  }

  function tryRestore(node: PontoonNode, ...from: string[]) {
    return runCli(["quorum", "restore", "--config", node.configFile, "--yes", "--json", "--from", ...from]);
  }

  async function restore(node: PontoonNode, ...from: string[]) {
    const { code, stdout, stderr } = await tryRestore(node, ...from);
    assert.equal(code, 0, stderr);
    return { ...JSON.parse(stdout), stderr };
  }

  function allInStep() {
    return waitFor("every controller to hold the leader's log", () =>
      cluster.controllers.every((node) => endOffsetOf(node) === cluster.image().endOffset),
    );
  }

  function damage(path: string) {
    const bytes = readFileSync(path);
    bytes[bytes.length - 10] ^= 0xff;
    writeFileSync(path, bytes);
  }

  function filesOf({ dataDir }: PontoonNode, suffix: string) {
    const names = readdirSync(logFolderIn(dataDir)).filter((name) => name.endsWith(suffix));
    return names.sort().map((name) => join(logFolderIn(dataDir), name));
  }

  it("replaces each controller's disk in turn, and refuses a restore while the quorum lives", async () => {
    cluster = await PontoonCluster.start({ controllers: 3, controllerProperties: OFTEN_SNAPSHOTS });
    for (const node of cluster.controllers) {
      await loseDisk(node);
      await cluster.createTopic(`without-${node.id}`);
      if (node === cluster.controllers[0]) {
        const { code, stderr } = await tryRestore(node, cluster.broker(1).dataDir);
        assert.deepEqual([code, existsSync(node.dataDir)], [3, false]);
        assert.match(stderr, /The quorum is alive/);
      }
      const linesBefore = node.lines.length;
      await node.start();
      await waitFor("it to count again", () => node.lines.slice(linesBefore).some(({ msg }) => msg === COUNTS_AGAIN));
    }
    await allInStep();
    assert.deepEqual(topicNames(), ["without-3000", "without-3001", "without-3002"]);
  });

  it("rebuilds a lost majority from a broker that knows more than the survivor, and no broker restarts", async () => {
    cluster = await PontoonCluster.start({ controllers: 3, brokers: 2 });
    const [survivor, ...lost] = cluster.controllers;
    await cluster.createTopic("early", { replicationFactor: 2 });
    await survivor.stop();
    await cluster.createTopic("late", { assignment: [[1, 2]] });
    assert.equal(await write(cluster.client(1), "late"), 0);
    const newProducerId = async (brokerId: number) => {
      const request = { transactionalId: null, transactionTimeoutMs: 60_000 };
      const { errorCode, producerId } = await cluster.client(brokerId).call(InitProducerId, request);
      return errorCode === 0 && { producerId };
    };
    await waitFor("a producer id", () => newProducerId(1));
    const { endOffset } = cluster.image();
    await waitFor("the brokers", () => cluster.brokers.every((node) => node.context.image().endOffset >= endOffset));
    await loseDisk(...lost);

    await survivor.start();
    const sources = await Promise.all([survivor, ...cluster.brokers].map((node) => backUp(node)));
    // As under a supervisor.
    await lost[0].start();
    await lost[0].stop();
    const { code, stderr } = await tryRestore(lost[0], ...sources);
    assert.equal(code, 3);
    assert.match(stderr, /__cluster_metadata-0 exists/);
    renameSync(logFolderIn(lost[0].dataDir), cluster.workspace.path("aside"));
    const reports = await Promise.all(lost.map((node) => restore(node, ...sources)));
    for (const { from, topics, stderr } of reports) {
      assert.deepEqual([from === sources[0], topics], [false, 2]);
      assert.match(stderr, /Any later change is lost/);
    }
    for (const node of lost) await node.start();

    await cluster.createTopic("after", { replicationFactor: 2 });
    await allInStep();
    assert.deepEqual(topicNames(), ["after", "early", "late"]);
    assert.equal(await write(cluster.client(1), "late"), 1);
    assert.ok(cluster.partition("late", 0).leaderEpoch >= 100_000);
    assert.ok((await waitFor("a producer id", () => newProducerId(2))).producerId >= 2n ** 32n);
  });

  it("refuses a restore until the log shows the migration as finalized, and writes nothing", async () => {
    cluster = await PontoonCluster.start({ brokers: 0 });
    const [controller] = cluster.controllers;
    await waitFor("a first record", () => cluster.image().features.size > 0);
    const backUpAfter = async (...stages: Stage[]) => {
      const leadership = controller.controllerNode.controller.active();
      for (const stage of stages) leadership.append([moveRecord(leadership.ledger.working, stage)]);
      await waitFor("the commit", () => loggedStateOf(cluster.image())?.stage === stages.at(-1));
      return backUp(controller, `backup-${stages.at(-1)}`);
    };
    const unmarked = await backUp(controller);
    const bridged = await backUpAfter("importing", "handshake", "bridged");
    const finalized = await backUpAfter("finalizing", "finalized");
    await loseDisk(controller);
    const assertRefused = async (source: string) => {
      const { code, stderr } = await tryRestore(controller, source);
      assert.deepEqual([code, existsSync(controller.dataDir)], [3, false]);
      assert.match(stderr, /does not show the migration as finalized.*pontoon migrate release/s);
    };

    await assertRefused(bridged);
    // A log that says nothing of a migration is judged by the controller's file.
    appendFileSync(
      controller.configFile,
      `zookeeper.connect=${controller.host}:${await cluster.workspace.ports.take()}\n`,
    );
    await assertRefused(unmarked);
    await restore(controller, finalized);
  });

  it("never lets an old backup erase what a surviving controller holds", async () => {
    cluster = await PontoonCluster.start({ controllers: 3 });
    const [survivor, ...lost] = cluster.controllers;
    await allInStep();
    const old = await backUp(survivor);
    await cluster.createTopic("later");
    await allInStep();
    await cluster.broker(1).stop();
    await survivor.stop();
    await loseDisk(...lost);

    await survivor.start();
    const { code, stderr } = await tryRestore(lost[0], old);
    assert.deepEqual([code, existsSync(lost[0].dataDir)], [3, false]);
    assert.match(stderr, /controller 3000, .* which no source does/);

    // While it is down the restore cannot know, and a voter that starts does not know what was committed.
    await survivor.stop();
    await restore(lost[0], old);
    for (const node of [lost[0], survivor]) await node.start();
    assert.match(String(await waitFor("it to stop", () => survivor.failure)), /has a restored log, which lacks/);
    survivor.failure = undefined;
    await survivor.stop();
    const kept = openSurvivor(survivor.dataDir);
    assert.ok(contentsOf(kept).image.topics.has("later"));
    kept.history.close();
  });

  it("stops a broker that knows more than an old backup, with its data untouched", async () => {
    cluster = await PontoonCluster.start();
    const [[controller], broker] = [cluster.controllers, cluster.broker(1)];
    const backup = await backUp(controller);
    await cluster.createTopic("later");
    assert.equal(await write(cluster.client(1), "later"), 0);
    await broker.stop();
    await loseDisk(controller);
    await restore(controller, backup);
    await controller.start();
    await assert.rejects(broker.start(), /some of which the quorum lacks/);

    await loseDisk(controller);
    await restore(controller, backup, broker.dataDir);
    await controller.start();
    await broker.start();
    await waitFor("the next offset", async () => (await write(cluster.client(1), "later")) === 1);
  });

  it("brings back topics and configs from a backup when every disk is lost", async () => {
    cluster = await PontoonCluster.start({ controllerProperties: OFTEN_SNAPSHOTS });
    const [[controller], broker] = [cluster.controllers, cluster.broker(1)];
    const id = await cluster.createTopic("orders", { configs: { "retention.ms": "1234567" } });
    await broker.stop();
    const backup = await backUp(controller);
    assert.equal(statSync(backup).mode & 0o777, 0o700);
    await loseDisk(broker, controller);
    await restore(controller, backup);
    await controller.start();
    await broker.start();

    const topic = cluster.image().topics.get("orders");
    assert.deepEqual([topic.id, topic.config.get("retention.ms")], [id, "1234567"]);
    await cluster.client(1).call(ElectLeaders, { electionType: ElectionType.UNCLEAN, topicPartitions: null });
    await waitFor("a write", async () => (await write(cluster.client(1), "orders")) === 0);
  });

  it("stops on a corrupt snapshot, and loses nothing when restored from the one before", async () => {
    cluster = await PontoonCluster.start({ controllerProperties: OFTEN_SNAPSHOTS });
    const [controller] = cluster.controllers;
    for (let index = 0; filesOf(controller, ".checkpoint").length < 2 || index < 12; index++) {
      await cluster.createTopic(`topic-${index}`);
    }
    const names = topicNames();
    await cluster.broker(1).stop();
    await controller.stop();
    const snapshot = filesOf(controller, ".checkpoint").at(-1);
    damage(snapshot);
    await controller.start().catch((error) => Object.assign(controller, { failure: error }));
    assert.ok(String(await waitFor("it to stop", () => controller.failure)).includes(`${snapshot} is damaged`));
    controller.failure = undefined;
    await controller.stop();

    assert.equal((await tryRestore(controller, controller.dataDir)).code, 3);
    const aside = `${controller.dataDir}.damaged`;
    renameSync(controller.dataDir, aside);
    assert.match((await restore(controller, aside)).damage.join(), /^the snapshot .* was passed over/);
    await controller.start();
    await cluster.broker(1).start();
    assert.deepEqual(topicNames(), names);
  });

  it("says where a damaged log ends, and refuses sources that are no log or another cluster's", async () => {
    cluster = await PontoonCluster.start();
    const other = await PontoonCluster.start({ brokers: 0 });
    const [controller] = cluster.controllers;
    try {
      await cluster.broker(1).stop();
      await controller.stop();
      damage(filesOf(controller, ".log").at(-1));
      const aside = `${controller.dataDir}.damaged`;
      renameSync(controller.dataDir, aside);
      const [mixed, foreign, empty] = await Promise.all([
        tryRestore(controller, aside, other.controllers[0].dataDir),
        tryRestore(controller, other.controllers[0].dataDir),
        tryRestore(controller, cluster.workspace.path()),
      ]);
      assert.deepEqual([mixed.code, foreign.code, empty.code, existsSync(controller.dataDir)], [3, 3, 1, false]);
      for (const { stderr } of [mixed, foreign]) assert.ok(stderr.includes(other.clusterId), stderr);
      assert.match(empty.stderr, /holds no metadata log/);
      assert.match((await restore(controller, aside)).stderr, /the log cannot be read past offset \d+: .*checksum/);
    } finally {
      await other.close();
    }
  });
});
