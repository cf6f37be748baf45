import assert from "node:assert/strict";
import { stopRisks } from "../../../migration/preflight/broker-stop-risk.ts";
import { planSwap } from "../../../migration/preflight/broker-swap.ts";
import { Settings } from "../../../src/base/settings.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { describeWithKafka, type KafkaCluster } from "../../support/kafka.ts";
import { ScriptedQuorum } from "../../support/scripted-migration.ts";
import { waitFor } from "../../support/wait.ts";

describeWithKafka("the checks before a real broker is swapped", (kafka) => {
  let cluster: KafkaCluster;
  const risks = () => stopRisks(Settings.fromFile(cluster.broker(1).configFile), 1, tcpDial("test"));

  before(async () => {
    cluster = await kafka.cluster({ brokers: 2, properties: { "min.insync.replicas": "2" } });
    await cluster.admin.createTopic("alone", { assignment: [[1], [2]] });
    await cluster.admin.createTopic("strict", { assignment: [[2, 1]] });
    await cluster.admin.createTopic("relaxed", { assignment: [[1, 2]], configs: { "min.insync.replicas": "1" } });
    await waitFor("broker 1 to know the topics", async () => (await risks()).length === 2);
    await cluster.admin.waitForFullIsrs();
  });

  it("name the partitions that stopping it would take offline, or below min.insync.replicas", async () => {
    const [offline, tooFew, ...others] = await risks();
    assert.match(offline, /offline: alone-0\.$/);
    assert.match(tooFew, /below min\.insync\.replicas.*: strict-0\.$/);
    assert.deepEqual(others, []);
  });

  it("see its lock while it runs, and accept its directory once it is dead", async () => {
    const { clusterId } = await cluster.admin.describeCluster();
    const status = { ...new ScriptedQuorum().status, clusterId, canUpgradeBrokers: true };
    const broker = cluster.broker(2);
    const plan = () => planSwap({ config: broker.configFile, to: "kafka", out: `${broker.configFile}.next` }, status);
    assert.match(plan().running.message, /Broker 2 is still running/);
    await waitFor("the topic ids to reach its disk", () => plan().refusals.length === 0);
    await broker.kill();
    assert.equal(plan().running, undefined);
    assert.deepEqual(plan().refusals, []);
  });
});
