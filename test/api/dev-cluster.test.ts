import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import kafkajs from "kafkajs";
import { type DevCluster, type DevClusterOptions, startDevCluster } from "../../api/index.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";

describe("the exported dev cluster", () => {
  const started: DevCluster[] = [];
  afterEach(() => Promise.all(started.splice(0).map((cluster) => cluster.close())));

  async function start(options?: DevClusterOptions) {
    const cluster = await startDevCluster(options);
    started.push(cluster);
    return cluster;
  }

  /** Returns the record's offset. */
  async function write({ bootstrap }: DevCluster) {
    const kafka = new kafkajs.Kafka({ brokers: bootstrap.split(","), logLevel: kafkajs.logLevel.NOTHING });
    const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
    await producer.connect();
    const sending = producer.send({ topic: "greetings", messages: [{ value: "hello" }] });
    const [{ baseOffset }] = await sending.finally(() => producer.disconnect());
    return baseOffset;
  }

  it("runs beside another, and leaves nothing behind", async () => {
    const clusters = [await start(), await start()];
    assert.deepEqual(await Promise.all(clusters.map(write)), ["0", "0"]);
    await clusters[0].close();
    assert.equal(existsSync(clusters[0].directory), false);
  });

  it("keeps its brokers and their data in a given folder", () =>
    Workspace.use({}, async (workspace) => {
      const directory = workspace.path("cluster");
      const first = await start({ brokers: 2, directory });
      await write(first);
      await first.close();
      const second = await start({ directory });
      assert.deepEqual([second.bootstrap.split(",").length, await write(second)], [2, "1"]);
      await second.close();
    }));

  it("refuses numbers that make no sense", async () => {
    for (const options of [{ brokers: 0 }, { brokers: 21 }, { brokers: 1.5 }, { port: -1 }, { port: "9092" }]) {
      await assert.rejects(start(options), { name: "OperatorError", kind: "usage" });
    }
  });
});
