// `npm run bench:capacity`: one controller at the default limit of partitions. Linux only.
import { table } from "../cli/output.ts";
import { DEFAULT_MAX_SIZE } from "../src/controller/capacity.ts";
import { longestStallMs } from "./controller/event-loop.ts";
import { timeMs, Workload } from "./controller/workload.ts";
import { formatNumber } from "./frame/comparison.ts";
import { PONTOON, residentBytesOf } from "./products.ts";

const MIB = 1024 * 1024;
/** The workload has a topic of its own, and fills ten partitions at a time. */
const PARTITIONS = DEFAULT_MAX_SIZE.partitions - 10;

await Workload.use(PONTOON, { count: 1 }, async (workload) => {
  const { voters } = workload;
  const { leader } = await voters.describe();
  const rows = [["Work", "Time, s", "Resident after it, MiB", "Longest event-loop stall, ms"]];
  const measure = async (name: string, work: () => Promise<void>): Promise<void> => {
    const seconds = (await timeMs(work)) / 1000;
    await voters.untilAtRest();
    const figures = [seconds, residentBytesOf(leader.process) / MIB, await longestStallMs(voters)];
    rows.push([name, ...figures.map((figure) => formatNumber(figure))]);
  };

  await longestStallMs(voters);
  await measure(`Fill to ${formatNumber(PARTITIONS)} partitions`, () => workload.fillTo(PARTITIONS));
  await measure("Fence a broker that leads a tenth", () => workload.fenceBroker());
  await leader.process.kill();
  leader.process = leader.launch();
  await measure("Restart after kill -9", () => workload.write());
  console.log(table(rows).join("\n"));
});
