// How long a transaction takes, with Apache's producer. PONTOON_TRANSACTIONS sets how many are in each measurement.
import { PARTITIONS, withCluster } from "../clients/clients.ts";
import { type Group, percentile, type Run } from "../frame/group.ts";

const TOPIC = "bench";
const MEASURED = Number(process.env["PONTOON_TRANSACTIONS"] ?? 100);
const QUICK_MEASURED = 10;
/** Side by side, since one producer alone spends most of its time on Apache backing off. */
const WARM_UP = { producers: 12, count: 200 };
/** A new producer's first ones find its coordinator and connect. */
const UNCOUNTED = 10;
const PACES = [
  { name: "back to back", pauseMs: 0 },
  { name: "30 ms apart", pauseMs: 30 },
];

async function measure({ product, quick, record, progress }: Run): Promise<void> {
  for (const brokers of [1, 3]) {
    await withCluster(product, brokers, async (cluster, clients) => {
      await cluster.createTopic(TOPIC, PARTITIONS);
      progress(`RF ${brokers}, warming up`);
      const warmUps = Array.from({ length: quick ? 0 : WARM_UP.producers }, (_, index) =>
        clients.transact({ topic: TOPIC, id: `warm-${index}`, count: WARM_UP.count, pauseMs: 0 }),
      );
      await Promise.all(warmUps);
      for (const { name, pauseMs } of PACES) {
        const label = `RF ${brokers}, ${name}`;
        progress(label);
        const count = UNCOUNTED + (quick ? QUICK_MEASURED : MEASURED);
        const times = await clients.transact({ topic: TOPIC, id: "measured", count, pauseMs });
        const commitsMs = times.commitsMs.slice(UNCOUNTED);
        record({ work: `${label}, commit, p50`, unit: "ms", target: { timesBetter: 1 } }, ...commitsMs);
        record({ work: `${label}, commit, p99`, unit: "ms" }, percentile(commitsMs, 99));
        record({ work: `${label}, begin to commit, p50`, unit: "ms" }, ...times.wholesMs.slice(UNCOUNTED));
      }
    });
  }
}

export default { title: "Transactions", measure } satisfies Group;
