import type { Command } from "commander";
import type { VerifyReport } from "../../migration/phases/migration.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { examples } from "../options.ts";
import { count, progress, report } from "../output.ts";
import { connect, deadlineOf, LONG_TIMEOUT_SECONDS, type RemoteFlags, remoteVerb, withActivity } from "./remote.ts";

export function verifyCommand(): Command {
  return remoteVerb("verify", LONG_TIMEOUT_SECONDS)
    .description("compare ZooKeeper with Pontoon's metadata log")
    .addHelpText("after", examples("pontoon migrate verify", "pontoon migrate verify --json"))
    .action(async (flags: RemoteFlags) => {
      const client = await connect(flags);
      progress("Comparing ZooKeeper with the metadata log.");
      const result = await withActivity(client, client.verify(deadlineOf(flags)));
      report(flags, result, renderVerify(result));
      if (!result.passed) process.exitCode = EXIT_CODES.failed;
    });
}

function renderVerify(result: VerifyReport): string[] {
  const { passed, topicsCompared, partitionsCompared, differenceCount, differences } = result;
  const unlisted = differenceCount - differences.length;
  const compared = `${count(topicsCompared, "topic")} and ${count(partitionsCompared, "partition")}`;
  return [
    ...differences.flatMap(({ path, inZooKeeper, inLog }) => [
      path,
      `  in ZooKeeper: ${inZooKeeper}`,
      `  in the log:   ${inLog}`,
    ]),
    ...(unlisted > 0 ? [`... and ${unlisted} more`] : []),
    `Verify ${passed ? "passed" : "failed"}: ${count(differenceCount, "difference")} in ${compared}.`,
  ];
}
