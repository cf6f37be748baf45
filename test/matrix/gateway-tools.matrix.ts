import assert from "node:assert/strict";
import { parseListener } from "../../src/base/address.ts";
import { readProperties } from "../../src/base/properties.ts";
import { tcpDial } from "../../src/network/client.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { startApacheTools, type Tool } from "../support/apache-tools.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("Apache's tools on legacy brokers", (kafka) => {
  it("print through the gateway what they printed with Kafka's own controller", async () => {
    const [cluster, run] = await Promise.all([kafka.cluster({ brokers: 2 }), startApacheTools(kafka.workspace)]);
    const controllers = await kafka.controllers(cluster, { count: 1 });
    const json = (name, partition) =>
      kafka.workspace.write(name, JSON.stringify({ version: 1, partitions: [partition] }));

    async function runScript(topic: string) {
      const printed = [];
      const output = async (line: string) => {
        const [tool, ...args] = line.split(" ");
        const { exitCode, stdout } = await run(tool as Tool, ["--bootstrap-server", cluster.bootstrap, ...args]);
        return `${exitCode} ${stdout.replaceAll(topic, "TOPIC").replace(/TopicId: \S+/, "")}`;
      };
      // Legacy brokers hear of a change after its reply, so each step that reads says what to wait for.
      const step = async (line: string, wanted = /^0 /) => {
        let last = "";
        await waitFor(line, async () => {
          last = await output(line);
          return wanted.test(last);
        }).catch(() => assert.match(last, wanted));
        printed.push(last);
      };
      const plan = `--reassignment-json-file ${json("plan.json", { topic, partition: 0, replicas: [2, 1] })}`;
      await step(`topics --create --topic ${topic} --replica-assignment 1`);
      await cluster.admin.waitForFullIsrs([topic]);
      await cluster.admin.send(topic, "value");
      await step(`topics --create --topic ${topic}`, /^1 .*already exists/);
      await step(`configs --alter --topic ${topic} --add-config retention.ms=-1`);
      await step(`configs --describe --topic ${topic}`, /retention.ms=-1/);
      await step(`reassign-partitions --execute --throttle 1000000 ${plan}`);
      await step(`reassign-partitions --verify ${plan}`, /is completed.*Clearing topic-level/s);
      await step("reassign-partitions --list", /No partition reassignments/);
      await step(`leader-election --election-type preferred --topic ${topic} --partition 0`);
      await step(`topics --describe --topic ${topic}`, /Configs: retention.ms=-1\n.*Leader: 2/);
      await step(`get-offsets --topic ${topic}`, /TOPIC:0:1/);
      await step(`log-dirs --describe --topic-list ${topic} --broker-list 1`, /TOPIC-0/);
      await step(
        `consumer-groups --group ${topic} --topic ${topic} --reset-offsets --to-earliest --execute`,
        /NEW-OFFSET/,
      );
      await step(`consumer-groups --describe --group ${topic}`, /LAG/);
      await step(`topics --delete --topic ${topic}`);
      return printed;
    }

    const before = await runScript("first");
    await controllers.json("migrate", "start", "--yes");
    const withoutGateway = (text: string) => text.replace("on brokers 1,2,3000", "on brokers 1,2");
    assert.deepEqual((await runScript("later")).map(withoutGateway), before);
    const { stdout } = await run("log-dirs", ["--bootstrap-server", cluster.bootstrap, "--describe"]);
    assert.match(stdout, /from brokers .*3000/);

    const [controller] = controllers.nodes;
    const gateway = tcpDial("test")(parseListener(readProperties(controller.file).get("pontoon.gateway.listeners")));
    const topics = [{ topicName: "__cluster_metadata", partitions: [{ partitionIndex: 0 }] }];
    const replies = Promise.all([gateway.call(DescribeQuorum, { topics }), gateway.call(ApiVersions, {})]);
    const [quorum, { finalizedFeatures }] = await replies.finally(() => gateway.close());
    assert.deepEqual(
      [quorum.topics[0].partitions[0].leaderId, finalizedFeatures[0].maxVersionLevel],
      [controller.id, 8],
    );

    const { host, port } = quorum.nodes[0].listeners[0];
    const raise = (level, ...flags) =>
      run("features", [
        "--bootstrap-controller",
        `${host}:${port}`,
        "upgrade",
        "--feature",
        `metadata.version=${level}`,
        ...flags,
      ]);
    assert.match((await raise(21, "--dry-run")).stdout, /Until the migration is finalized/);
    assert.match((await raise(17)).stdout, /was upgraded to 17/);
  });
});
