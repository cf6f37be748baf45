import assert from "node:assert/strict";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";

export const REHEARSAL_TIMEOUT_MS = 600_000;

/** Runs `pontoon rehearse`, and fails unless it passes with every record intact. */
export async function assertRehearsal(workspace: Workspace, ...flags: string[]) {
  const command = pontoonCommand(["rehearse", "--json", ...flags]);
  const { exitCode, stdout, stderr } = await workspace.run("rehearse", command, { timeoutMs: REHEARSAL_TIMEOUT_MS });
  assert.equal(exitCode, 0, stderr + stdout);
  const report = JSON.parse(stdout);
  assert.ok(report.passed && report.traffic.acknowledged > 100);
  for (const fault of ["lost", "duplicated", "reordered", "failed", "missedByConsumer"]) {
    assert.equal(report.traffic[fault], 0, fault);
  }
  assert.ok(report.traffic.transactions.exactlyOnce && report.traffic.transactions.aborted > 0);
  if (!report.faults) assert.equal(report.restartsPerBroker, flags.includes("--rollback") ? 3 : 1);
  return { ...report, progress: stderr };
}
