import assert from "node:assert/strict";
import { describeWithKafka } from "../support/kafka.ts";
import { assertRehearsal, REHEARSAL_TIMEOUT_MS } from "../support/rehearsal.ts";

const ROUTES = [
  ["2.8.2", "pontoon", "--rollback"],
  ["3.3.2", "pontoon", "--rollback"],
  ["3.6.2", "pontoon", "--rollback"],
  ["3.9.1", "pontoon", "--rollback"],
  ["3.3.2", "4.0.1"],
  ["3.9.1", "4.2.1"],
];

describeWithKafka("rehearsals", (kafka) => {
  for (const [from, to, ...flags] of ROUTES) {
    it(`from ${from} to ${to} ${flags}`, async () => {
      const report = await assertRehearsal(kafka.workspace, "--from", from, "--to", to, ...flags);
      assert.deepEqual([report.from, report.to], [from, to]);
    }).timeout(REHEARSAL_TIMEOUT_MS);
  }
});
