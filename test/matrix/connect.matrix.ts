import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";
import { javaCommand } from "../../migration/rehearsal/java.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { type KafkaRelease, LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { Brokers } from "../broker/transactions/scripted-producer.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { releaseWith } from "../support/workloads.ts";

const PATIENCE_MS = 120_000;
const STRINGS = "org.apache.kafka.connect.storage.StringConverter";

describeWithKafka("Kafka Connect in distributed mode, on Pontoon brokers", (kafka) => {
  let connect: KafkaRelease;
  let cluster: PontoonCluster;
  before(async function () {
    this.timeout(0);
    connect = await releaseWith(LEGACY_VERSION, "connect-runtime", "connect-file");
    cluster = await PontoonCluster.start({ brokers: 3, workspace: kafka.workspace });
  });
  after(() => cluster?.close());

  it("keeps its connectors and their offsets when it and every broker restart", async () => {
    const { workspace } = kafka;
    const url = `http://${LOOPBACK}:${await workspace.ports.take()}`;
    const properties = {
      "bootstrap.servers": cluster.bootstrap,
      "group.id": "connect",
      listeners: url,
      "key.converter": STRINGS,
      "value.converter": STRINGS,
      "config.storage.topic": "connect-configs",
      "offset.storage.topic": "connect-offsets",
      "status.storage.topic": "connect-status",
      "offset.flush.interval.ms": "200",
      "exactly.once.source.support": "enabled",
      "consumer.isolation.level": "read_committed",
      "plugin.discovery": "service_load",
    };
    const file = workspace.writeProperties("worker.properties", Object.entries(properties));
    const startWorker = async () => {
      const command = javaCommand(connect, "org.apache.kafka.connect.cli.ConnectDistributed", [file]);
      const worker = workspace.spawn(workspace.uniqueName("worker"), command);
      await waitFor("the worker", async () => (await fetch(`${url}/health`)).ok, PATIENCE_MS);
      return worker;
    };
    const create = async (name: string, config: object) => {
      const request = { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify(config) };
      const response = await fetch(`${url}/connectors/${name}/config`, request);
      assert.equal(response.status, 201, await response.text());
    };
    const input = workspace.write("input.txt", "one\ntwo\n");
    const output = workspace.write("output.txt", "");
    const untilCopied = (last: string) =>
      waitFor(`the line ${last}`, () => readFileSync(output, "utf8").endsWith(`${last}\n`), PATIENCE_MS);

    await cluster.createTopic("lines", { replicationFactor: 3 });
    const worker = await startWorker();
    await create("source", { "connector.class": "FileStreamSource", file: input, topic: "lines" });
    await create("sink", { "connector.class": "FileStreamSink", file: output, topics: "lines" });
    await untilCopied("two");

    await worker.stop();
    for (const broker of cluster.brokers) await broker.stop();
    await Promise.all(cluster.brokers.map((broker) => broker.start()));
    appendFileSync(input, "three\n");
    await startWorker();
    await untilCopied("three");

    assert.deepEqual(((await (await fetch(`${url}/connectors`)).json()) as string[]).sort(), ["sink", "source"]);
    assert.equal(readFileSync(output, "utf8"), "one\ntwo\nthree\n");
    await new Brokers((id) => cluster.client(id), [1, 2, 3]).expectCommitted("lines", ["one", "two", "three"]);
  }).timeout(3 * PATIENCE_MS);
});
