// How long a transaction takes on Apache Kafka and on Pontoon, one after the other, with Apache's producer.
// An argument gives the number of transactions in each measurement.
import { table } from "../cli/output.ts";
import { compile } from "../migration/rehearsal/java.ts";
import { resolveRelease, STOCK_VERSION } from "../migration/rehearsal/release.ts";
import { Workspace } from "../migration/rehearsal/workspace.ts";
import { formatAddress } from "../src/base/address.ts";
import { packagePath } from "../src/base/package.ts";
import { apache, BenchCluster, fullSpeedJava, PONTOON, type Product } from "./products.ts";

const PARTITIONS = 6;
const MEASURED = Number(process.argv[2] ?? 500);
const PROGRAM_TIMEOUT_MS = 1_200_000;
/** The first also warms the brokers up, so it runs many more than it measures. */
const PACES = [
  { name: "back to back", pauseMs: 0, warmUp: 4 * MEASURED },
  { name: "30 ms apart", pauseMs: 30, warmUp: MEASURED },
];
const PERCENTILES = [50, 99];

const release = await resolveRelease(STOCK_VERSION);
const classes = await compile(release, [packagePath("bench", "CommitTimes.java")]);

async function timesMs(workspace: Workspace, args: (string | number)[]): Promise<number[][]> {
  const withProgram = { ...release, jars: [...release.jars, classes] };
  const command = fullSpeedJava(withProgram, ["-Xmx256M"], "CommitTimes", args.map(String));
  const { exitCode, stdout, stderr } = await workspace.run("CommitTimes", command, { timeoutMs: PROGRAM_TIMEOUT_MS });
  if (exitCode !== 0) throw new Error(`The producer failed:\n${stdout}${stderr}`);
  return stdout
    .trim()
    .split("\n")
    .map((line) =>
      line
        .split(" ")
        .slice(-MEASURED)
        .map(Number)
        .sort((a, b) => a - b),
    );
}

async function measure(product: Product, brokers: number): Promise<Map<string, number>> {
  const figures = new Map<string, number>();
  await Workspace.use({}, async (workspace) => {
    const cluster = await BenchCluster.start(workspace, product, brokers);
    await cluster.createTopic("bench", PARTITIONS);
    for (const { name, pauseMs, warmUp } of PACES) {
      console.error(`${product.name}: RF ${brokers}, ${name} ...`);
      const args = [formatAddress(cluster.address), "bench", PARTITIONS, warmUp + MEASURED, pauseMs];
      const [commit = [], whole = []] = await timesMs(workspace, args);
      for (const [what, sorted] of Object.entries({ commit, "begin to commit": whole })) {
        for (const percent of PERCENTILES) {
          const label = `RF ${brokers}, ${name}, ${what}, p${percent} ms`;
          figures.set(label, sorted[Math.floor((sorted.length * percent) / 100)] ?? Number.NaN);
        }
      }
    }
    cluster.close();
  });
  return figures;
}

const rival = apache(release);
const rows = [["", rival.name, PONTOON.name, "Pontoon / Apache"]];
for (const brokers of [1, 3]) {
  const theirs = await measure(rival, brokers);
  const ours = await measure(PONTOON, brokers);
  for (const [name, value] of theirs) {
    const own = ours.get(name) ?? Number.NaN;
    rows.push([name, value.toFixed(2), own.toFixed(2), (own / value).toFixed(2)]);
  }
}
console.log(table(rows).join("\n"));
