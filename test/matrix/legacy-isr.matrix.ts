import assert from "node:assert/strict";
import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { logBytes } from "../broker/replicas/wire.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { restartAsPontoon } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

/** The oldest fetches by topic name, and the newest by id and with its broker epoch. */
const RELEASES = ["2.8.2", LEGACY_VERSION];
const PARTITIONS = 3;

describeWithKafka(
  "an ISR of a Pontoon broker and two brokers in ZooKeeper mode",
  (kafka) => {
    for (const release of RELEASES) {
      it(`keeps every record and the same bytes through a kill of the Pontoon leader, with Kafka ${release}`, async () => {
        const cluster = await kafka.cluster({ release, properties: { "replica.lag.time.max.ms": "5000" } });
        const traffic = await kafka.traffic(cluster, { partitions: PARTITIONS });
        const controllers = await kafka.controllers(cluster, { count: 1 });
        const leadsAgain = async () => {
          await cluster.admin.electLeaders("PREFERRED");
          const { partitions } = await cluster.admin.describeTopic(traffic.topic);
          return partitions.every(({ leader, replicas, isr }) => leader === replicas[0] && isr.length === 3);
        };
        const writeAsLeader = async () => {
          await waitFor("broker 1 to lead again", leadsAgain, 60_000);
          const mark = await traffic.mark();
          await waitFor("more records", async () => (await traffic.since(mark)).acknowledged > 50);
        };
        await controllers.json("migrate", "start", "--yes");
        await restartAsPontoon(cluster, controllers, 1);
        await writeAsLeader();
        await cluster.broker(1).kill();
        await cluster.broker(1).start();
        await writeAsLeader();

        await cluster.admin.waitForFullIsrs([traffic.topic]);
        assert.ok((await traffic.finish()).intact);
        for (let index = 0; index < PARTITIONS; index++) {
          const [ours, ...theirs] = cluster.brokers.map(({ dataDir }) => logBytes(dataDir, traffic.topic, index));
          assert.ok(
            theirs.every((bytes) => bytes.equals(ours)),
            `the logs of partition ${index} differ`,
          );
        }
      });
    }
  },
  { releases: RELEASES },
);
