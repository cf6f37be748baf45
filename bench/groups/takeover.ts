// The bridge beside Apache 3.9.1, on a real ZooKeeper and simulated brokers. Every trial has a cluster of its own.
import { setTimeout } from "node:timers/promises";
import type { Child } from "../../migration/rehearsal/child.ts";
import { LEGACY_VERSION } from "../../migration/rehearsal/release.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { longestStallMs } from "../controller/event-loop.ts";
import { type Group, percentile, type Row, type Run } from "../frame/group.ts";
import { startMigratingController, startZooKeeperController } from "../legacy/apache-controllers.ts";
import { slowestAdoptionMs } from "../legacy/direct-writes.ts";
import { LegacyCluster } from "../legacy/legacy-cluster.ts";
import { PontoonControllers } from "../legacy/pontoon-controllers.ts";
import { cpuSecondsOf, residentBytesOf } from "../products.ts";

const SIZES = { small: 10_000, usual: 100_000, large: 1_000_000 };
const QUICK_SIZES = { small: 600, usual: 6_000, large: 12_000 };
/** Apache takes a minute for each, and so has one. */
const PONTOON_TRIALS = 3;

type Sizes = typeof SIZES;

const at = (partitions: number): string => `at ${partitions.toLocaleString("en-US")} partitions`;
const takeoverRow = (partitions: number, target?: Row["target"]): Row => ({
  work: `Takeover ${at(partitions)}, from the claim until every replica is told`,
  unit: "s",
  target,
  plot: { panel: "Takeover", partitions },
});
const wholeRow = (partitions: number): Row => ({ work: `The whole import ${at(partitions)}`, unit: "s" });
const memoryRow = (partitions: number): Row => ({ work: `Controller memory after it, ${at(partitions)}`, unit: "MB" });
const stallRow = (partitions: number): Row => ({
  work: `Longest event-loop stall of an import ${at(partitions)}`,
  unit: "ms",
  target: { atMost: 100 },
});
const failureRow = (partitions: number): Row => ({
  work: `A broker fails ${at(partitions)}, until every replica is told`,
  unit: "s",
  target: { timesBetter: 3 },
});

function trial<T>(run: Run, partitions: number, work: (cluster: LegacyCluster) => Promise<T>): Promise<T> {
  run.progress(`a cluster ${at(partitions)}`);
  return Workspace.use({}, (workspace) => LegacyCluster.use(workspace, partitions, work));
}

async function untilIdle(controller: Child): Promise<void> {
  const [windowMs, idleShare] = [500, 0.1];
  for (let before = -1; cpuSecondsOf(controller) - before > (idleShare * windowMs) / 1000; ) {
    before = cpuSecondsOf(controller);
    await setTimeout(windowMs);
  }
}

/** Returns the seconds from the claim. */
async function takeOver(
  run: Run,
  cluster: LegacyCluster,
  controller: { readonly process: Child; begin(): Promise<unknown> },
  target?: Row["target"],
): Promise<number> {
  const { partitionCount } = cluster;
  await untilIdle(controller.process);
  const { wholeMs, fromClaimMs } = await cluster.timeTakeover(() => controller.begin());
  run.record(takeoverRow(partitionCount, target), fromClaimMs / 1000);
  run.record(wholeRow(partitionCount), wholeMs / 1000);
  run.record(memoryRow(partitionCount), residentBytesOf(controller.process) / 1e6);
  return fromClaimMs / 1000;
}

async function failBroker(run: Run, cluster: LegacyCluster, controller: Child): Promise<void> {
  await untilIdle(controller);
  run.record(failureRow(cluster.partitionCount), (await cluster.timeFailure()) / 1000);
}

async function measureApache(run: Run, { small, usual }: Sizes): Promise<void> {
  for (const size of [small, usual]) {
    await trial(run, size, async (cluster) => takeOver(run, cluster, await startMigratingController(cluster)));
  }
  await trial(run, usual, async (cluster) => {
    const starting = startZooKeeperController(cluster);
    const { fromClaimMs } = await cluster.timeTakeover(() => starting);
    await failBroker(run, cluster, await starting);
    run.note(
      `The takeover is beside the KIP-866 import of Apache ${LEGACY_VERSION}, and the failure beside its ZooKeeper ` +
        `controller, which itself takes ${(fromClaimMs / 1000).toFixed(1)} s from its claim ${at(usual)}.`,
    );
  });
}

async function measurePontoon(run: Run, { small, usual, large }: Sizes): Promise<void> {
  const migrate = (size: number, target: Row["target"], then?: typeof whileBridged): Promise<number> =>
    trial(run, size, async (cluster) => {
      const controllers = await PontoonControllers.start(cluster, 1);
      await longestStallMs(controllers);
      const seconds = await takeOver(run, cluster, controllers, target);
      await controllers.untilTakenOver();
      if (size > small) run.record(stallRow(size), await longestStallMs(controllers));
      await then?.(run, cluster, controllers);
      return seconds;
    });
  const usualSeconds: number[] = [];
  for (let count = run.quick ? 1 : PONTOON_TRIALS; count > 0; count--) {
    await migrate(small, undefined);
    usualSeconds.push(await migrate(usual, { timesBetter: 20 }, whileBridged));
  }
  const largeSeconds = await migrate(large, { atMost: 30 });
  const work = `Its takeover time for each partition, over that ${at(usual)}`;
  run.record(
    { work, unit: "times", target: { atMost: 1.2 } },
    largeSeconds / large / (percentile(usualSeconds, 50) / usual),
  );
  await trial(run, usual, (cluster) => onThreeVoters(run, cluster));
}

async function whileBridged(run: Run, cluster: LegacyCluster, controllers: PontoonControllers): Promise<void> {
  const work = `Slowest adoption of a direct write ${at(cluster.partitionCount)}, during \`migrate verify\``;
  const slowestMs = await slowestAdoptionMs(cluster.zookeeper, controllers.verify());
  run.record({ work, unit: "ms", target: { atMost: 1_000 } }, slowestMs);
  await failBroker(run, cluster, controllers.process);
}

async function onThreeVoters(run: Run, cluster: LegacyCluster): Promise<void> {
  const controllers = await PontoonControllers.start(cluster, 3);
  const electionsBefore = controllers.electionsWon();
  const { fromClaimMs } = await cluster.timeTakeover(() => controllers.begin());
  await controllers.untilTakenOver();
  run.record({ work: `Takeover ${at(cluster.partitionCount)}, with three voters`, unit: "s" }, fromClaimMs / 1000);
  const elections = controllers.electionsWon() - electionsBefore;
  run.record({ work: "Elections during that import", unit: "", target: { atMost: 0 } }, elections);
}

export default {
  title: "The bridge, with simulated brokers",
  measure: (run) =>
    (run.product.id === "apache" ? measureApache : measurePontoon)(run, run.quick ? QUICK_SIZES : SIZES),
} satisfies Group;
