// `npm run faults`: rehearses a range of seeds under faults, over a mix of routes, and keeps the logs of failures.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { count, table } from "../../cli/output.ts";
import type { InjectedFault } from "../../migration/rehearsal/faults/injector.ts";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";
import type { RehearsalReport } from "../../migration/rehearsal/rehearse.ts";

/** Seed 1 takes the first, seed 2 the second, and so on round. */
const ROUTES = [
  "",
  "--to 4.2.1",
  "--rollback",
  "--from 2.8.2",
  "--from 3.3.2,3.9.1 --shape chroot,listeners",
  "--from 3.6.2 --to 4.0.1",
  "--secure",
  "--shape ensemble,racks",
  "--from 3.3.2 --rollback --shape control-plane",
  "--from 3.7.2 --shape log-dirs",
];
/** It includes fetching the releases. */
const SEED_TIMEOUT_MS = 30 * 60_000;
const MAX_JOBS = 32;
const MAX_SEEDS = 100_000;

interface Outcome {
  readonly seed: number;
  readonly flags: readonly string[];
  /** A rehearsal that cannot begin gives only an error. */
  readonly report: Partial<RehearsalReport>;
  readonly logDir: string;
}

function parseSeeds(text: string): number[] {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text) ?? [];
  const length = Number(last) - Number(first) + 1;
  if (length >= 1 && length <= MAX_SEEDS) return Array.from({ length }, (_, index) => Number(first) + index);
  throw new InvalidArgumentError(`Give a seed, or a range such as 1-20 of at most ${MAX_SEEDS}.`);
}

async function rehearse(seed: number, logDir: string): Promise<Outcome> {
  const route = ROUTES.at((seed - 1) % ROUTES.length) ?? "";
  const flags = `--faults --seed ${seed} ${route}`.trim().split(" ");
  const { program, args } = pontoonCommand(["rehearse", "--json", ...flags]);
  mkdirSync(logDir);
  const options = { env: { ...process.env, TMPDIR: logDir, PONTOON_KEEP: "1" }, timeout: SEED_TIMEOUT_MS };
  const [stdout, stderr] = await new Promise<[string, string]>((resolve) => {
    execFile(program, args, options, (_exit, out, err) => resolve([out, err]));
  });
  writeFileSync(join(logDir, "report.json"), stdout);
  writeFileSync(join(logDir, "progress.log"), stderr);
  return { seed, flags, report: JSON.parse(stdout || "{}"), logDir };
}

function lineOf({ flags, report: { passed, steps = [], faults, traffic } }: Outcome): string {
  const seconds = Math.round(steps.reduce((sum, { ms }) => sum + ms, 0) / 1000);
  const figures = `${count(faults?.injected.length ?? 0, "fault")}, ${count(traffic?.acknowledged ?? 0, "record")}`;
  return `${passed ? "passed" : "FAILED"}  pontoon rehearse ${flags.join(" ")}  (${seconds} s, ${figures})`;
}

function failureOf({ seed, report: { failure, steps = [] }, logDir }: Outcome): string {
  const step = steps.find(({ passed }) => !passed)?.name;
  const cause = failure ? `${step}: ${failure.message.split("\n")[0]}` : "see report.json and progress.log";
  return `Seed ${seed} FAILED. ${cause}\n  Its logs are in ${logDir}`;
}

/** How many faults of each kind fell in each phase. */
function tally(faults: readonly InjectedFault[]): string[] {
  const phases = ["zookeeper", "importing", "bridged", "upgraded", "rolling-back", "finalized"];
  const kindOf = ({ target, action }: InjectedFault): string => `${target} ${action}`;
  const rows = [...new Set(faults.map(kindOf))]
    .sort()
    .map((kind) => [
      kind,
      ...phases.map((phase) => String(faults.filter((each) => kindOf(each) === kind && each.phase === phase).length)),
    ]);
  return table([["Fault", ...phases], ...rows]);
}

const program = new Command("npm run faults --")
  .argument("[FIRST-LAST]", "the seeds (default: 1-20)", parseSeeds)
  .option("--jobs <N>", "how many to run at once", wholeNumber(1, MAX_JOBS), 1)
  .parse();
const seeds: number[] = program.processedArgs[0] ?? parseSeeds("1-20");
const logRoot = mkdtempSync(join(tmpdir(), "pontoon-faults-"));
const outcomes: Outcome[] = [];
const waiting = seeds.values();

async function work(): Promise<void> {
  for (const seed of waiting) {
    const outcome = await rehearse(seed, join(logRoot, `seed-${seed}`));
    outcomes.push(outcome);
    console.log(lineOf(outcome));
    if (outcome.report.passed) rmSync(outcome.logDir, { recursive: true });
  }
}
await Promise.all(Array.from({ length: program.opts()["jobs"] }, work));

const failed = outcomes.filter(({ report }) => !report.passed);
const total = (figure: "acknowledged" | "lost" | "duplicated" | "reordered"): string =>
  `${outcomes.reduce((sum, { report }) => sum + (report.traffic?.[figure] ?? 0), 0)} ${figure}`;
const faults = outcomes.flatMap(({ report }) => report.faults?.injected ?? []);
console.log(["", ...tally(faults), "", ...failed.map(failureOf)].join("\n"));
console.log(
  `${outcomes.length - failed.length} of ${count(outcomes.length, "seed")} passed, under ${count(faults.length, "fault")}.`,
);
console.log(`Records: ${(["acknowledged", "lost", "duplicated", "reordered"] as const).map(total).join(", ")}.`);
if (failed.length > 0) process.exitCode = 1;
else rmSync(logRoot, { recursive: true });
