import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "../../src/base/random.ts";
import { entriesIn } from "../../src/protocol/log-entry.ts";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { recordsIn } from "../../src/protocol/records.ts";
import { alterConfigs, logBytes, produce, waitForIsr } from "../broker/replicas/wire.ts";
import { batchOf } from "../support/batches.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("a broker that is killed while its thread compacts", (kafka) => {
  let cluster: PontoonCluster;

  before(async () => {
    const properties = { "log.segment.bytes": "20000", "log.cleaner.backoff.ms": "10" };
    cluster = await PontoonCluster.start({ processes: [1], properties, workspace: kafka.workspace });
  });
  after(() => cluster?.close());

  it("ends with the last value of every key, as does a stock broker that copies it afterwards", async () => {
    const configs = { "cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "0" };
    await cluster.createTopic("table", { assignment: [[1]], configs });
    const broker = cluster.broker(1);
    const random = seededRandom(1);
    const wanted = new Map<string, string | undefined>();
    const isCompacting = () => readdirSync(join(broker.dataDir, "table-0")).some((name) => /cleaned|swap/.test(name));

    for (let kills = 0; kills < 5; kills++) {
      const client = cluster.client(1);
      for (let count = 0; count < 100 || !isCompacting(); count++) {
        const records = Array.from({ length: 20 }, () => ({
          key: `k${random.below(2000)}`,
          value: random.below(5) ? random.bytes(40).toString("hex") : undefined,
        }));
        await waitFor("a write", async () => (await produce(client, "table", batchOf(records))).error === "NONE");
        for (const { key, value } of records) wanted.set(key, value);
      }
      await broker.kill();
      await broker.start();
    }

    const tableIn = (dataDir: string) =>
      [...entriesIn(logBytes(dataDir, "table"))]
        .flatMap((entry) => Array.from(recordsIn(entry), ({ key, value }) => `${key}=${value}`))
        .sort();
    const table = [...wanted].flatMap(([key, value]) => (value ? `${key}=${value}` : [])).sort();
    await alterConfigs(cluster.client(1), { topic: "table" }, { "max.compaction.lag.ms": 1 });
    await waitFor("the last pass", () => tableIn(broker.dataDir).length <= table.length, 60_000);
    const stock = await cluster.addStockBroker({ "log.segment.bytes": "1048576", "log.cleaner.backoff.ms": "600000" });
    const topics = [{ name: "table", partitions: [{ partitionIndex: 0, replicas: [1, 2] }] }];
    await cluster.client(1).call(AlterPartitionReassignments, { topics });
    await waitForIsr(cluster, "table", [1, 2]);
    for (const node of [stock, broker]) {
      await node.stop();
      assert.deepEqual(tableIn(node.dataDir), table);
    }
  });
});
