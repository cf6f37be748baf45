import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AdminClient, type DevCluster, startDevCluster } from "../../api/index.ts";
import { runCli } from "../support/cli.ts";
import { all, errorsOf } from "../support/control.ts";

describe("the admin verbs", function () {
  this.timeout(60_000);
  let cluster: DevCluster;
  let admin: AdminClient;
  before(async () => {
    cluster = await startDevCluster({ brokers: 2 });
    admin = new AdminClient(cluster.control);
    await admin.createTopics([
      {
        name: "orders",
        assignment: [
          [1, 2],
          [2, 1],
        ],
        configs: { "retention.ms": "60000" },
      },
    ]);
  });
  after(() => cluster?.close());
  const pontoon = (line: string, ...more: string[]) =>
    runCli([...line.split(" "), ...more], { env: { PONTOON_CONTROL: cluster.control } });

  it("prints tables for people, and one line of JSON for scripts", async () => {
    const [described, brokers] = await Promise.all([pontoon("topics describe orders"), pontoon("brokers list --json")]);
    assert.match(described.stdout, /^Configs +retention.ms=60000$/m);
    assert.match(
      described.stdout,
      /^TOPIC {3}PARTITION {2}LEADER .*\norders {2}0 {10}1 .* 1,2 .*\norders {2}1 {10}2 /m,
    );
    assert.deepEqual(JSON.parse(brokers.stdout), { brokers: await admin.listBrokers() });
  });

  it("suggests the right word for a mistyped verb or config key", async () => {
    const [verb, key] = await Promise.all([
      pontoon("topics desribe"),
      pontoon("configs set --topic orders retenion.ms=1 --yes"),
    ]);
    assert.match(verb.stderr, /Did you mean describe\?/);
    assert.match(key.stdout + key.stderr, /Did you mean retention\.ms\?/);
  });

  it("shows a change, and makes none without a terminal or --yes", async () => {
    const [deletion, edit] = await Promise.all([
      pontoon("topics delete orders"),
      pontoon("configs set --topic orders retention.ms=1"),
    ]);
    assert.deepEqual([deletion.code, edit.code], [2, 2]);
    assert.match(deletion.stderr, /cannot be undone:\n {2}orders: 2 partitions of 2 replicas/);
    assert.match(edit.stderr, /retention.ms: 60000 \(topic\) -> 1\n/);
    assert.equal((await admin.describeConfigs({ topic: "orders" }))[0].value, "60000");
  });

  it("applies the good items of a change, reports each, and exits with 1", async () => {
    const { code, stdout } = await pontoon("topics create new orders no/slash --if-not-exists --yes --json");
    const { passed, results } = JSON.parse(stdout);
    assert.deepEqual([code, passed], [1, false]);
    assert.deepEqual(errorsOf(results), { new: "", orders: "", "no/slash": "INVALID_TOPIC_EXCEPTION" });
    assert.equal((await admin.describeTopics(["new"])).topics.length, 1);
  });

  it("moves partitions by Apache's plan file, waits, and lifts its throttle", async () => {
    await admin.createTopics([{ name: "moved", assignment: [[1]] }]);
    const plan = join(cluster.directory, "plan.json");
    const move = { topic: "moved", partition: 0, replicas: [2], log_dirs: ["any"] };
    writeFileSync(plan, JSON.stringify({ version: 1, partitions: [move] }));
    const { code, stdout, stderr } = await pontoon("partitions reassign start --throttle 1M --wait --yes --file", plan);
    assert.deepEqual([code, stdout], [0, "moved-0  moved\n"], stderr);
    assert.match(stderr, /1048576 bytes per second.*\n {2}moved-0: 1 -> 2/);
    assert.deepEqual((await all(admin.listPartitions({ topic: "moved" })))[0].replicas, [2]);
    assert.deepEqual(await admin.describeConfigs({ broker: 2 }), []);
  });

  it("lists more partitions than one page holds as one JSON value", async () => {
    await admin.createTopics(["a", "b", "c"].map((letter) => ({ name: `wide-${letter}`, partitions: 3_500 })));
    const { partitions } = JSON.parse((await pontoon("partitions list --json")).stdout);
    assert.equal(partitions.filter(({ topic }) => topic.startsWith("wide-")).length, 10_500);
  });
});
