// Produce and consume, with Apache's own load tools.
import { resolveRelease, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { formatAddress } from "../../src/base/address.ts";
import type { Group, Row, Run } from "../frame/group.ts";
import { BenchCluster, fullSpeedJava } from "../products.ts";

const PARTITIONS = 6;
const MEASURED_RUNS = 3;
const QUICK_MEGABYTES = 5;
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

type Figures = readonly (readonly [Row, number])[];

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
  return [
    [
      { work: "produce", unit: "MB/s", higherIsBetter: true, target: { timesBetter: 1 } },
      (Number(sentPerSecond) * recordBytes) / 1e6,
    ],
    [{ work: "produce, broker CPU", unit: "s/GB", target: { timesBetter: 2 } }, (afterProduce - atStart) / gigabytes],
    // The last column is records a second, without the time to join the group.
    [
      { work: "consume", unit: "MB/s", higherIsBetter: true, target: { timesBetter: 0.9 } },
      (Number(consumed.at(-1)) * recordBytes) / 1e6,
    ],
    [{ work: "consume, broker CPU", unit: "s/GB" }, (afterConsume - afterProduce) / gigabytes],
  ];
}

async function measure({ product, quick, record, progress }: Run): Promise<void> {
  for (const [brokers, workloads] of WORKLOADS) {
    await Workspace.use({}, async (workspace) => {
      const cluster = await BenchCluster.start(workspace, product, brokers);
      if (brokers === 1)
        record({ work: "Idle broker, resident", unit: "MB", target: { timesBetter: 3 } }, cluster.residentMegabytes());
      for (const { recordBytes, megabytes } of workloads) {
        const label = `RF ${brokers}, ${recordBytes} B`;
        const workload = { recordBytes, megabytes: quick ? QUICK_MEGABYTES : megabytes };
        progress(label);
        // The first run only warms the brokers up.
        if (!quick) await runOnce(workspace, cluster, workload);
        for (let run = 0; run < (quick ? 1 : MEASURED_RUNS); run++) {
          for (const [row, value] of await runOnce(workspace, cluster, workload))
            record({ ...row, work: `${label}, ${row.work}` }, value);
        }
      }
      record({ work: `RF ${brokers}, resident after the runs`, unit: "MB" }, cluster.residentMegabytes());
      cluster.close();
    });
  }
}

export default { title: "The data path", measure } satisfies Group;
