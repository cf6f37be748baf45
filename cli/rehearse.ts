import { Command, InvalidArgumentError } from "commander";
import type { RehearsalReport, RehearsalRequest } from "../migration/rehearsal/rehearse.ts";
import { isShape, SHAPES, type Shape } from "../migration/rehearsal/shapes.ts";
import { splitList } from "../src/base/settings.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { examples, jsonOption } from "./options.ts";
import { progress, report, table } from "./output.ts";

interface Flags extends RehearsalRequest {
  readonly json?: boolean;
}

export function rehearseCommand(): Command {
  return new Command("rehearse")
    .description("migrate a throwaway Kafka cluster on this machine, under traffic, and report")
    .option(
      "--from <RELEASE,...>",
      "the Apache Kafka release to start in ZooKeeper mode, or up to three to mix (default: 3.9.1)",
    )
    .option(
      "--to <pontoon|RELEASE>",
      "what replaces it: Pontoon brokers (the default), or a Kafka release such as 4.2.1",
    )
    .option("--rollback", "go all the way across, back to plain ZooKeeper mode, and across again")
    .option(
      "--shape <SHAPE,...>",
      `how the cluster differs from a plain one: ${Object.keys(SHAPES).join(", ")}`,
      parseShapes,
    )
    .option("--zookeeper-release <RELEASE>", "such as 3.7.2 (default: the one that the oldest --from ships)")
    .option(
      "--kafka-home <DIR>",
      "an unpacked Kafka download, in place of jars from Maven; give it twice for both releases",
      (home: string, earlier: readonly string[] = []) => [...earlier, home],
    )
    .addOption(jsonOption())
    .addHelpText(
      "after",
      `
Shapes:
${table(Object.entries(SHAPES).map(([name, { meaning }]) => ["", name, meaning])).join("\n")}

Needs a JDK (17 or later), and Maven for any release without a --kafka-home. Jars are fetched once, into
PONTOON_CACHE_DIR (default: ~/.cache/pontoon). Set PONTOON_KEEP=1 to keep the run's logs and data.
${examples(
  "pontoon rehearse",
  "pontoon rehearse --from 2.8.2 --rollback",
  "pontoon rehearse --from 3.3.2,3.9.1 --shape ensemble,chroot,racks",
  "pontoon rehearse --from 3.6.2 --to 4.0.1 --json",
  "pontoon rehearse --kafka-home /opt/kafka_2.13-3.9.1 --kafka-home /opt/kafka_2.13-4.2.1",
)}`,
    )
    .action(async (flags: Flags) => {
      const { rehearse } = await import("../migration/rehearsal/rehearse.ts");
      const result = await rehearse(flags, { keep: process.env["PONTOON_KEEP"] === "1", say: progress });
      const { failure } = result;
      if (failure) progress(...`Error: ${failure.message}`.split("\n"), `Fix: ${failure.fix}`);
      report(flags, result, renderRehearsal(result));
      if (!result.passed) process.exitCode = EXIT_CODES.failed;
    });
}

function parseShapes(text: string, earlier: readonly Shape[] = []): Shape[] {
  const names = splitList(text);
  if (names.length > 0 && names.every(isShape)) return [...new Set([...earlier, ...names])];
  throw new InvalidArgumentError(`Give one or more of ${Object.keys(SHAPES).join(", ")}.`);
}

export function renderRehearsal({ passed, from, to, steps, restartsPerBroker, traffic }: RehearsalReport): string[] {
  const stall = (ms: number | null): string => (ms === null ? "-" : `${ms} ms`);
  const stepRows = steps.map((step) => [
    step.passed ? step.name : `${step.name} (FAILED)`,
    `${(step.ms / 1000).toFixed(1)} s`,
    stall(step.longestStallMs),
  ]);
  const trafficRows = traffic
    ? [
        ["Records acknowledged", String(traffic.acknowledged)],
        ["Lost", String(traffic.lost)],
        ["Duplicated", String(traffic.duplicated)],
        ["Reordered", String(traffic.reordered)],
        ["Failed", String(traffic.failed)],
        ["Missed by the live consumer", String(traffic.missedByConsumer)],
        ["Longest stall", stall(traffic.longestStallMs)],
        ...traffic.errors.map((error) => ["Client error", error]),
      ]
    : [["Records", "not read back"]];
  return [
    "",
    ...table([["Step", "Time", "Longest stall"], ...stepRows]),
    "",
    ...table([["Restarts per broker", String(restartsPerBroker)], ...trafficRows]),
    "",
    `The rehearsal from Kafka ${from} on ZooKeeper to ${to === "pontoon" ? "Pontoon brokers" : `Kafka ${to} on Pontoon`} ${passed ? "passed" : "FAILED"}.`,
  ];
}
