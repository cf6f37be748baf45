// A lone voter's memory and restart. Apache's memory follows its heap's limit, so the fair bar is the default heap.
import { timeMs, Workload } from "../controller/workload.ts";
import { formatNumber } from "../frame/comparison.ts";
import type { Group, Run } from "../frame/group.ts";
import { residentBytesOf } from "../products.ts";

/** Apache fills to a million partitions in its default heap, but cannot restart in it. */
const RESTART_HEAP = "4G";
const MIB = 1024 * 1024;

function measure({ product, quick, record, progress }: Run): Promise<void> {
  const partitions = quick ? 20_000 : 1_000_000;
  return Workload.use(product, { count: 1 }, async (workload) => {
    const { leader } = await workload.voters.describe();
    progress("filling");
    await workload.fillTo(partitions);
    await workload.voters.untilAtRest();
    record(
      { work: `Resident at ${formatNumber(partitions)} partitions`, unit: "MiB", target: { timesBetter: 4 } },
      residentBytesOf(leader.process) / MIB,
    );
    for (let restarts = 0; restarts < (quick ? 1 : 3); restarts++) {
      await leader.process.kill();
      leader.process = leader.launch(RESTART_HEAP);
      const row = { work: "Its restart, until it acknowledges a write", unit: "s", target: { timesBetter: 10 } };
      record(row, (await timeMs(() => workload.write())) / 1000);
    }
  });
}

export default { title: "A lone controller", measure } satisfies Group;
