import assert from "node:assert/strict";
import { LEGACY_VERSION, resolveRelease, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { Traffic } from "../../migration/rehearsal/traffic.ts";
import { electPreferredLeaders } from "../broker/replicas/wire.ts";
import { Brokers, ScriptedProducer } from "../broker/transactions/scripted-producer.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

const IDS = [1, 2, 3];

describeWithKafka("transactions on Pontoon brokers, with Apache's clients", (kafka) => {
  let cluster: PontoonCluster;
  before(async () => {
    cluster = await PontoonCluster.start({
      workspace: kafka.workspace,
      brokers: 3,
      processes: IDS,
      properties: { "broker.heartbeat.interval.ms": "300" },
      controllerProperties: { "broker.session.timeout.ms": "2000" },
      // Then a write is taken on trust there, and can be left hanging.
      brokerProperties: { 3: { "transaction.partition.verification.enable": "false" } },
    });
  });
  after(() => cluster?.close());

  async function tool(...args: string[]) {
    const all = ["--bootstrap-server", cluster.bootstrap, ...args];
    const { exitCode, stdout, stderr } = await runTool(
      STOCK_VERSION,
      "org.apache.kafka.tools.TransactionsCommand",
      all,
    );
    assert.equal(exitCode, 0, stderr + stdout);
    return stdout;
  }

  it("can be listed, described, found hanging and aborted with kafka-transactions", async () => {
    await cluster.createTopic("ledger", { assignment: [[3], [3]] });
    const brokers = new Brokers((id) => cluster.client(id), IDS);
    const producer = await ScriptedProducer.start(brokers, "payments");
    await producer.write("ledger", "open");
    assert.equal(await producer.send("ledger", "never added", 1), "NONE");
    const id = producer.producerId;
    const partition = ["--topic", "ledger", "--partition", "1"];

    assert.match(await tool("list"), new RegExp(`payments\\s+\\d\\s+${id}\\s+Ongoing`));
    assert.match(await tool("describe", "--transactional-id", "payments"), /payments\s.*Ongoing\s+600000\s.*ledger-0/);
    assert.match(await tool("describe-producers", ...partition), new RegExp(`\n${id}\\s+0\\s+-1\\s+0\\s+\\d+\\s+0\\s`));
    const hanging = await tool("find-hanging", "--broker-id", "3", "--max-transaction-timeout", "0");
    assert.deepEqual(
      hanging.match(/ledger\s+\d/g).map((line) => line.at(-1)),
      ["1"],
    );
    await tool("abort", ...partition, "--start-offset", "0");
    await brokers.expectCommitted("ledger", [], 1);
    await tool("forceTerminateTransaction", "--transactionalId", "payments");
    await brokers.expectCommitted("ledger", []);
  });

  it("copy every record exactly once while each broker is killed in turn", async () => {
    const { workspace, admin, brokers, bootstrap } = cluster;
    const release = await resolveRelease(LEGACY_VERSION);
    const traffic = await Traffic.start({ workspace, admin, brokers, bootstrap, release }, { transactions: true });
    for (const id of IDS) {
      await traffic.during(async () => {
        await cluster.broker(id).kill();
        await waitFor(`broker ${id} to be fenced`, () => cluster.image().brokers.get(id).fenced);
      });
      await cluster.broker(id).start();
      await admin.waitForFullIsrs();
      await traffic.during(() => electPreferredLeaders(cluster.client(id)));
    }
    const { intact, transactions } = await traffic.finish();
    assert.ok(intact && transactions.aborted > 0, JSON.stringify(transactions));
  });
});
