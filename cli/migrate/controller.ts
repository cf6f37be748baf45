import { Command, InvalidArgumentError } from "commander";
import type { ControllerTarget } from "../../migration/preflight/controller-swap.ts";
import { examples } from "../examples.ts";
import { jsonOption, wholeNumber, yesOption } from "../options.ts";
import { type JaasFlags, jaasOption, jaasPathFor } from "./jaas.ts";
import { carryOut, renderPlan, reportPlan, type SwapFlags } from "./swap.ts";

interface Flags extends SwapFlags, JaasFlags {
  readonly config: string;
  readonly to: ControllerTarget;
  readonly timeout: number;
}

const TIMEOUT_SECONDS = 15;
const KINDS: Record<ControllerTarget, string> = { kafka: "Apache Kafka", pontoon: "a Pontoon controller" };
const HOW_TO_START: Record<ControllerTarget, string> = {
  kafka: "by `kafka-server-start.sh` of Kafka 3.9 or later. Do not format its directory",
  pontoon: "by `pontoon start`",
};

export function controllerCommand(): Command {
  return new Command("controller")
    .description("after finalize, write a stopped controller's config for Apache Kafka, or an Apache one's for Pontoon")
    .requiredOption("--config <FILE>", "the controller's present config, whose login is used to ask the other voters")
    .requiredOption("--to <kafka|pontoon>", "what will run on its directory next", parseTarget)
    .requiredOption("--out <FILE>", "where to write the next config")
    .option("--dry-run", "change nothing; on a running controller, also say whether the quorum can spare it")
    .option("--timeout <SECONDS>", "how long the other voters get to catch up", wholeNumber(1, 3600), TIMEOUT_SECONDS)
    .addOption(jaasOption())
    .addOption(jsonOption())
    .addOption(yesOption())
    .addHelpText(
      "after",
      examples(
        "pontoon migrate controller --config controller-3000.properties --to kafka --out kraft-3000.properties --dry-run",
        "pontoon migrate controller --config controller-3000.properties --to kafka --out kraft-3000.properties",
        "pontoon migrate controller --config kraft-3000.properties --to pontoon --out controller-3000.properties",
      ),
    )
    .action(swapController);
}

function parseTarget(text: string): ControllerTarget {
  if (text === "kafka" || text === "pontoon") return text;
  throw new InvalidArgumentError("Give kafka or pontoon.");
}

async function swapController(flags: Flags): Promise<void> {
  const request = { ...flags, jaas: jaasPathFor(flags.config, flags), timeoutMs: flags.timeout * 1000 };
  const { planControllerSwap } = await import("../../migration/preflight/controller-swap.ts");
  const plan = await planControllerSwap(request);
  const { controllerId, clusterId } = plan;
  const heading = `Controller ${controllerId} of cluster ${clusterId} will next start as ${KINDS[flags.to]}.`;
  if (flags.dryRun) {
    const canStop = plan.running && plan.refusals.length === 0;
    const verdict = canStop ? ["The controller is running, and may be stopped for this."] : [];
    return reportPlan(flags, { controllerId }, plan, [heading, ...renderPlan(plan), ...verdict]);
  }

  const done = await carryOut(flags, heading, plan, () => planControllerSwap(request));
  reportPlan(flags, { controllerId }, done, [
    `Wrote ${flags.out}.`,
    `Next: start controller ${controllerId} with it, ${HOW_TO_START[flags.to]}.`,
    "Before you stop another controller, run this command for that one with --dry-run.",
  ]);
}
