import type { Command } from "commander";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import type { PreflightReport } from "../../migration/preflight/finding.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { allowDownOption, yesOption } from "../options.ts";
import { progress, report } from "../output.ts";
import { deadlineOf, LONG_TIMEOUT_SECONDS, type RemoteFlags, remoteVerb } from "../remote.ts";
import { renderFindings } from "./findings.ts";
import { connect, follow, withActivity } from "./remote.ts";
import { renderAdvice } from "./status-lines.ts";

interface Flags extends RemoteFlags {
  readonly allowDown?: readonly number[];
}

export function migrateStartCommand(): Command {
  return remoteVerb("start", LONG_TIMEOUT_SECONDS)
    .description("make Pontoon the cluster's controller; no broker restarts")
    .addOption(allowDownOption())
    .addOption(yesOption())
    .addHelpText(
      "after",
      examples("pontoon migrate start --control c1:9094,c2:9094,c3:9094", "pontoon migrate start --allow-down 4 --yes"),
    )
    .action(start);
}

async function start(flags: Flags): Promise<void> {
  const { allowDown = [] } = flags;
  const client = await connect(flags);
  const before = await client.status(deadlineOf(flags));

  // Starting runs preflight itself. This earlier run is for a person, who should see the warnings before agreeing.
  const previewed = !flags.yes && before.phase === "zookeeper";
  if (previewed) {
    const preview = await withActivity(client, client.preflight(allowDown, deadlineOf(flags)));
    if (!preview.passed) return refuse(flags, before, preview);
    progress(...renderFindings(preview), "");
  }
  await confirm(flags, [
    `Pontoon will import cluster ${before.clusterId} from ZooKeeper, and take over as its controller.`,
    ...(allowDown.length > 0 ? [`These brokers may be down: ${allowDown.join(", ")}.`] : []),
    "No broker restarts. ZooKeeper is kept up to date, and `pontoon migrate rollback` undoes this.",
  ]);

  const deadlineMs = deadlineOf(flags);
  const preflight = await withActivity(client, client.start(allowDown, deadlineMs));
  if (!preflight.passed) return refuse(flags, before, preflight);
  if (!previewed && preflight.findings.length > 0) progress(...renderFindings(preflight), "");
  const status = await follow(client, deadlineMs, {
    what: "the takeover",
    reached: ({ phase, takenOver }) => takenOver || phase === "zookeeper",
  });
  if (status.phase === "zookeeper") {
    throw new OperatorError(
      `The takeover ended, and the cluster is on ZooKeeper. ${status.notice || "It was rolled back."}`,
      "Mend the cause, then run `pontoon migrate start` again.",
    );
  }
  report(flags, { ...status, preflight }, [
    `Pontoon is the controller of cluster ${status.clusterId}. The phase is ${status.phase}.`,
    ...renderAdvice(status),
  ]);
}

function refuse(flags: Flags, status: MigrationStatus, preflight: PreflightReport): void {
  report(flags, { ...status, preflight }, [...renderFindings(preflight), "Nothing was changed."]);
  process.exitCode = EXIT_CODES.refused;
}
