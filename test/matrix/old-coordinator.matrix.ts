import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { OFFSETS_TOPIC } from "../../src/broker/groups/placement.ts";
import { assertGroupSurvivesMoves } from "../broker/groups/coordinator-move.ts";
import { JavaConsumers } from "../broker/groups/java-consumers.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { restartAsPontoon } from "../support/pontoon-cluster.ts";

/** It drops every group of a partition in which it meets a record that it does not know. */
const OLDEST = "2.8.2";

describeWithKafka(
  `a coordinator that moves between Pontoon and Kafka ${OLDEST} in ZooKeeper mode`,
  (kafka) => {
    it("keeps every offset, and the group does not rebalance", async function () {
      this.timeout(240_000);
      const cluster = await kafka.cluster({
        brokers: 2,
        release: OLDEST,
        properties: { "offsets.topic.num.partitions": "1" },
      });
      await cluster.admin.createTopic(OFFSETS_TOPIC, {
        assignment: [[1, 2]],
        configs: { "cleanup.policy": "compact" },
      });
      await cluster.admin.createTopic("orders", { assignment: [[2], [2]] });
      const controllers = await kafka.controllers(cluster, { count: 1 });
      await controllers.json("migrate", "start", "--yes");
      await restartAsPontoon(cluster, controllers, 1);
      const [pontoon, apache] = cluster.brokers;
      const java = await JavaConsumers.start(kafka.workspace, LEGACY_VERSION, apache.address);
      await assertGroupSurvivesMoves({ java, pontoon, apache });
    });
  },
  { releases: [OLDEST] },
);
