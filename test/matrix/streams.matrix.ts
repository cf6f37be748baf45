import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { type KafkaRelease, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { migrate } from "../../migration/rehearsal/script.ts";
import { Steps } from "../../migration/rehearsal/steps.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { REHEARSAL_TIMEOUT_MS } from "../support/rehearsal.ts";
import { waitFor } from "../support/wait.ts";
import { releaseWith } from "../support/workloads.ts";

const SOURCE = fileURLToPath(new URL("StreamsCounter.java", import.meta.url));
const PATIENCE_MS = 120_000;

/** `counts` has, for each digit, every count that was committed, in order. */
type Progress = { state: string; counts: Record<string, number[]> };

async function untilCounted(application: JavaProgram, records: number) {
  const check = async () => {
    const progress = await application.call<Progress>("progress");
    const counted = Object.values(progress.counts).flat().length;
    return (counted >= records || progress.state === "ERROR") && { ...progress, counted };
  };
  const progress = await waitFor(`${records} records to be counted`, check, PATIENCE_MS);
  assert.notEqual(progress.state, "ERROR");
  return progress;
}

describeWithKafka("a Kafka Streams application with exactly-once and a state store", (kafka) => {
  let streams: KafkaRelease;
  before(async function () {
    this.timeout(0);
    streams = await releaseWith(STOCK_VERSION, "kafka-streams");
  });

  it("keeps exact counts through a whole migration, and through its own crash and the loss of its disk", async () => {
    const { workspace } = kafka;
    const cluster = await kafka.cluster();
    const traffic = await kafka.traffic(cluster, { partitions: 3, recordsPerSecond: 50 });
    await cluster.admin.createTopic("counts", { replicationFactor: 3 });
    const start = (stateDir: string) =>
      JavaProgram.start(workspace, streams, SOURCE, [
        cluster.bootstrap,
        traffic.topic,
        "counts",
        workspace.path(stateDir),
      ]);
    const first = await start("first-disk");
    await untilCounted(first, 1);

    const { release } = cluster;
    const route = {
      from: [release],
      zookeeper: release,
      adminRelease: release,
      to: undefined,
      shapes: [],
      rollback: false,
    };
    await migrate(new Steps(workspace, () => {}), cluster, route);
    await untilCounted(first, await traffic.mark());

    await first.process.kill();
    const second = await start("second-disk");
    const { acknowledged, intact } = await traffic.finish();
    assert.ok(intact);
    const { counts } = await untilCounted(second, acknowledged);
    const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);
    const expected = upTo(10).map((_, digit) => [digit, upTo(Math.ceil((acknowledged - digit) / 10))]);
    assert.deepEqual(counts, Object.fromEntries(expected));
  }).timeout(REHEARSAL_TIMEOUT_MS);
});
