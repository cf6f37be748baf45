import assert from "node:assert/strict";
import { join } from "node:path";
import { partitionFor } from "../../src/broker/placement.ts";
import { OFFSETS_TOPIC } from "../../src/metadata/topic-names.ts";
import { assertConsoleRoundTrip, runConsoleTool } from "../support/console-tools.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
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

    it("decode every record that the coordinator wrote", async () => {
      await assertConsoleRoundTrip(cluster, OLDEST, "decoded", "gzip");
      const folder = `${OFFSETS_TOPIC}-${partitionFor("decoded", 3)}`;
      const segment = join(cluster.broker(1).dataDir, folder, `${"0".repeat(20)}.log`);
      const dump = await runTool(OLDEST, "kafka.tools.DumpLogSegments", ["--offsets-decoder", "--files", segment]);
      assert.deepEqual([dump.exitCode, dump.stderr], [0, ""]);
      assert.match(dump.stdout, /offset_commit::group=decoded,partition=decoded-0 payload: offset=3/);
      assert.match(dump.stdout, /group_metadata::group=decoded payload: .*"protocol":"range"/);
    });
  },
  { releases: [OLDEST] },
);
