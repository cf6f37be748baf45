import { type Command, InvalidArgumentError } from "commander";
import type { ClusterFacts, SwapTarget } from "../../migration/preflight/broker-guards.ts";
import type { SwapPlan, SwapRequest } from "../../migration/preflight/broker-swap.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { Settings } from "../../src/base/settings.ts";
import { examples } from "../examples.ts";
import { yesOption } from "../options.ts";
import { progress } from "../output.ts";
import { deadlineOf, type RemoteFlags, remoteVerb, SHORT_TIMEOUT_SECONDS } from "../remote.ts";
import { jaasOption, jaasPathFor, withJaas } from "./jaas.ts";
import { connect } from "./remote.ts";
import { carryOut, renderPlan, reportPlan } from "./swap.ts";

interface Flags extends RemoteFlags, SwapRequest {
  readonly dryRun?: boolean;
}

const MODES: Record<SwapTarget, string> = {
  pontoon: "as a Pontoon broker",
  kafka: "in KRaft mode",
  zookeeper: "in ZooKeeper mode",
};
const HOW_TO_START: Record<SwapTarget, string> = {
  pontoon: "by `pontoon start`",
  kafka: "as one of the Apache Kafka releases that `pontoon migrate status` names, or after finalize any from 3.9",
  zookeeper: "as the release that it last ran in ZooKeeper mode",
};

export function brokerCommand(): Command {
  return remoteVerb("broker", SHORT_TIMEOUT_SECONDS)
    .description(
      "write a stopped broker's next config, and prepare its log directories; going back needs no controller",
    )
    .requiredOption("--config <FILE>", "the broker's present config")
    .requiredOption(
      "--to <pontoon|kafka|zookeeper>",
      "a Pontoon broker, Apache Kafka in KRaft mode, or back to ZooKeeper mode",
      parseTarget,
    )
    .requiredOption("--out <FILE>", "where to write the next config")
    .option("--dry-run", "change nothing; on a running broker, also warn if stopping it is unsafe")
    .addOption(jaasOption())
    .addOption(yesOption())
    .addHelpText(
      "after",
      examples(
        "pontoon migrate broker --config server.properties --to pontoon --out pontoon.properties --dry-run",
        "pontoon migrate broker --config server.properties --to kafka --out kraft.properties",
        "pontoon migrate broker --config kraft.properties --to zookeeper --out server.properties",
      ),
    )
    .action(swapBroker);
}

function parseTarget(text: string): SwapTarget {
  if (text === "pontoon" || text === "kafka" || text === "zookeeper") return text;
  throw new InvalidArgumentError("Give pontoon, kafka or zookeeper.");
}

async function swapBroker(given: Flags): Promise<void> {
  // A mistyped path is reported without a wait for the quorum.
  const flags = { ...given, jaas: jaasPathFor(given.config, given) };
  const { planSwap } = await import("../../migration/preflight/broker-swap.ts");
  const status = await clusterOf(flags);
  const plan = await withLoginsTried(flags, planSwap(flags, status));
  const heading = `Broker ${plan.brokerId} of cluster ${status.clusterId} will next start ${MODES[flags.to]}.`;
  if (flags.dryRun) return preview(flags, heading, plan);

  const done = await carryOut(flags, heading, plan, async () => planSwap(flags, await clusterOf(flags)));
  reportPlan(flags, { brokerId: plan.brokerId }, done, [
    `Wrote ${flags.out}.`,
    `Next: start broker ${plan.brokerId} with it, ${HOW_TO_START[flags.to]}.`,
    "Wait until its partitions are in sync before you stop another broker.",
  ]);
}

/** A login that fails is better found now than by a broker that will not start. */
async function withLoginsTried({ to }: Flags, plan: SwapPlan): Promise<SwapPlan> {
  if (to === "zookeeper" || plan.refusals.length > 0) return plan;
  const { listenerProblems, quorumLoginProblems } = await import("../../migration/preflight/broker-logins.ts");
  const names = to === "pontoon" ? plan.next.listeners("listeners", []).map(({ name }) => name) : [];
  return {
    ...plan,
    refusals: [...(await listenerProblems(plan.next, names)), ...(await quorumLoginProblems(plan.next))],
  };
}

/** The way back must stay open when the controllers are lost, so for that ZooKeeper can answer in their place. */
async function clusterOf(flags: Flags): Promise<ClusterFacts> {
  if (flags.to !== "zookeeper") {
    const { clusterFactsFromApache } = await import("../../migration/preflight/apache-quorum.ts");
    const underApache = await clusterFactsFromApache(withJaas(Settings.fromFile(flags.config), flags), (reasons) =>
      progress(`No voter in ${flags.config} answers (${reasons}). Asking --control instead.`),
    );
    if (underApache) return underApache;
  }
  try {
    return await (await connect(flags)).status(deadlineOf(flags));
  } catch (error) {
    if (flags.to !== "zookeeper" || !(error instanceof OperatorError)) throw error;
    progress(`${error.message} Asking ZooKeeper instead.`);
    const { readLegacySettings } = await import("../../migration/preflight/broker-config.ts");
    const { clusterFactsFromZooKeeper } = await import("../../migration/preflight/broker-way-back.ts");
    return clusterFactsFromZooKeeper(withJaas(readLegacySettings(flags.config), flags));
  }
}

async function preview(flags: Flags, heading: string, plan: SwapPlan): Promise<void> {
  const { stopRisks } = await import("../../migration/preflight/broker-stop-risk.ts");
  const { dialOf } = await import("../../migration/preflight/broker-logins.ts");
  const risks = plan.running
    ? await stopRisks(plan.settings, plan.brokerId, await dialOf(withJaas(plan.settings, flags), "pontoon-cli"))
    : [];
  const checked = { ...plan, warnings: [...plan.warnings, ...risks] };
  const canStop = plan.running && risks.length === 0;
  reportPlan(flags, { brokerId: plan.brokerId }, checked, [
    heading,
    ...renderPlan(checked),
    ...(canStop ? ["The broker is running. Stopping it leaves every partition with enough in-sync replicas."] : []),
  ]);
}
