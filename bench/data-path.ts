// Produce and consume on Apache Kafka and on Pontoon, one after the other, with Apache's own load tools. Linux only.
import { table } from "../cli/output.ts";
import { resolveRelease, STOCK_VERSION } from "../migration/rehearsal/release.ts";
import { Workspace } from "../migration/rehearsal/workspace.ts";
import { formatAddress } from "../src/base/address.ts";
import { apache, BenchCluster, fullSpeedJava, PONTOON, type Product } from "./products.ts";

const PARTITIONS = 6;
const MEASURED_RUNS = 3;
const TOOL_TIMEOUT_MS = 600_000;

interface Workload {
  readonly recordBytes: number;
  readonly megabytes: number;
}

const WORKLOADS = new Map<number, readonly Workload[]>([
  [
    1,
    [
      { recordBytes: 1024, megabytes: 300 },
      { recordBytes: 100, megabytes: 150 },
    ],
  ],
  [3, [{ recordBytes: 1024, megabytes: 200 }]],
]);

type Figures = Map<string, number>;

const release = await resolveRelease(STOCK_VERSION);

async function runLoadTool(workspace: Workspace, tool: string, args: string[]): Promise<string> {
  const command = fullSpeedJava(release, ["-Xmx512M"], `org.apache.kafka.tools.${tool}`, args);
  const { exitCode, stdout, stderr } = await workspace.run(tool, command, { timeoutMs: TOOL_TIMEOUT_MS });
  if (exitCode !== 0) throw new Error(`${tool} failed:\n${stdout}${stderr}`);
  return stdout.trim().split("\n").at(-1) ?? "";
}

async function runOnce(
  workspace: Workspace,
  cluster: BenchCluster,
  { recordBytes, megabytes }: Workload,
): Promise<Figures> {
  const topic = workspace.uniqueName("bench").replace(".", "-");
  const records = Math.round((megabytes * 1e6) / recordBytes);
  const common = [
    "--bootstrap-server",
    formatAddress(cluster.address),
    "--topic",
    topic,
    "--num-records",
    String(records),
  ];
  await cluster.createTopic(topic, PARTITIONS);

  const atStart = cluster.cpuSeconds();
  const produceArgs = ["--record-size", String(recordBytes), "--throughput", "-1", "--command-property", "acks=all"];
  const produced = await runLoadTool(workspace, "ProducerPerformance", [...common, ...produceArgs]);
  const afterProduce = cluster.cpuSeconds();
  const consumed = (await runLoadTool(workspace, "ConsumerPerformance", [...common, "--timeout", "60000"])).split(", ");
  const afterConsume = cluster.cpuSeconds();
  await cluster.deleteTopic(topic);

  const [, sent, sentPerSecond] = /^(\d+) records sent, ([\d.]+) records\/sec/.exec(produced) ?? [];
  if (Number(sent) !== records || Number(consumed[4]) !== records)
    throw new Error(`Records are missing:\n${produced}\n${consumed}`);
  const gigabytes = megabytes / 1000;
  return new Map([
    ["produce MB/s", (Number(sentPerSecond) * recordBytes) / 1e6],
    ["produce CPU s/GB", (afterProduce - atStart) / gigabytes],
    // The last column is records a second, without the time to join the group.
    ["consume MB/s", (Number(consumed.at(-1)) * recordBytes) / 1e6],
    ["consume CPU s/GB", (afterConsume - afterProduce) / gigabytes],
  ]);
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

async function measure(product: Product): Promise<Figures> {
  const figures: Figures = new Map();
  for (const [brokers, workloads] of WORKLOADS) {
    await Workspace.use({}, async (workspace) => {
      const cluster = await BenchCluster.start(workspace, product, brokers);
      if (brokers === 1) figures.set("Idle broker, resident MB", cluster.residentMegabytes());
      for (const workload of workloads) {
        const label = `RF ${brokers}, ${workload.recordBytes} B`;
        console.error(`${product.name}: ${label} ...`);
        // The first run only warms the brokers up.
        await runOnce(workspace, cluster, workload);
        const runs: Figures[] = [];
        while (runs.length < MEASURED_RUNS) runs.push(await runOnce(workspace, cluster, workload));
        for (const name of runs[0]?.keys() ?? [])
          figures.set(`${label}, ${name}`, median(runs.map((run) => run.get(name) ?? Number.NaN)));
      }
      figures.set(`RF ${brokers}, resident MB after the runs`, cluster.residentMegabytes());
      cluster.close();
    });
  }
  return figures;
}

const rival = apache(release);
const theirs = await measure(rival);
const ours = await measure(PONTOON);
const rows = [...theirs].map(([name, value]) => {
  const own = ours.get(name) ?? Number.NaN;
  return [name, value.toFixed(1), own.toFixed(1), (own / value).toFixed(2)];
});
console.log(table([["", rival.name, PONTOON.name, "Pontoon / Apache"], ...rows]).join("\n"));
