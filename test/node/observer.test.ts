import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { write } from "./writes.ts";

const SMALL = { "metadata.log.max.record.bytes.between.snapshots": "20000", "metadata.log.segment.bytes": "4096" };

describe("a broker's copy of the metadata log", () => {
  let cluster: PontoonCluster;
  let proxy: FaultProxy | undefined;
  afterEach(async () => {
    await cluster.close();
    await proxy?.close();
    proxy = undefined;
  });

  const copyOf = (id: number) => join(cluster.broker(id).dataDir, "__cluster_metadata-0");
  const filesOf = (id: number, suffix: string) => readdirSync(copyOf(id)).filter((name) => name.endsWith(suffix));
  const tookSnapshot = (id: number) => cluster.broker(id).lines.some(({ msg }) => /took a snapshot/.test(msg));
  const throughProxy = async () => {
    proxy = await FaultProxy.start(cluster.controllers[0]);
    return { "controller.quorum.voters": `3000@${proxy.hostPort}` };
  };
  /** Of broker 1 only, so that broker 2's comings and goings change none of them. */
  const createTopics = async (prefix: string, count: number) => {
    for (let n = 0; n < count; n++) await cluster.createTopic(`${prefix}-${n}`, { assignment: Array(200).fill([1]) });
  };

  it("is cut into snapshots and trimmed, and a restart fetches only the tail", async () => {
    cluster = await PontoonCluster.start({ brokers: 2, properties: SMALL });
    await createTopics("before", 10);
    await waitFor("the start to be trimmed", () => !filesOf(2, ".log").includes(`${"0".repeat(20)}.log`));
    assert.equal(filesOf(2, ".checkpoint").length, 2);
    await cluster.broker(2).stop();
    await cluster.createTopic("after", { assignment: [[1]] });

    await cluster.broker(2).start(await throughProxy());
    assert.ok((proxy?.bytes.replies ?? 0) < 10_000, `it fetched ${proxy?.bytes.replies} bytes of over 100,000`);
    assert.equal(cluster.broker(2).context.image().partitionCount, 2001);
  });

  it("catches up by a snapshot while it runs, and drops a topic that was deleted meanwhile", async () => {
    cluster = await PontoonCluster.start({ brokers: 2, controllerProperties: SMALL });
    await cluster.broker(2).restart(await throughProxy());
    await cluster.createTopic("gone", { assignment: [[2]] });
    assert.equal(await write(cluster.client(2), "gone"), 0);

    proxy?.cut();
    await cluster.client(1).call(DeleteTopics, { topics: [{ name: "gone" }] });
    const topics = Array.from({ length: 10 }, (_, n) => ({
      name: `new-${n}`,
      numPartitions: 200,
      replicationFactor: 1,
    }));
    for (const topic of topics) await cluster.client(1).call(CreateTopics, { topics: [topic] });
    proxy?.heal();

    await waitFor("the new topics", () => cluster.broker(2).context.image().topics.size === 10);
    assert.ok(tookSnapshot(2));
    assert.ok(!existsSync(join(cluster.broker(2).dataDir, "gone-0")));
  });

  for (const [suffix, properties] of [
    [".checkpoint", SMALL],
    [".log", {}],
  ] as const) {
    it(`is fetched again if a ${suffix} file is damaged`, async () => {
      cluster = await PontoonCluster.start({ properties });
      await createTopics("topic", 3);
      await waitFor("such a file", () => filesOf(1, suffix).length > 0);
      await cluster.broker(1).stop();
      const file = join(copyOf(1), filesOf(1, suffix).sort().at(-1) ?? "");
      writeFileSync(file, readFileSync(file).fill(7, 2000, 2020));

      await cluster.broker(1).start();
      assert.equal(cluster.broker(1).context.image().partitionCount, 600);
    });
  }

  it("refuses a quorum with another history, before it registers or sets anything aside", async () => {
    cluster = await PontoonCluster.start();
    const [broker, controller] = [cluster.broker(1), cluster.controllers[0]];
    await cluster.createTopic("orders");
    await write(cluster.client(1), "orders");
    await broker.stop();
    await controller.stop();
    rmSync(controller.dataDir, { recursive: true });
    await controller.start();

    await assert.rejects(broker.start(), {
      name: "OperatorError",
      message: /__cluster_metadata-0 holds the metadata history \S+, but the quorum's leader, controller 3000, has/,
    });
    assert.ok(existsSync(join(broker.dataDir, "orders-0")));
    assert.equal(cluster.image().brokers.size, 0);
  });

  for (const controllers of [1, "combined"] as const) {
    it(`is missed if it is gone along with the quorum's log (controllers: ${controllers})`, async () => {
      cluster = await PontoonCluster.start({ controllers });
      const [broker, controller] = [cluster.broker(1), cluster.controllers[0]];
      await cluster.createTopic("orders");
      await write(cluster.client(1), "orders");
      for (const node of [broker, controller]) await node.stop();
      rmSync(copyOf(1), { recursive: true });
      if (controller !== broker) {
        rmSync(controller.dataDir, { recursive: true });
        await controller.start();
      }

      await assert.rejects(broker.start(), { name: "OperatorError", message: /The metadata log was lost or replaced/ });
      assert.ok(existsSync(join(broker.dataDir, "orders-0")));
    });
  }

  it("stops a running broker if the quorum goes back to an earlier epoch", async () => {
    cluster = await PontoonCluster.start();
    const [broker, controller] = [cluster.broker(1), cluster.controllers[0]];
    const backup = cluster.workspace.path("backup");
    await controller.stop();
    cpSync(controller.dataDir, backup, { recursive: true });
    await controller.start();
    await controller.restart();
    await cluster.createTopic("orders");
    await controller.stop();
    rmSync(controller.dataDir, { recursive: true });
    cpSync(backup, controller.dataDir, { recursive: true });
    await controller.start();

    assert.match(String(await waitFor("it to stop", () => broker.failure)), /some of which the quorum lacks/);
    broker.failure = undefined;
    await broker.stop();
  });
});
