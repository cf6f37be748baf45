// Produce and consume, with Apache's own load tools.
import { type Clients, type Load, PARTITIONS, withCluster } from "../clients/clients.ts";
import type { Group, Row, Run } from "../frame/group.ts";
import type { BenchCluster } from "../products.ts";

const RECORD_SIZES = [1024, 100];
const MEASURED_RUNS = 5;
const PACED = { perSecond: 10_000, records: 30_000, recordBytes: 1024 };
/** A JVM's cost for each GB falls until it has taken about 1.2 GB. */
const PLANS = [
  { brokers: 1, megabytes: 200, warmUpRuns: { apache: 6, pontoon: 4 } },
  { brokers: 3, megabytes: 120, warmUpRuns: { apache: 10, pontoon: 8 } },
];
const QUICK = { megabytes: 5, pacedRecords: 15_000 };

const RATE = { unit: "MB/s", higherIsBetter: true };
const ROWS = {
  produceRate: { work: "produce", ...RATE, target: { timesBetter: 1 } },
  produceCpu: { work: "produce, broker CPU", unit: "s/GB", target: { timesBetter: 2 } },
  consumeRate: { work: "consume", ...RATE, target: { timesBetter: 0.9 } },
  consumeCpu: { work: "consume, broker CPU", unit: "s/GB" },
  latency: { work: "producer's p99 at 10,000 records a second", unit: "ms", target: { timesBetter: 1 } },
} satisfies Record<string, Row>;

type Figures = readonly (readonly [Row, number])[];

async function produceAndConsume(cluster: BenchCluster, clients: Clients, load: Load): Promise<Figures> {
  const atStart = cluster.cpuSeconds();
  const producedPerSecond = await clients.produce(load);
  const afterProduce = cluster.cpuSeconds();
  const consumedPerSecond = await clients.consume(load);
  const gigabytes = (load.records * load.recordBytes) / 1e9;
  return [
    [ROWS.produceRate, (producedPerSecond * load.recordBytes) / 1e6],
    [ROWS.produceCpu, (afterProduce - atStart) / gigabytes],
    [ROWS.consumeRate, (consumedPerSecond * load.recordBytes) / 1e6],
    [ROWS.consumeCpu, (cluster.cpuSeconds() - afterProduce) / gigabytes],
  ];
}

async function measure({ product, quick, record, progress }: Run): Promise<void> {
  for (const { brokers, megabytes, warmUpRuns } of PLANS) {
    await withCluster(product, brokers, async (cluster, clients) => {
      let topicCount = 0;
      const runOnce = async (recordBytes: number, records: number, run: (load: Load) => Promise<Figures>) => {
        const topic = `bench-${topicCount++}`;
        await cluster.createTopic(topic, PARTITIONS);
        await cluster.untilLed(topic, PARTITIONS);
        const figures = await run({ topic, records, recordBytes });
        await cluster.deleteTopic(topic);
        progress(
          `RF ${brokers}, ${recordBytes} B: ${figures.map(([{ unit }, value]) => `${value.toFixed(1)} ${unit}`).join(", ")}`,
        );
        return figures.map(
          ([row, value]) => [{ ...row, work: `RF ${brokers}, ${recordBytes} B, ${row.work}` }, value] as const,
        );
      };
      const unthrottled = (recordBytes: number): Promise<Figures> => {
        const records = Math.round(((quick ? QUICK.megabytes : megabytes) * 1e6) / recordBytes);
        return runOnce(recordBytes, records, (load) => produceAndConsume(cluster, clients, load));
      };
      const paced = (): Promise<Figures> =>
        runOnce(PACED.recordBytes, quick ? QUICK.pacedRecords : PACED.records, async (load) => [
          [ROWS.latency, await clients.produceAtPace(load, PACED.perSecond)],
        ]);

      if (brokers === 1) {
        record({ work: "Idle broker, resident", unit: "MB", target: { timesBetter: 3 } }, cluster.residentMegabytes());
      }
      for (let run = 0; run < (quick ? 0 : warmUpRuns[product.id]); run += RECORD_SIZES.length) {
        for (const recordBytes of RECORD_SIZES) await unthrottled(recordBytes);
      }
      for (const measured of [...RECORD_SIZES.map((recordBytes) => () => unthrottled(recordBytes)), paced]) {
        for (let run = 0; run < (quick ? 1 : MEASURED_RUNS); run++) {
          for (const [row, value] of await measured()) record(row, value);
        }
      }
      record({ work: `RF ${brokers}, resident after the runs`, unit: "MB" }, cluster.residentMegabytes());
    });
  }
}

export default { title: "The data path", measure } satisfies Group;
