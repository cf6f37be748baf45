import type { Command } from "commander";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { yesOption } from "../options.ts";
import { report } from "../output.ts";
import { deadlineOf, LONG_TIMEOUT_SECONDS, type RemoteFlags, remoteVerb } from "../remote.ts";
import { connect, follow, withActivity } from "./remote.ts";
import { renderAdvice } from "./status-lines.ts";

interface Flags extends RemoteFlags {
  readonly force?: boolean;
}

export function finalizeCommand(): Command {
  return remoteVerb("finalize", LONG_TIMEOUT_SECONDS)
    .description("save ZooKeeper's tree on the active controller, and leave ZooKeeper for good; this cannot be undone")
    .option("--force", "go ahead although a partition is offline, or ZooKeeper differs or is lost")
    .addOption(yesOption())
    .addHelpText("after", examples("pontoon migrate finalize", "pontoon migrate finalize --yes --json"))
    .action(finalize);
}

async function finalize(flags: Flags): Promise<void> {
  const { force = false } = flags;
  const client = await connect(flags);
  const before = await client.status(deadlineOf(flags));
  if (before.phase !== "finalized") await confirm(flags, describeChange(before, force));

  const deadlineMs = deadlineOf(flags);
  const backup = await withActivity(client, client.finalize({ force }, deadlineMs));
  const status = await follow(client, deadlineMs, {
    what: "the phase finalized",
    reached: ({ phase }) => phase === "finalized",
  });
  report(flags, { ...status, backup }, [
    `Cluster ${status.clusterId} no longer uses ZooKeeper.`,
    backup
      ? `ZooKeeper's tree is saved in ${backup.file} on controller ${backup.controllerId}. It holds credentials.`
      : "No copy of ZooKeeper's tree was saved.",
    ...renderAdvice(status),
  ]);
}

function describeChange({ clusterId }: MigrationStatus, force: boolean): string[] {
  return [
    `Pontoon will save ZooKeeper's tree, and take cluster ${clusterId} off ZooKeeper for good. This cannot be undone:`,
    "  - ZooKeeper is no longer updated, so tools that read it see stale data.",
    "  - `pontoon migrate rollback` and `pontoon migrate release` are refused from now on.",
    "  - No broker can run in ZooKeeper mode again, and data directories may stop being readable by the old release.",
    "  - The saved tree is a record and no way back: it is out of date at the first change.",
    ...(force ? ["With --force, offline partitions are ignored, and whatever only ZooKeeper holds is lost."] : []),
  ];
}
