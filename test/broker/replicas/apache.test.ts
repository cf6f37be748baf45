import assert from "node:assert/strict";
import { JavaProgram } from "../../../migration/rehearsal/java-program.ts";
import { STOCK_VERSION } from "../../../migration/rehearsal/release.ts";
import { packagePath } from "../../../src/base/package.ts";
import { CODECS } from "../../../src/protocol/compression.ts";
import { codecOf } from "../../../src/protocol/records.ts";
import { describeWithKafka } from "../../support/kafka.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";
import { electPreferredLeaders, listOffset, logBytes, valuesIn, waitForIsr, write } from "./wire.ts";

const numbers = (count: number) => Array.from({ length: count }, (_, number) => String(number));

describeWithKafka("Pontoon brokers beside Apache's clients and a stock broker", (kafka) => {
  let cluster: PontoonCluster;
  let stock: Awaited<ReturnType<PontoonCluster["addStockBroker"]>>;
  let java: JavaProgram;

  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 2, processes: [1], workspace: kafka.workspace });
    const source = packagePath("test/broker/replicas/JavaClients.java");
    [java, stock] = await Promise.all([
      JavaProgram.start(kafka.workspace, STOCK_VERSION, source, [cluster.bootstrap]),
      cluster.addStockBroker(),
    ]);
  });
  after(() => cluster?.close());

  function assertSameLogs(topic: string, brokers = [...cluster.brokers, stock]) {
    const [first, ...others] = brokers.map(({ dataDir }) => logBytes(dataDir, topic));
    for (const other of others) assert.ok(other.equals(first), "the logs differ");
    return first;
  }

  for (const codec of CODECS) {
    it(`carry the Java client's records with the codec ${codec}, and the stock broker copies them`, async () => {
      await cluster.createTopic(codec, { assignment: [[1, 2, 3]] });
      await java.call("produce", { topic: codec, codec, count: 1_000 });
      assert.deepEqual(await java.call("consume", { topic: codec }), numbers(1_000));
      assert.equal(codecOf(assertSameLogs(codec)), codec);
    });
  }

  it("lead in turn through a kill, with each record once and the same bytes everywhere", async () => {
    const topic = "turns";
    await cluster.createTopic(topic, { assignment: [[1, 3, 2]], configs: { "min.insync.replicas": "2" } });
    const producing = java.call<number>("produce", { topic, codec: "lz4" });
    const waitForWritesTo = async (id: number) => {
      const client = cluster.client(id);
      const end = async () => (await listOffset(client, topic, -1n)).offset;
      const first = await waitFor(`broker ${id} to lead`, async () => (await end()) > 0n && end(), 30_000);
      await waitFor(`writes to broker ${id}`, async () => (await end()) > first + 20n, 30_000);
    };
    await waitForWritesTo(1);
    await cluster.broker(1).kill();
    await cluster.broker(1).start();
    await waitForWritesTo(3);
    await waitForIsr(cluster, topic, [1, 2, 3]);
    await electPreferredLeaders(cluster.client(2));
    await waitForWritesTo(1);
    await java.call("stop");
    const count = await producing;
    assert.deepEqual(await java.call("consume", { topic }), numbers(count));
    assertSameLogs(topic);
  });

  it("cut what a stock leader lacks, and make a stock follower do the same", async () => {
    const pontoon = cluster.broker(2);
    const configs = { "unclean.leader.election.enable": "true" };
    await cluster.createTopic("cut", { assignment: [[2, 3]], configs });
    const assertBothHold = async (values: string[]) => {
      await waitForIsr(cluster, "cut", [2, 3]);
      assert.deepEqual(valuesIn(assertSameLogs("cut", [pontoon, stock])), values);
    };
    await write(cluster.client(2), "cut", ["shared"]);

    await stock.stop();
    await write(cluster.client(2), "cut", ["lost by Pontoon"]);
    await pontoon.stop();
    await stock.start();
    await write(cluster.client(3), "cut", ["stock"]);
    await pontoon.start();
    await assertBothHold(["shared", "stock"]);

    await pontoon.stop();
    await write(cluster.client(3), "cut", ["lost by stock"]);
    await stock.stop();
    await pontoon.start();
    await write(cluster.client(2), "cut", ["Pontoon"]);
    await stock.start();
    await assertBothHold(["shared", "stock", "Pontoon"]);
  });
});
