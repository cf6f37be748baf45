import type { Command } from "commander";
import { MAX_DIFFERENCES_LISTED, type VerifyReport } from "../../migration/phases/migration.ts";
import { examples } from "../examples.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { count, progress, report } from "../output.ts";
import { deadlineOf, LONG_TIMEOUT_SECONDS, type RemoteFlags, remoteVerb } from "../remote.ts";
import { connect, withActivity } from "./remote.ts";

export function verifyCommand(): Command {
  return remoteVerb("verify", LONG_TIMEOUT_SECONDS)
    .description("compare the metadata log with ZooKeeper, and with what each broker says, its defaults included")
    .addHelpText("after", examples("pontoon migrate verify", "pontoon migrate verify --json"))
    .action(async (flags: RemoteFlags) => {
      const client = await connect(flags);
      progress("Comparing the metadata log with ZooKeeper and the brokers.");
      const result = await withActivity(client, client.verify(deadlineOf(flags), MAX_DIFFERENCES_LISTED));
      report(flags, result, renderVerify(result));
      if (!result.passed) process.exitCode = EXIT_CODES.failed;
    });
}

function renderVerify(result: VerifyReport): string[] {
  const { passed, topicsCompared, partitionsCompared, brokersCompared, differenceCount } = result;
  const compared = `${count(topicsCompared, "topic")}, ${count(partitionsCompared, "partition")} and ${count(brokersCompared, "broker")}`;
  return [
    ...renderDifferences(result),
    `Verify ${passed ? "passed" : "failed"}: ${count(differenceCount, "difference")} in ${compared}.`,
  ];
}

export function renderDifferences({
  differences,
  differenceCount,
}: Pick<VerifyReport, "differences" | "differenceCount">): string[] {
  const unlisted = differenceCount - differences.length;
  return [
    ...differences.flatMap(({ path, inZooKeeper, inLog, node }) => [
      path,
      node ? `  ${`on node ${node.id}:`.padEnd(13)} ${node.says}` : `  in ZooKeeper: ${inZooKeeper}`,
      `  in the log:   ${inLog}`,
    ]),
    ...(unlisted > 0 ? [`... and ${unlisted} more`] : []),
  ];
}
