import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";
import { TestQuorum } from "./test-quorum.ts";

const NO_OP_RECORD = Buffer.from([0x01, 0x14, 0x00, 0x00]);
const BATCHES = 30;
const RECORDS_PER_BATCH = 100;

describeWithKafka("the quorum's files, read by Apache's DumpLogSegments", () => {
  let group: TestQuorum;
  let files: string[];
  const endingIn = (suffix: string) => files.filter((file) => file.endsWith(suffix));
  const dump = async (release: string, paths: string[], ...flags: string[]) => {
    const { exitCode, stdout, stderr } = await runTool(release, "kafka.tools.DumpLogSegments", [
      "--files",
      paths.join(),
      ...flags,
    ]);
    assert.equal(exitCode, 0, stderr);
    assert.doesNotMatch(
      stdout + stderr,
      /isvalid: false|invalid bytes|mismatch|non-consecutive|out of order|error|exception/i,
    );
    return stdout;
  };

  before(async () => {
    group = await TestQuorum.create(1, { segmentBytes: 15_000 });
    const voter = await group.start();
    for (let batch = 0; batch < BATCHES; batch++) await group.write(...Array(RECORDS_PER_BATCH).fill(NO_OP_RECORD));
    await voter.stop();
    // A second epoch, and one snapshot of everything, which trims nothing.
    group.tuning = { ...group.tuning, snapshotEveryBytes: BATCHES * RECORDS_PER_BATCH };
    group.gated = true;
    await voter.start();
    await group.leader();
    voter.machine.release(voter.machine.endOffset);
    await waitFor("a snapshot", () => voter.logged(/wrote a snapshot/).length);
    await voter.stop();
    files = readdirSync(voter.logDirectory).map((name) => join(voter.logDirectory, name));
  });
  after(() => group?.close());

  for (const release of ["3.9.1", "4.2.1"]) {
    it(`${release} decodes every segment and snapshot, and finds the indexes true`, async () => {
      const indexes = [...endingIn(".index"), ...endingIn(".timeindex")];
      const stdout = await dump(
        release,
        [...endingIn(".log"), ...endingIn(".checkpoint"), ...indexes],
        "--cluster-metadata-decoder",
      );
      const count = (pattern: RegExp) => stdout.match(pattern)?.length;
      assert.ok(endingIn(".log").length > 1);
      assert.equal(count(/"type":"NO_OP_RECORD"/g), BATCHES * RECORDS_PER_BATCH * 2);
      assert.deepEqual(
        [count(/LeaderChange: |LEADER_CHANGE/g), count(/SnapshotHeader /g), count(/SnapshotFooter /g)],
        [2, 1, 1],
      );
      const bytesIn = (suffix: string) => endingIn(suffix).reduce((sum, file) => sum + statSync(file).size, 0);
      assert.equal(count(/^offset: \d+ position: \d+$/gm), bytesIn(".index") / 8);
      assert.equal(count(/^timestamp: \d+ offset: \d+$/gm), bytesIn(".timeindex") / 12);
    });
  }
});
