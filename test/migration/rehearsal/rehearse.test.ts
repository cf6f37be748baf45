import assert from "node:assert/strict";
import { pontoonCommand } from "../../../migration/rehearsal/pontoon-command.ts";
import { describeWithKafka } from "../../support/kafka.ts";

describeWithKafka("a whole rehearsal", (kafka) => {
  it("takes Kafka 3.9.1 off ZooKeeper and on to 4.2.1 with one restart a broker, and loses nothing", async () => {
    const run = await kafka.workspace.run("rehearse", pontoonCommand(["rehearse", "--json"]), { timeoutMs: 400_000 });
    assert.equal(run.exitCode, 0, run.stderr + run.stdout);

    const { passed, from, to, steps, restartsPerBroker, traffic } = JSON.parse(run.stdout);
    assert.deepEqual([passed, from, to, restartsPerBroker], [true, "3.9.1", "4.2.1", 1]);
    assert.ok(traffic.acknowledged > 100);
    for (const fault of ["lost", "duplicated", "reordered", "failed", "missedByConsumer"]) {
      assert.equal(traffic[fault], 0, fault);
    }
    assert.deepEqual(
      steps.map((step) => [step.name, step.longestStallMs !== null]),
      [
        ["Start ZooKeeper and 3 Kafka 3.9.1 brokers", false],
        ["Start a producer and a consumer", false],
        ["Check the cluster (migrate check)", true],
        ["Start 3 Pontoon controllers (migrate init)", true],
        ["Take over (migrate start)", true],
        ["Restart broker 1 as Kafka 4.2.1 (migrate broker)", true],
        ["Restart broker 2 as Kafka 4.2.1 (migrate broker)", true],
        ["Restart broker 3 as Kafka 4.2.1 (migrate broker)", true],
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
      assert.ok(run.stderr.includes(step.name), `progress shows ${step.name}`);
    }
  }).timeout(420_000);
});
