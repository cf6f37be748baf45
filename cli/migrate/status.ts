import { type Command, Option } from "commander";
import { PHASES, type Phase } from "../../migration/mirror/phase.ts";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import type { MigrationClient } from "../../migration/phases/service-client.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { examples } from "../examples.ts";
import { report } from "../output.ts";
import { deadlineOf, LONG_TIMEOUT_SECONDS, type RemoteFlags, remoteVerb, SHORT_TIMEOUT_SECONDS } from "../remote.ts";
import { connect, follow } from "./remote.ts";
import { phaseTrail, renderStatus } from "./status-lines.ts";

interface Flags extends RemoteFlags {
  readonly watch?: boolean;
  readonly wait?: Phase;
}

export function statusCommand(): Command {
  const wait = new Option("--wait <PHASE>", `wait for this phase, by default for ${LONG_TIMEOUT_SECONDS} s`);
  return remoteVerb("status", SHORT_TIMEOUT_SECONDS)
    .description("show the phase, the brokers and the next step")
    .option("--watch", "follow the status, in place on a terminal, by default until Ctrl-C")
    .addOption(wait.choices(PHASES).conflicts("watch"))
    .addHelpText(
      "after",
      examples(
        "pontoon migrate status --control c1:9094,c2:9094,c3:9094",
        "pontoon migrate status --watch",
        "pontoon migrate status --wait upgraded --timeout 3600 --json",
      ),
    )
    .action(async (flags: Flags, command: Command) => {
      const deadlineOr = (timeout: number): number =>
        deadlineOf(command.getOptionValueSource("timeout") === "default" ? { ...flags, timeout } : flags);
      if (flags.watch) return watch(flags, deadlineOr(Number.POSITIVE_INFINITY));
      const client = await connect(flags);
      const status = flags.wait
        ? await waitForPhase(client, flags.wait, deadlineOr(LONG_TIMEOUT_SECONDS))
        : await client.status(deadlineOf(flags));
      report(flags, status, renderStatus(status));
    });
}

async function watch(flags: Flags, deadlineMs: number): Promise<void> {
  // A watch changes nothing, so it can end at once when its reader has gone.
  process.stdout.on("error", () => process.exit());
  const { isLive, LiveLines } = await import("../live.ts");
  const live = isLive(process.stdout) && !flags.json ? new LiveLines(process.stdout) : undefined;
  let lines: string[] = [];
  const waiting = (reason: string): void => live?.show(lines, `OUT OF DATE. ${reason}`);
  const client = await connect(flags, live && waiting);
  try {
    for await (const status of client.watch(deadlineMs)) {
      lines = [...renderStatus(status), ""];
      if (live) live.show([phaseTrail(status.phase), "", ...lines], "Unchanged for");
      else report(flags, status, [`--- ${new Date().toISOString()}`, ...lines]);
    }
  } finally {
    live?.keep(...lines);
  }
}

async function waitForPhase(client: MigrationClient, wanted: Phase, deadlineMs: number): Promise<MigrationStatus> {
  const reached = ({ phase }: MigrationStatus): boolean => phase === wanted || phase === "finalized";
  const status = await follow(client, deadlineMs, { what: `the phase ${wanted}`, reached });
  if (status.phase === wanted) return status;
  throw new OperatorError(
    `The migration is finalized, so the phase will never be ${wanted}.`,
    "There is nothing left to wait for.",
  );
}
