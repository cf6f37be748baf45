import type { Command } from "commander";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { yesOption } from "../options.ts";
import { report } from "../output.ts";
import { deadlineOf, LONG_TIMEOUT_SECONDS, type RemoteFlags, remoteVerb } from "../remote.ts";
import { connect, follow } from "./remote.ts";
import { renderAdvice } from "./status-lines.ts";

export function rollbackCommand(): Command {
  return remoteVerb("rollback", LONG_TIMEOUT_SECONDS)
    .description(
      "hand the cluster back to a ZooKeeper controller, once upgraded brokers are swapped back; safe to interrupt and repeat",
    )
    .addOption(yesOption())
    .addHelpText("after", examples("pontoon migrate rollback", "pontoon migrate rollback --yes --timeout 3600"))
    .action(rollback);
}

async function rollback(flags: RemoteFlags): Promise<void> {
  const client = await connect(flags);
  const before = await client.status(deadlineOf(flags));
  if (before.phase === "finalized") {
    throw new OperatorError(
      `Cluster ${before.clusterId} is finalized, and ZooKeeper is out of date, so there is no way back.`,
      "Keep the cluster on Pontoon's quorum.",
      "refused",
    );
  }
  // A repeat only follows what was agreed to before.
  if (before.phase !== "rolling-back" && before.phase !== "zookeeper") {
    await confirm(flags, [
      `Pontoon will hand cluster ${before.clusterId} back to a ZooKeeper controller.`,
      swapsLeft(before) ?? "No broker restarts.",
    ]);
  }

  const deadlineMs = deadlineOf(flags);
  await client.rollback(deadlineMs);
  const status = await follow(client, deadlineMs, {
    what: "the hand-back",
    reached: ({ phase, takenOver }) => takenOver || phase === "zookeeper",
    describe: (current) => swapsLeft(current) ?? current.activity,
  });
  if (status.takenOver) {
    throw new OperatorError(
      `The rollback was called off by a new start, and the phase is ${status.phase}.`,
      "Find out who started the migration again before you repeat the rollback.",
    );
  }
  report(flags, status, [`Cluster ${status.clusterId} is back on ZooKeeper.`, ...renderAdvice(status)]);
}

function swapsLeft({ brokers }: MigrationStatus): string | undefined {
  const ids = brokers.filter(({ kind }) => kind !== "legacy").map(({ id }) => id);
  if (ids.length === 0) return undefined;
  return (
    `Brokers still to swap back: ${ids.join(", ")}. ` +
    "One at a time: stop it, run `pontoon migrate broker --to zookeeper`, and start its old release."
  );
}
