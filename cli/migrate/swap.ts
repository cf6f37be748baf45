// How the plan of a broker's or a controller's swap is shown, agreed to and carried out.
import type { Plan } from "../../migration/preflight/swap-plan.ts";
import { confirm } from "../confirm.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { report } from "../output.ts";

export interface SwapFlags {
  readonly to: string;
  readonly out: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
  readonly yes?: boolean;
}

/** Returns the plan that was carried out. It is made again after a question, since the cluster may change meanwhile. */
export async function carryOut(
  flags: SwapFlags,
  heading: string,
  shown: Plan,
  planAgain: () => Promise<Plan>,
): Promise<Plan> {
  const { applySwap, checkSwap } = await import("../../migration/preflight/swap-plan.ts");
  checkSwap(shown);
  await confirm(flags, [heading, ...renderPlan(shown)]);
  const plan = flags.yes ? shown : await planAgain();
  applySwap(plan);
  return plan;
}

export function renderPlan({ changes, steps, warnings }: Plan): string[] {
  const difference = changes.flatMap(({ key, before, after }) => [
    ...(before === null ? [] : [`- ${key}=${before}`]),
    ...(after === null ? [] : [`+ ${key}=${after}`]),
  ]);
  return [
    "",
    ...(difference.length > 0 ? difference : ["No setting changes."]),
    "",
    ...steps.map(({ description }) => description),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

/** `node` is the field that names the node in JSON. A dry run ends with its refusals, and exits as the real run would. */
export function reportPlan(flags: SwapFlags, node: object, plan: Plan, lines: readonly string[]): void {
  const { to, out, dryRun = false } = flags;
  const json = {
    ...node,
    to,
    out,
    dryRun,
    running: plan.running !== undefined,
    changes: plan.changes,
    steps: plan.steps.map(({ description }) => description),
    warnings: plan.warnings,
    refusals: plan.refusals.map(({ message, fix }) => ({ message, fix })),
  };
  report(flags, json, [
    ...lines,
    ...plan.refusals.flatMap(({ message, fix }) => [`Would be refused: ${message}`, `Fix: ${fix}`]),
    ...(dryRun ? ["This was a dry run. Nothing was changed."] : []),
  ]);
  if (plan.refusals.length > 0) process.exitCode = EXIT_CODES.refused;
}
