import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describeWithKafka } from "../../support/kafka.ts";
import { assertRehearsal, REHEARSAL_TIMEOUT_MS } from "../../support/rehearsal.ts";

describeWithKafka("a whole rehearsal", (kafka) => {
  it("takes Kafka 3.9.1 off ZooKeeper and on to Pontoon brokers with one restart each, and loses nothing", async () => {
    const file = kafka.workspace.path("report.html");
    const { from, to, steps, traffic, progress } = await assertRehearsal(kafka.workspace, "--report", file);
    assert.deepEqual([from, to], ["3.9.1", "pontoon"]);
    assert.deepEqual(
      steps.map((step) => [step.name, step.longestStallMs !== null]),
      [
        ["Start ZooKeeper and 3 Kafka 3.9.1 brokers", false],
        ["Start a producer and a consumer", false],
        ["Check the cluster (migrate check)", true],
        ["Start 3 Pontoon controllers (migrate init)", true],
        ["Take over (migrate start)", true],
        ["Restart broker 1 as Pontoon (migrate broker)", true],
        ["Restart broker 2 as Pontoon (migrate broker)", true],
        ["Restart broker 3 as Pontoon (migrate broker)", true],
        ["Compare ZooKeeper with the log (migrate verify)", true],
        ["Finalize (migrate finalize)", true],
        ["Stop ZooKeeper", true],
        ["Kill the active controller", true],
        ["Create a topic and write to it", true],
        ["Read every record back", false],
      ],
    );
    for (const step of steps) {
      assert.ok(step.passed && step.ms >= 0 && step.longestStallMs <= traffic.longestStallMs, JSON.stringify(step));
      assert.ok(progress.includes(step.name), `progress shows ${step.name}`);
    }

    const page = readFileSync(file, "utf8");
    assert.match(page, /<h1 class="passed">The rehearsal from Kafka 3\.9\.1 .* passed\./);
    assert.ok(page.includes(`<td>Records acknowledged</td><td>${traffic.acknowledged}</td>`));
    assert.equal(page.match(/<rect /g).length, steps.length);
    assert.ok(/<polyline points="([^"]+)"/.exec(page)[1].split(" ").length > 100);
    assert.doesNotMatch(page, /<script|src=|href=|url\(|NaN/);
  }).timeout(REHEARSAL_TIMEOUT_MS);
});
