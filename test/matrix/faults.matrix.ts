import assert from "node:assert/strict";
import { describeWithKafka } from "../support/kafka.ts";
import { assertRehearsal, REHEARSAL_TIMEOUT_MS } from "../support/rehearsal.ts";

describeWithKafka("a rehearsal under faults", (kafka) => {
  it("strikes in every phase on the way across, and loses nothing", async () => {
    const { faults, progress } = await assertRehearsal(kafka.workspace, "--faults", "--seed", "1");
    assert.deepEqual([faults.seed, faults.replay], [1, "pontoon rehearse --faults --seed 1"]);
    assert.ok(faults.adminChanges.acknowledged > 0);
    for (const { description } of faults.injected) assert.ok(progress.includes(description), description);
    // An import can end before its fault strikes.
    const phases = faults.injected.map(({ phase }) => phase);
    for (const phase of ["zookeeper", "bridged", "finalized"]) assert.ok(phases.includes(phase), phase);
    assert.ok(faults.injected.some(({ action, target }) => action === "kill" && target === "upgraded-broker"));
  }).timeout(REHEARSAL_TIMEOUT_MS);
});
