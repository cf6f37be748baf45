import assert from "node:assert/strict";
import { LEGACY_VERSION, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { CODECS } from "../../src/protocol/compression.ts";
import { entriesIn } from "../../src/protocol/log-entry.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { codecOf } from "../../src/protocol/records.ts";
import { assertConsoleRoundTrip } from "../support/console-tools.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { requireProgram } from "../support/programs.ts";

const CLUSTER = { brokers: 3, properties: { "default.replication.factor": "3" } };

describeWithKafka("Apache's console tools, on Pontoon brokers", (kafka) => {
  let cluster: PontoonCluster;
  before(async () => {
    cluster = await PontoonCluster.start({ ...CLUSTER, workspace: kafka.workspace });
  });
  after(() => cluster?.close());

  for (const [version, codec] of [
    [LEGACY_VERSION, "snappy"],
    [STOCK_VERSION, "zstd"],
  ] as const) {
    it(`produce, and consume in a group, in release ${version}`, () =>
      assertConsoleRoundTrip(cluster, version, `console-${version}`, codec));
  }
});

describe("kcat, on Pontoon brokers", () => {
  let program: string;
  let cluster: PontoonCluster;
  before(async function () {
    program = requireProgram(this, "kcat");
    cluster = await PontoonCluster.start(CLUSTER);
  });
  after(() => cluster?.close());

  async function kcat(args: string[], input = "") {
    const command = { program, args: ["-b", cluster.bootstrap, "-q", "-X", "fetch.wait.max.ms=20", ...args] };
    const { exitCode, stdout, stderr } = await cluster.workspace.run("kcat", command, { input, timeoutMs: 15_000 });
    assert.equal(exitCode, 0, stderr);
    return stdout;
  }

  it("lists the brokers and a topic's replicas", async () => {
    await cluster.createTopic("listed", { assignment: [[2, 3]] });
    const { brokers, topics } = JSON.parse(await kcat(["-L", "-J", "-t", "listed"]));
    assert.deepEqual(brokers.map(({ name }) => name).sort(), cluster.bootstrap.split(",").sort());
    const replicas = [{ id: 2 }, { id: 3 }];
    assert.deepEqual(topics[0].partitions, [{ partition: 0, leader: 2, replicas, isrs: replicas }]);
  });

  for (const codec of CODECS) {
    it(`writes keys and headers with the codec ${codec}, and reads them back`, async () => {
      const topicId = await cluster.createTopic(codec, { assignment: [[1, 2, 3]] });
      const value = "compressible ".repeat(50);
      await kcat(["-P", "-t", codec, "-z", codec, "-K:", "-H", "from=kcat"], `key:${value}\n`);
      assert.equal(await kcat(["-C", "-t", codec, "-e", "-f", "%o %k %h %s"]), `0 key from=kcat ${value}`);
      // librdkafka silently sends plain data to a broker whose versions it does not like.
      const topics = [{ topicId, partitions: [{ partition: 0, partitionMaxBytes: 10_000 }] }];
      const { responses } = await cluster.client(1).call(Fetch, { topics });
      assert.deepEqual(
        [...entriesIn(responses[0].partitions[0].records)].map(({ bytes }) => codecOf(bytes)),
        [codec],
      );
    });
  }

  for (const assignor of ["range", "cooperative-sticky"]) {
    it(`resumes from a group's offsets under the assignor ${assignor}`, async () => {
      await cluster.createTopic(assignor, { replicationFactor: 3 });
      const group = ["-X", `partition.assignment.strategy=${assignor}`, "-X", "auto.offset.reset=earliest"];
      for (const lines of ["one\ntwo\n", "three\n"]) {
        await kcat(["-P", "-t", assignor, "-X", "enable.idempotence=true"], lines);
        assert.equal(await kcat([...group, "-e", "-G", assignor, assignor]), lines);
      }
    });
  }
});
