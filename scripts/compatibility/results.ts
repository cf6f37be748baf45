// The latest outcome of each route, kept in a file so that routes can be run again one at a time.
import { readFileSync, writeFileSync } from "node:fs";
import { packagePath } from "../../src/base/package.ts";
import { table } from "../docs/markdown.ts";
import { everyRoute, isOpen, nameOf, type Route, SOURCES, TARGETS } from "./routes.ts";

export interface Result extends Route {
  readonly passed: boolean;
  /** Empty unless a step failed. */
  readonly failedStep: string;
  readonly seconds: number;
  /** Null if the records could not be read back. */
  readonly traffic: { readonly acknowledged: number; readonly lost: number; readonly longestStallMs: number } | null;
  /** Of a route that left. There is a pause in metadata writes for each controller's swap. */
  readonly ending?: {
    readonly restartsPerBroker: number;
    readonly pausesMs: number[];
    readonly metadataVersion: number;
  };
}

const OUTCOME_HEADINGS = ["Result", "Time", "Records", "Lost", "Longest stall"];
const FILE = packagePath("scripts", "compatibility", "results.jsonl");

function readResults(): Result[] {
  return readFileSync(FILE, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** In place of any earlier result of that route. The file is read afresh, since another run may have added to it. */
export function saveResult(result: Result): void {
  const byName = new Map([...readResults(), result].map((each) => [nameOf(each), each]));
  const results = everyRoute().flatMap((route) => byName.get(nameOf(route)) ?? []);
  writeFileSync(FILE, results.map((each) => `${JSON.stringify(each)}\n`).join(""));
}

export function compatibilityTables(): string {
  const all = readResults();
  const results = all.filter(({ leave }) => !leave);
  const cellOf = (from: string, to: string): string => {
    // A route that leaves goes across first, but between a closed pair by way of Pontoon brokers.
    const result = isOpen(from, to) && [...results, ...all].find((each) => each.from === from && each.to === to);
    if (result) return result.passed ? "passed" : "**FAILED**";
    return isOpen(from, to) ? "not run" : "closed";
  };
  const overview = table(
    ["From", ...TARGETS],
    SOURCES.map((from) => [from, ...TARGETS.map((to) => cellOf(from, to))]),
  );
  const rows = results.map((result) => {
    const { from, to, zookeeper = "", shapes = [], rollback } = result;
    return [
      from.replaceAll(",", ", "),
      to,
      zookeeper,
      shapes.join(", "),
      rollback ? "yes" : "",
      ...outcomeCells(result),
    ];
  });
  const details = table(["From", "To", "ZooKeeper", "Shapes", "Back and again", ...OUTCOME_HEADINGS], rows);
  return `${overview}\n\n${details}\n\n${leavingTable(all.filter(({ leave }) => leave))}`;
}

function leavingTable(results: readonly Result[]): string {
  const rows = results.map((result) => {
    const { from, to, secure, ending } = result;
    const figures = ending
      ? [String(ending.restartsPerBroker), ending.pausesMs.map(secondsText).join(", "), String(ending.metadataVersion)]
      : ["", "", ""];
    return [from, to, secure ? "yes" : "", ...outcomeCells(result), ...figures];
  });
  const figures = ["Restarts per broker", "Metadata paused, by swap", "Final level"];
  return table(["Leaving, from", "To", "Secured", ...OUTCOME_HEADINGS, ...figures], rows);
}

function outcomeCells({ passed, failedStep, seconds, traffic }: Result): string[] {
  return [
    passed ? "passed" : `**FAILED** ${failedStep}`.trim(),
    `${seconds} s`,
    ...(traffic
      ? [String(traffic.acknowledged), String(traffic.lost), secondsText(traffic.longestStallMs)]
      : ["", "", ""]),
  ];
}

function secondsText(ms: number): string {
  return `${(ms / 1000).toFixed(1)} s`;
}
