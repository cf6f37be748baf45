import assert from "node:assert/strict";
import { assertConsoleRoundTrip, runConsoleTool } from "../support/console-tools.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";

const OLDEST = "2.8.2";

describeWithKafka(
  `the console tools of Kafka ${OLDEST}, on Pontoon brokers`,
  (kafka) => {
    let cluster: PontoonCluster;
    before(async () => {
      const properties = { "default.replication.factor": "3" };
      cluster = await PontoonCluster.start({ brokers: 3, properties, workspace: kafka.workspace });
    });
    after(() => cluster?.close());

    it("produce, consume in a group, and describe the group", async () => {
      await assertConsoleRoundTrip(cluster, OLDEST, "old", "lz4");
      assert.match(
        await runConsoleTool(cluster, OLDEST, "groups", ["--describe", "--group", "old"]),
        /^old +old +0 +3 +3 +0 /m,
      );
    });
  },
  { releases: [OLDEST] },
);
