// A rehearsal's result in words, for both the terminal and the report page.
import type { DenialReport } from "../migration/rehearsal/denied-client.ts";
import type { InjectedFault } from "../migration/rehearsal/faults/injector.ts";
import type { FaultReport } from "../migration/rehearsal/faults/rehearsal.ts";
import type { LeaveReport } from "../migration/rehearsal/leave.ts";
import type { RehearsalReport } from "../migration/rehearsal/rehearse.ts";
import type { StepReport } from "../migration/rehearsal/steps.ts";
import type { TransactionsReport } from "../migration/rehearsal/verdict.ts";
import { table } from "./output.ts";

/** A controller's swap stays below this unless the machine is overloaded. */
const USUAL_PAUSE_MS = 3_000;

export const STEP_HEADINGS = ["Step", "Time", "Longest stall"];
export const FAULT_HEADINGS = ["At", "Phase", "Fault", "For"];

export function renderRehearsal(result: RehearsalReport): string[] {
  const steps = table([STEP_HEADINGS, ...result.steps.map(stepCells)]);
  const faults = result.faults ? [...table([FAULT_HEADINGS, ...result.faults.injected.map(faultCells)]), ""] : [];
  const replay = result.faults && !result.passed ? [`Replay it with: ${result.faults.replay}`] : [];
  return ["", ...steps, "", ...faults, ...table(figureRows(result)), "", verdictOf(result), ...replay];
}

export function faultCells({ atMs, phase, description, forMs }: InjectedFault): string[] {
  return [secondsText(atMs), phase, description, secondsText(forMs)];
}

function secondsText(ms: number): string {
  return `${(ms / 1000).toFixed(1)} s`;
}

export function stepCells({ name, passed, ms, longestStallMs }: StepReport): string[] {
  return [passed ? name : `${name} (FAILED)`, secondsText(ms), stallText(longestStallMs)];
}

export function figureRows({ restartsPerBroker, traffic, denied, faults, leave }: RehearsalReport): string[][] {
  const opening = [...(faults ? faultRows(faults) : []), ["Restarts per broker", String(restartsPerBroker)]];
  if (!traffic) return [...opening, ["Records", "not read back"]];
  return [
    ...opening,
    ...(leave ? leaveRows(leave) : []),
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

function faultRows({ seed, injected, setbacks, adminChanges }: FaultReport): string[][] {
  return [
    ["Seed", String(seed)],
    ["Faults", String(injected.length)],
    ...setbacks.map((setback) => ["Tried again after", setback]),
    ["Admin changes", `${adminChanges.acknowledged} acknowledged, ${adminChanges.unanswered} in doubt`],
  ];
}

function leaveRows({ swaps, metadataVersion }: LeaveReport): string[][] {
  return [
    ...swaps.map(({ controllerId, wasActive, pauseMs }) => [
      `Metadata paused for controller ${controllerId}`,
      `${pauseMs} ms${wasActive ? ", as the active one" : ""}${pauseMs < USUAL_PAUSE_MS ? "" : ": LONGER THAN EXPECTED"}`,
    ]),
    ["Final metadata.version", String(metadataVersion)],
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

export function verdictOf({ passed, from, to, leave }: RehearsalReport): string {
  const target = to === "pontoon" ? "Pontoon brokers" : `Kafka ${to} ${leave ? "alone" : "on Pontoon"}`;
  return `The rehearsal from Kafka ${from} on ZooKeeper to ${target} ${passed ? "passed" : "FAILED"}.`;
}

function stallText(ms: number | null): string {
  return ms === null ? "-" : `${ms} ms`;
}
