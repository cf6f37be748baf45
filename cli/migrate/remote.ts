// What the verbs of the migration share: the client, and progress.
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import type { MigrationClient } from "../../migration/phases/service-client.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { invariant, OperatorError } from "../../src/base/errors.ts";
import { clientOptionsOf, PROGRESS_INTERVAL_MS, progressLog, type RemoteFlags } from "../remote.ts";

export async function connect(flags: RemoteFlags, show = progressLog()): Promise<MigrationClient> {
  const { MigrationClient } = await import("../../migration/phases/service-client.ts");
  return new MigrationClient(await clientOptionsOf(flags, show));
}

/** Shows the controller's activity for as long as a call takes. */
export async function withActivity<Result>(client: MigrationClient, call: Promise<Result>): Promise<Result> {
  const settled = new AbortController();
  const show = progressLog();
  const poll = async (): Promise<void> => {
    for (;;) {
      await delay(systemClock, PROGRESS_INTERVAL_MS, settled.signal);
      if (settled.signal.aborted) return;
      // Whatever fails this fails the call too, which then reports it.
      const status = await client.status(systemClock.nowMs() + PROGRESS_INTERVAL_MS).catch(() => undefined);
      show(status?.activity ?? "");
    }
  };
  const [result] = await Promise.all([call.finally(() => settled.abort()), poll()]);
  return result;
}

export interface Goal {
  /** Completes "Still waiting for ...". */
  readonly what: string;
  readonly reached: (status: MigrationStatus) => boolean;
  /** The progress line; by default, the controller's activity. */
  readonly describe?: (status: MigrationStatus) => string;
}

/** Follows the status, with progress, and returns the first one that reaches the goal. */
export async function follow(client: MigrationClient, deadlineMs: number, goal: Goal): Promise<MigrationStatus> {
  const { what, reached, describe = (status) => status.activity } = goal;
  const show = progressLog();
  let last: MigrationStatus | undefined;
  try {
    for await (last of client.watch(deadlineMs)) {
      if (reached(last)) return last;
      show(describe(last));
    }
  } catch (error) {
    if (!(last && error instanceof OperatorError && error.kind === "timeout")) throw error;
    throw new OperatorError(
      `Still waiting for ${what} at the timeout. The phase was last ${last.phase}. ${describe(last)}`.trimEnd(),
      "The controllers carry on without this command. Follow them with `pontoon migrate status --watch`.",
      "timeout",
    );
  }
  invariant(false, "a watch ends only by failing");
}
