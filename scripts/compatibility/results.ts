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
}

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
  const results = readResults();
  const cellOf = (from: string, to: string): string => {
    const result = results.find((each) => each.from === from && each.to === to);
    if (result) return result.passed ? "passed" : "**FAILED**";
    return isOpen(from, to) ? "not run" : "closed";
  };
  const overview = table(
    ["From", ...TARGETS],
    SOURCES.map((from) => [from, ...TARGETS.map((to) => cellOf(from, to))]),
  );
  const header = [
    "From",
    "To",
    "ZooKeeper",
    "Shapes",
    "Back and again",
    "Result",
    "Time",
    "Records",
    "Lost",
    "Longest stall",
  ];
  const rows = results.map(
    ({ from, to, zookeeper = "", shapes = [], rollback, passed, failedStep, seconds, traffic }) => [
      from.replaceAll(",", ", "),
      to,
      zookeeper,
      shapes.join(", "),
      rollback ? "yes" : "",
      passed ? "passed" : `**FAILED** ${failedStep}`.trim(),
      `${seconds} s`,
      ...(traffic
        ? [String(traffic.acknowledged), String(traffic.lost), `${(traffic.longestStallMs / 1000).toFixed(1)} s`]
        : ["", "", ""]),
    ],
  );
  return `${overview}\n\n${table(header, rows)}`;
}
