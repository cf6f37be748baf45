// The controllers alone, under ten simulated brokers: topics, fencing and failover.
import { listEverything, longestStallMs } from "../controller/event-loop.ts";
import { timeMs, Workload } from "../controller/workload.ts";
import { formatNumber } from "../frame/comparison.ts";
import { type Group, percentile, type Row, type Run } from "../frame/group.ts";
import { residentBytesOf } from "../products.ts";

const FULL = { partitions: 1_000_000, warmUpRounds: 3_200, rounds: 100, samples: 3 };
const QUICK = { partitions: 20_000, warmUpRounds: 64, rounds: 10, samples: 1 };
/** No further sample of slow work is begun after this long. */
const SAMPLING_MS = 25_000;
/** A standby of Apache's does not hold a million partitions in its default heap. */
const THREE_VOTERS = { count: 3, maxHeap: "4G" };
const MIB = 1024 * 1024;

type Size = typeof FULL;

function at(partitions: number): string {
  return `at ${formatNumber(partitions)} partitions`;
}

async function sample({ samples }: Size, take: () => Promise<void>): Promise<void> {
  const endMs = performance.now() + SAMPLING_MS;
  for (let count = 0; count < samples && performance.now() < endMs; count++) await take();
}

function tunedRow(verb: string): Row {
  return { work: `${verb} a topic ${at(0)}, with Apache's append linger at 0`, unit: "ms" };
}

/** Returns the median times. */
async function measureTopics(
  { record, product }: Run,
  size: Size,
  workload: Workload,
  partitions: number,
): Promise<Record<"Create" | "Delete", number>> {
  await workload.warmUp(size.warmUpRounds / (partitions === 0 ? 1 : 10));
  const timesMs = await workload.createAndDelete(size.rounds);
  for (const [verb, samples] of [
    ["Create", timesMs.create],
    ["Delete", timesMs.delete],
  ] as const) {
    const plot = verb === "Create" ? { panel: "Create a topic", partitions } : undefined;
    record({ work: `${verb} a topic ${at(partitions)}`, unit: "ms", target: { timesBetter: 10 }, plot }, ...samples);
    // Pontoon has no linger.
    if (partitions === 0 && product.id === "pontoon") record(tunedRow(verb), ...samples);
  }
  return { Create: percentile(timesMs.create, 50), Delete: percentile(timesMs.delete, 50) };
}

async function measureFailover(
  { record, progress }: Run,
  size: Size,
  workload: Workload,
  partitions: number,
): Promise<void> {
  const { voters } = workload;
  for (const [signal, end] of [
    ["kill -9", "kill"],
    ["SIGTERM", "stop"],
  ] as const) {
    progress(`${signal} ${at(partitions)}`);
    const plot = end === "kill" ? { panel: "Gap in writes after kill -9", partitions } : undefined;
    const row = {
      work: `Gap in writes after ${signal} ${at(partitions)}`,
      unit: "ms",
      target: { timesBetter: 4 },
      plot,
    };
    await sample(size, async () => {
      await voters.restartStopped();
      const { leader } = await voters.describe();
      record(row, await workload.longestGapMs(() => leader.process[end]()));
    });
  }
}

/** No leader is stopped in here. */
async function measureGrowth(run: Run, size: Size, workload: Workload): Promise<void> {
  const { product, record, progress } = run;
  const { voters } = workload;
  const { partitions } = size;
  const hasEventLoop = product.id === "pontoon";
  const { epoch } = await voters.describe();
  if (hasEventLoop) await longestStallMs(voters);

  const emptyMs = await measureTopics(run, size, workload, 0);
  let [fillMs, fullMs] = [0, emptyMs];
  for (const step of [partitions / 10, partitions]) {
    progress(`filling to ${formatNumber(step)}`);
    fillMs += await timeMs(() => workload.fillTo(step));
    fullMs = await measureTopics(run, size, workload, step);
  }
  for (const verb of ["Create", "Delete"] as const) {
    const work = `${verb} a topic ${at(partitions)}, against an empty cluster`;
    record({ work, unit: "times", target: { atMost: 1.3 } }, fullMs[verb] / emptyMs[verb]);
  }
  record(
    { work: `Fill to ${formatNumber(partitions)} partitions`, unit: "s", target: { timesBetter: 10 } },
    fillMs / 1000,
  );
  const residentBytes = Math.max(...voters.all.map(({ process }) => residentBytesOf(process)));
  record({ work: "The largest of the three voters then, resident", unit: "MiB" }, residentBytes / MIB);

  progress("fencing");
  const fence = {
    work: `Fence a broker that leads ${formatNumber(partitions / 10)}`,
    unit: "s",
    target: { timesBetter: 20 },
  };
  const waitMs = await workload.longestGapMs(async () =>
    record(fence, (await timeMs(() => workload.fenceBroker())) / 1000),
  );
  record({ work: "The longest wait of another write meanwhile", unit: "ms", target: { atMost: 250 } }, waitMs);

  if (hasEventLoop) {
    progress("listing");
    const duringWritesMs = await longestStallMs(voters);
    if ((await listEverything(voters)) <= partitions) throw new Error("The listing lacks partitions.");
    const work = "The longest event-loop stall in all that, with snapshots, a health count and a full listing";
    record({ work, unit: "ms", target: { atMost: 100 } }, Math.max(duringWritesMs, await longestStallMs(voters)));
  }
  const elections = (await voters.describe()).epoch - epoch;
  record({ work: "Elections while no leader was stopped", unit: "", target: { atMost: 0 } }, elections);
}

async function measure(run: Run): Promise<void> {
  const { product, quick, record, progress } = run;
  const size = quick ? QUICK : FULL;
  await Workload.use(product, THREE_VOTERS, async (workload) => {
    await measureFailover(run, size, workload, 0);
    await workload.voters.restartStopped();
    await measureGrowth(run, size, workload);
    await measureFailover(run, size, workload, size.partitions);
  });
  if (product.id !== "apache") return;
  progress("with no linger");
  await Workload.use(
    product,
    { count: 3, properties: { "controller.quorum.append.linger.ms": "0" } },
    async (workload) => {
      await workload.warmUp(size.warmUpRounds);
      const timesMs = await workload.createAndDelete(size.rounds);
      record(tunedRow("Create"), ...timesMs.create);
      record(tunedRow("Delete"), ...timesMs.delete);
    },
  );
}

export default { title: "Controllers: three voters, ten simulated brokers", measure } satisfies Group;
