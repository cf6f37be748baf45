// `npm run bench`: runs each group in bench/groups on Apache Kafka and then on Pontoon, and prints one table. Linux only.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { Argument, Command, Option } from "commander";
import { table } from "../cli/output.ts";
import { resolveRelease, STOCK_VERSION } from "../migration/rehearsal/release.ts";
import { packagePath } from "../src/base/package.ts";
import { cellsOf, compare, formatNumber, HEADER } from "./frame/comparison.ts";
import { type Group, percentile, type Row } from "./frame/group.ts";
import { type Result, readResults, replaceResults, writeResults } from "./frame/results.ts";
import { apache, PONTOON, type Product, type ProductId } from "./products.ts";

const GROUPS = readdirSync(packagePath("bench", "groups"))
  .filter((file) => file.endsWith(".ts"))
  .map((file) => basename(file, ".ts"));

async function measure(name: string, product: Product, quick: boolean): Promise<Result[]> {
  const group: Group = (await import(`./groups/${name}.ts`)).default;
  const source = { group: name, title: group.title, product: product.id };
  const rows = new Map<string, { row: Row; samples: number[] }>();
  const notes: Result[] = [];
  const startMs = performance.now();
  const progress = (step: string): void =>
    console.error(`${name}, ${product.name}, at ${Math.round((performance.now() - startMs) / 1000)} s: ${step}`);
  await group.measure({
    product,
    quick,
    progress,
    record(row, ...more) {
      rows.set(row.work, { row, samples: [...(rows.get(row.work)?.samples ?? []), ...more] });
      progress(`${row.work}: ${formatNumber(percentile(more, 50))} ${row.unit}`);
    },
    note: (note) => notes.push({ ...source, note }),
  });
  progress("done");
  const figures = [...rows.values()]
    .filter(({ samples }) => samples.length > 0)
    .map(({ row, samples }) => ({ ...source, row, value: Number(percentile(samples, 50).toPrecision(6)) }));
  return [...figures, ...notes];
}

const program = new Command("npm run bench --")
  .addArgument(new Argument("[groups...]", "all of them by default").choices(GROUPS))
  .option("--quick", "run at a small size, only to prove that a group works")
  .addOption(new Option("--only <product>", "leave the other product out").choices(["apache", "pontoon"]))
  .addOption(new Option("--write", "save the figures, and rewrite docs/performance.md from them").conflicts("quick"))
  .parse();
const { quick = false, only, write } = program.opts<{ quick?: boolean; only?: ProductId; write?: boolean }>();

const products = [
  ...(only === "pontoon" ? [] : [apache(await resolveRelease(STOCK_VERSION))]),
  ...(only === "apache" ? [] : [PONTOON]),
];
const results: Result[] = [];
for (const name of program.args.length > 0 ? program.args : GROUPS) {
  for (const product of products) {
    // One failure must not cost the figures of a long run.
    try {
      const fresh = await measure(name, product, quick);
      results.push(...fresh);
      if (write) writeResults(replaceResults(readResults(), fresh));
    } catch (error) {
      console.error(`The group ${name} failed on ${product.name}.`, error);
      process.exitCode = 1;
    }
  }
}

const groups = compare(results);
const lines = groups.flatMap(({ title, comparisons }) => [[`${title}:`], ...comparisons.map(cellsOf)]);
console.log([...table([HEADER, ...lines]), ...groups.flatMap(({ notes }) => notes)].join("\n"));
if (write) execFileSync("npm", ["run", "--silent", "docs"], { cwd: packagePath(), stdio: "inherit" });
// A group that failed may have left connections open.
process.exit();
