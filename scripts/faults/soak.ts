// `npm run soak`: a bridged cluster of all three kinds of broker, under traffic, topic churn and faults. The Pontoon
// nodes that are never killed must end with no more memory and open files than they had after warming up.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { table } from "../../cli/output.ts";
import { KafkaCluster } from "../../migration/rehearsal/cluster.ts";
import { Links } from "../../migration/rehearsal/faults/links.ts";
import { BROKER_PROPERTIES, Ordeal, startRig } from "../../migration/rehearsal/faults/ordeal.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import type { Service } from "../../migration/rehearsal/service.ts";
import { Steps } from "../../migration/rehearsal/steps.ts";
import { Traffic } from "../../migration/rehearsal/traffic.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { delay, every, systemClock } from "../../src/base/clock.ts";
import { trendOf, type Usage } from "./flatness.ts";

const STOCK_RELEASE = "4.2.1";
const RECORDS_PER_SECOND = 5;
const SAMPLE_EVERY_MS = 2_000;
/** Between two rounds of faults. */
const CALM = { turns: 4, eachMs: 5_000 };
/** The traffic stops at a million records. */
const MAX_MINUTES = 2_880;

function usageOf({ process: { pid } }: Service): Usage {
  const residentKiB = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return { residentMiB: Math.round(Number(residentKiB) / 1024), openFiles: readdirSync(`/proc/${pid}/fd`).length };
}

function reportTrends(samples: ReadonlyMap<Service, readonly Usage[]>): boolean {
  const trends = [...samples].flatMap(([{ name }, usages]) =>
    (["residentMiB", "openFiles"] as const).map((figure) => ({ name, figure, ...trendOf(usages, figure) })),
  );
  const rows = trends.map(({ name, figure, thirds, isFlat }) => [
    name,
    figure,
    ...thirds.map(String),
    isFlat ? "yes" : "NO",
  ]);
  console.log(["", ...table([["Node", "Median of", "First third", "Second", "Last", "Flat"], ...rows]), ""].join("\n"));
  return trends.every(({ isFlat }) => isFlat);
}

async function soak(
  workspace: Workspace,
  links: Links,
  ended: AbortSignal,
  minutes: number,
  seed: number,
): Promise<boolean> {
  const steps = new Steps(workspace, console.log);
  const stock = await resolveRelease(STOCK_RELEASE);
  const cluster = await steps.run("Start ZooKeeper and 3 brokers", () =>
    KafkaCluster.start(workspace, {
      properties: BROKER_PROPERTIES,
      prepare: (prepared) => links.divertBrokers(prepared),
    }),
  );
  const rig = await steps.run("Start 3 controllers", () => startRig(cluster, links, ended));
  const spared = [...rig.controllers.nodes.slice(0, 2), cluster.broker(1)];
  const elapsed = (): string => `${Math.round((systemClock.wallMs() - steps.beganWallMs) / 1000)} s`.padStart(8);
  let faultCount = 0;
  const ordeal = new Ordeal(rig, {
    seed,
    spared,
    beganWallMs: steps.beganWallMs,
    onFault: ({ description, forMs }) => console.log(`${elapsed()}  ${++faultCount}. ${description}, for ${forMs} ms`),
    onSetback: (what) => console.log(`${elapsed()}  Trying again after: ${what}`),
  });
  const { operator, churn } = ordeal;
  const traffic = await steps.run("Take over, and make broker 1 Pontoon's and broker 2 a stock one", async () => {
    const flowing = await Traffic.start(cluster, { transactions: true, recordsPerSecond: RECORDS_PER_SECOND });
    await operator.takeOver();
    await operator.swap(cluster.broker(1), "pontoon");
    await operator.settle();
    await operator.swap(cluster.broker(2), "kafka", stock);
    await operator.settle();
    return flowing;
  });

  const samples = new Map<Service, Usage[]>(spared.map((node) => [node, []]));
  const stopSampling = every(systemClock, SAMPLE_EVERY_MS, () => {
    for (const [node, usages] of samples) if (node.running) usages.push(usageOf(node));
  });
  const deadlineMs = systemClock.nowMs() + minutes * 60_000;
  const endure = async (): Promise<void> => {
    while (systemClock.nowMs() < deadlineMs && !ended.aborted) {
      await ordeal.round();
      for (let turn = 0; turn < CALM.turns; turn++)
        await Promise.all([churn.turn(), delay(systemClock, CALM.eachMs, ended)]);
      const latest = [...samples.values()].map(
        (usages) => `${usages.at(-1)?.residentMiB} MiB, ${usages.at(-1)?.openFiles} files`,
      );
      console.log(`${elapsed()}  ${latest.join("; ")}`);
    }
  };
  await steps
    .run(`Soak for ${minutes} min, sparing ${spared.map(({ name }) => name).join(", ")}`, endure)
    .finally(stopSampling);
  const isFlat = reportTrends(samples);

  await steps.run("Verify, and look for every admin change", async () => {
    await operator.verify();
    await operator.persist(() => churn.check());
  });
  const records = await steps.run("Read every record back", () => traffic.finish());
  console.log(JSON.stringify({ faults: faultCount, adminChanges: churn.counts, records }, null, 2));
  return isFlat && records.intact;
}

const program = new Command("npm run soak --")
  .argument("[MINUTES]", "how long the faults go on", wholeNumber(1, MAX_MINUTES), 30)
  .option("--seed <N>", "fixes the plan of faults", wholeNumber(0, Number.MAX_SAFE_INTEGER), 1)
  .parse();
if (!existsSync("/proc/self/fd")) program.error("The soak reads memory and open files from /proc. Run it on Linux.");

const workspace = new Workspace({ keep: true });
const links = new Links();
const ending = new AbortController();
console.log(`Logs and data are in ${workspace.dir}, and stay there if the soak fails.`);
const passed = await soak(workspace, links, ending.signal, program.processedArgs[0], program.opts()["seed"]).finally(
  async () => {
    ending.abort();
    await workspace.close();
    await links.close();
  },
);
console.log(`The soak ${passed ? "passed" : "FAILED"}.`);
if (passed) rmSync(workspace.dir, { recursive: true });
else process.exitCode = 1;
