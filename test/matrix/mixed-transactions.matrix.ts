import assert from "node:assert/strict";
import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { parseAddress } from "../../src/base/address.ts";
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../../src/metadata/topic-names.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { behavesLikeKafka, SHORT_SWEEPS } from "../broker/transactions/behaviour.ts";
import { Brokers, ScriptedProducer } from "../broker/transactions/scripted-producer.ts";
import { describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { PontoonCluster, restartAsPontoon } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

const COMPACTED = { "cleanup.policy": "compact", "min.insync.replicas": "1" };
/** The oldest cannot be asked to verify a write, and does not ask. */
const OLDEST = "2.8.2";

/** Kafka hashes ids by these if it starts before the topics exist. */
function partitionCounts(count: number) {
  return { "transaction.state.log.num.partitions": String(count), "offsets.topic.num.partitions": String(count) };
}

/** The coordinator of transactions is on one broker, and every other partition on the other. */
const ROLES = [
  { title: "Pontoon coordinates, and Kafka leads", coordinator: 1, leader: 2 },
  { title: "Kafka coordinates, and Pontoon leads", coordinator: 2, leader: 1 },
];

for (const { title, coordinator, leader } of ROLES) {
  describeWithKafka(`transactions beside Kafka 4.2.1, where ${title}`, (kafka) => {
    let cluster: PontoonCluster;
    let brokers: Brokers;
    before(async () => {
      cluster = await PontoonCluster.start({
        workspace: kafka.workspace,
        properties: { ...SHORT_SWEEPS, ...partitionCounts(1) },
      });
      await cluster.addStockBroker();
      await cluster.createTopic(TRANSACTIONS_TOPIC, { assignment: [[coordinator]], configs: COMPACTED });
      await cluster.createTopic(OFFSETS_TOPIC, { assignment: [[leader]], configs: COMPACTED });
      brokers = new Brokers((id) => cluster.client(id), [1, 2]);
    });
    after(() => cluster?.close());

    const createTopic = (name: string) => cluster.createTopic(name, { assignment: Array(3).fill([leader]) });
    behavesLikeKafka(() => ({ brokers, createTopic }));
  });
}

describeWithKafka(
  "transactions in a bridged cluster",
  (kafka) => {
    const clients: Client[] = [];
    afterEach(() => {
      for (const client of clients.splice(0)) client.close();
    });

    const brokersOf = (cluster: KafkaCluster) =>
      new Brokers((id) => clients[clients.push(tcpDial("test")(parseAddress(cluster.broker(id).address))) - 1], [1, 2]);

    for (const release of [OLDEST, LEGACY_VERSION]) {
      it(`end correctly when left open while a broker goes from Kafka ${release} to Pontoon and back`, async () => {
        const cluster = await kafka.cluster({ brokers: 2, release, properties: partitionCounts(2) });
        // With one replica each, a swap moves no leader: each kind of broker must read what the other left on its disk.
        for (const name of [TRANSACTIONS_TOPIC, OFFSETS_TOPIC, "ledger"]) {
          await cluster.admin.createTopic(name, {
            assignment: [[1], [2]],
            configs: name === "ledger" ? {} : COMPACTED,
          });
        }
        const controllers = await kafka.controllers(cluster, { count: 1 });
        await controllers.json("migrate", "start", "--yes");
        const brokers = brokersOf(cluster);
        // Ids of consecutive letters fall on alternate partitions. Each producer's group is on the other broker.
        const plans = [
          { id: "a", group: "b", verdict: "commit" },
          { id: "b", group: "c", verdict: "commit" },
          { id: "c", group: "d", verdict: "abort" },
          { id: "d", group: "e", verdict: "abort" },
        ] as const;
        const producers = await Promise.all(plans.map(({ id }) => ScriptedProducer.start(brokers, id)));
        const expected: string[] = [];
        const writeAll = async (step: string) => {
          for (const [index, { id, verdict }] of plans.entries()) {
            for (const partition of [0, 1]) await producers[index].write("ledger", `${id} ${step}`, partition);
            if (verdict === "commit") expected.push(`${id} ${step}`);
          }
        };
        const across = async (round: number, swap: () => Promise<unknown>) => {
          await writeAll(`before ${round}`);
          for (const [index, { group }] of plans.entries()) await producers[index].writeOffset(group, "ledger", round);
          await swap();
          for (const { group } of plans) assert.equal(await brokers.offset(group, "ledger"), "UNSTABLE_OFFSET_COMMIT");
          await writeAll(`after ${round}`);
          for (const [index, { verdict }] of plans.entries()) assert.equal(await producers[index].end(verdict), "NONE");
          for (const partition of [0, 1]) await brokers.expectCommitted("ledger", expected, partition);
          for (const { group, verdict } of plans) {
            const offset = verdict === "commit" ? round : -1;
            await waitFor(`the offset of ${group}`, async () => (await brokers.offset(group, "ledger")) === offset);
          }
        };

        let restartAsLegacy: () => Promise<void>;
        await across(1, async () => ({ restartAsLegacy } = await restartAsPontoon(cluster, controllers, 1)));
        await across(2, async () => {});
        await across(3, () => restartAsLegacy());
      }).timeout(240_000);
    }
  },
  { releases: [OLDEST] },
);
