// `npm run compatibility`: rehearses each route in turn, and writes the tables of docs/compatibility.md.
import { writeFileSync } from "node:fs";
import { Command } from "commander";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";
import type { RehearsalReport } from "../../migration/rehearsal/rehearse.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { renderPage } from "../docs/sections.ts";
import { type Result, saveResult } from "./results.ts";
import { everyRoute, flagsOf, nameOf, ROUTES, type Route } from "./routes.ts";

/** It includes fetching the releases. */
const ROUTE_TIMEOUT_MS = 30 * 60_000;

async function rehearse(route: Route): Promise<Result> {
  const command = pontoonCommand(["rehearse", "--json", ...flagsOf(route)]);
  const { stdout, stderr } = await Workspace.use({}, (workspace) =>
    workspace.run("rehearse", command, { timeoutMs: ROUTE_TIMEOUT_MS }),
  );
  // A rehearsal that cannot begin gives only an error.
  const report: Partial<RehearsalReport> = JSON.parse(stdout || "{}");
  const { passed = false, zookeeper, steps = [], traffic, leave, restartsPerBroker = 0 } = report;
  if (!passed) console.error(stderr, JSON.stringify(traffic));
  return {
    ...route,
    zookeeper,
    passed,
    failedStep: steps.find((step) => !step.passed)?.name ?? "",
    seconds: Math.round(steps.reduce((sum, { ms }) => sum + ms, 0) / 1000),
    traffic: traffic
      ? { acknowledged: traffic.acknowledged, lost: traffic.lost, longestStallMs: traffic.longestStallMs }
      : null,
    ending: leave
      ? {
          restartsPerBroker,
          pausesMs: leave.swaps.map(({ pauseMs }) => pauseMs),
          metadataVersion: leave.metadataVersion,
        }
      : undefined,
  };
}

const program = new Command("npm run compatibility --")
  .argument("[FROM:TO[:leave]...]", "run only these routes, and keep the other results")
  .option("--every-pair", "also run each open pair of source and target that the usual routes leave out")
  .option("--list", "print the routes, and run none")
  .parse();
const { everyPair, list } = program.opts();
const named = program.args.map(
  (name) =>
    everyRoute().find((route) => nameOf(route) === name) ??
    program.error(`There is no route ${name}. See --list --every-pair.`),
);
const usual = everyPair ? everyRoute() : ROUTES;

for (const route of named.length > 0 ? named : usual) {
  console.log(`${nameOf(route).padEnd(26)} pontoon rehearse ${flagsOf(route).join(" ")}`);
  if (list) continue;
  const result = await rehearse(route);
  console.log(`  ${result.passed ? "passed" : "FAILED"} after ${result.seconds} s`);
  if (!result.passed) process.exitCode = 1;
  saveResult(result);
  const { path, current } = await renderPage("compatibility.md");
  writeFileSync(path, current);
}
