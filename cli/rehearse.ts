import { Command, InvalidArgumentError, Option } from "commander";
import type { RehearsalRequest } from "../migration/rehearsal/rehearse.ts";
import { isShape, SHAPES, type Shape } from "../migration/rehearsal/shapes.ts";
import { OperatorError } from "../src/base/errors.ts";
import { splitList } from "../src/base/settings.ts";
import { examples } from "./examples.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { type JaasFlags, jaasOption } from "./migrate/jaas.ts";
import { allowDownOption, jsonOption, wholeNumber } from "./options.ts";
import { progress, report, table } from "./output.ts";
import { renderRehearsal } from "./rehearse-summary.ts";

interface Flags extends RehearsalRequest, JaasFlags {
  readonly json?: boolean;
  readonly report?: string;
  readonly copyOf?: string;
  readonly config?: string;
  readonly allowDown?: readonly number[];
}

export function rehearseCommand(): Command {
  return new Command("rehearse")
    .option(
      "--from <RELEASE,...>",
      "the Apache Kafka release to start in ZooKeeper mode, or up to three to mix (default: 3.9.1)",
    )
    .option(
      "--to <pontoon|RELEASE>",
      "what replaces it: Pontoon brokers (the default), or a Kafka release such as 4.2.1",
    )
    .option("--rollback", "go all the way across, back to plain ZooKeeper mode, and across again")
    .addOption(
      new Option(
        "--leave",
        "end on Apache Kafka alone, controllers included; by way of Pontoon brokers if --to is closed to --from",
      ).conflicts(["faults", "seed", "copyOf"]),
    )
    .option("--secure", "with TLS, SCRAM, ACLs and a secured ZooKeeper, while a denied client keeps trying")
    .option("--faults", "kill and pause controllers, brokers and ZooKeeper, and cut their links, in every phase")
    .addOption(
      new Option("--seed <N>", "fixes the plan of faults, and implies --faults (default: a random one)")
        .argParser(wholeNumber(0, Number.MAX_SAFE_INTEGER))
        .implies({ faults: true }),
    )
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
    .option("--report <FILE>", "also write the result as one self-contained HTML page, for a change review")
    .addOption(
      new Option(
        "--copy-of <ZK>",
        "instead, import a local copy of this ZooKeeper's tree; it is only read, and no broker is called",
      ).conflicts(["from", "to", "rollback", "secure", "shape", "report", "faults", "seed"]),
    )
    .option("--config <FILE>", "with --copy-of: a broker's file, for its ZooKeeper login, defaults and password secret")
    .addOption(jaasOption())
    .addOption(allowDownOption("with --copy-of: pass although these brokers are down"))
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
  "pontoon rehearse --from 2.8.2 --rollback --report rehearsal.html",
  "pontoon rehearse --from 3.3.2,3.9.1 --shape ensemble,chroot,racks",
  "pontoon rehearse --faults --seed 7 --to 4.2.1",
  "pontoon rehearse --from 2.8.2 --to 4.2.1 --leave",
  "pontoon rehearse --secure --from 3.3.2",
  "pontoon rehearse --from 3.6.2 --to 4.0.1 --json",
  "pontoon rehearse --copy-of zk1:2181,zk2:2181/kafka",
  "pontoon rehearse --kafka-home /opt/kafka_2.13-3.9.1 --kafka-home /opt/kafka_2.13-4.2.1",
)}`,
    )
    .action(rehearseMigration);
}

async function rehearseMigration(flags: Flags): Promise<void> {
  if (flags.copyOf !== undefined) return (await import("./rehearse-copy.ts")).rehearseCopy(flags.copyOf, flags);
  if (flags.config !== undefined || flags.jaas !== undefined || flags.allowDown) {
    throw new OperatorError(
      "--config, --jaas and --allow-down go with --copy-of.",
      "See `pontoon rehearse --help`.",
      "usage",
    );
  }
  const [{ rehearse }, { stepProgress }, { checkWritable, writeReportPage }] = await Promise.all([
    import("../migration/rehearsal/rehearse.ts"),
    import("./live.ts"),
    import("./rehearse-page.ts"),
  ]);
  if (flags.report !== undefined) checkWritable(flags.report);
  const shown = stepProgress();
  const result = await rehearse(flags, { ...shown, keep: process.env["PONTOON_KEEP"] === "1" }).finally(shown.close);
  const { failure } = result;
  if (failure) progress(...`Error: ${failure.message}`.split("\n"), `Fix: ${failure.fix}`);
  report(flags, { ...result, latencies: undefined }, renderRehearsal(result));
  if (!result.passed) process.exitCode = EXIT_CODES.failed;
  if (flags.report === undefined) return;
  writeReportPage(flags.report, result);
  progress(`Wrote the report to ${flags.report}`);
}

function parseShapes(text: string, earlier: readonly Shape[] = []): Shape[] {
  const names = splitList(text);
  if (names.length > 0 && names.every(isShape)) return [...new Set([...earlier, ...names])];
  throw new InvalidArgumentError(`Give one or more of ${Object.keys(SHAPES).join(", ")}.`);
}
