// A rehearsal's result in words, for both the terminal and the report page.
import type { DenialReport } from "../migration/rehearsal/denied-client.ts";
import type { RehearsalReport } from "../migration/rehearsal/rehearse.ts";
import type { StepReport } from "../migration/rehearsal/steps.ts";
import type { TransactionsReport } from "../migration/rehearsal/verdict.ts";
import { table } from "./output.ts";

export const STEP_HEADINGS = ["Step", "Time", "Longest stall"];

export function renderRehearsal(result: RehearsalReport): string[] {
  const steps = table([STEP_HEADINGS, ...result.steps.map(stepCells)]);
  return ["", ...steps, "", ...table(figureRows(result)), "", verdictOf(result)];
}

export function stepCells({ name, passed, ms, longestStallMs }: StepReport): string[] {
  return [passed ? name : `${name} (FAILED)`, `${(ms / 1000).toFixed(1)} s`, stallText(longestStallMs)];
}

export function figureRows({ restartsPerBroker, traffic, denied }: RehearsalReport): string[][] {
  const restarts = ["Restarts per broker", String(restartsPerBroker)];
  if (!traffic) return [restarts, ["Records", "not read back"]];
  return [
    restarts,
    ["Records acknowledged", String(traffic.acknowledged)],
    ["Lost", String(traffic.lost)],
    ["Duplicated", String(traffic.duplicated)],
    ["Reordered", String(traffic.reordered)],
    ["Failed", String(traffic.failed)],
    ["Missed by the live consumer", String(traffic.missedByConsumer)],
    ["Longest stall", stallText(traffic.longestStallMs)],
    ...traffic.errors.map((error) => ["Client error", error]),
    ...(traffic.transactions ? transactionRows(traffic.transactions) : []),
    ...(denied ? denialRows(denied) : []),
  ];
}

function denialRows({ refused, unanswered, allowed, untested }: DenialReport): string[][] {
  return [
    ["Denied client's attempts", `${refused} refused, ${unanswered} unanswered`],
    ["Denied client succeeded", allowed.length === 0 ? "never" : `YES: ${allowed.join(", ")}`],
    ...(untested.length > 0 ? [["Never refused", untested.join(", ")]] : []),
  ];
}

function transactionRows(report: TransactionsReport): string[][] {
  const { committed, aborted, interrupted, missing, duplicated, reordered, exactlyOnce, errors } = report;
  return [
    ["Transactions", `${committed} committed, ${aborted} aborted on purpose, ${interrupted} interrupted`],
    [
      "Copied exactly once",
      exactlyOnce ? "yes" : `NO: ${missing} missing, ${duplicated} duplicated, ${reordered} reordered`,
    ],
    ...errors.map((error) => ["Copier error", error]),
  ];
}

export function verdictOf({ passed, from, to }: RehearsalReport): string {
  const target = to === "pontoon" ? "Pontoon brokers" : `Kafka ${to} on Pontoon`;
  return `The rehearsal from Kafka ${from} on ZooKeeper to ${target} ${passed ? "passed" : "FAILED"}.`;
}

function stallText(ms: number | null): string {
  return ms === null ? "-" : `${ms} ms`;
}
