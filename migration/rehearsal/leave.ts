// The ending in which no Pontoon process is left, as the manual tells an operator to do it.
import { delay, systemClock } from "../../src/base/clock.ts";
import { METADATA_VERSION } from "../../src/metadata/metadata-version.ts";
import type { Admin } from "./admin.ts";
import { waitUntil } from "./child.ts";
import type { KafkaCluster } from "./cluster.ts";
import type { PontoonController } from "./controllers.ts";
import { javaCommand } from "./java.ts";
import { pontoonJson } from "./pontoon-command.ts";
import type { KafkaRelease } from "./release.ts";
import { expect, finalize, type Route, replaceBroker, useNewTopic } from "./script.ts";
import type { Steps } from "./steps.ts";
import { StockController } from "./stock-controller.ts";

const PROBE_TOPIC = "metadata-writes";
const PROBE_INTERVAL_MS = 20;

export interface ControllerSwap {
  readonly controllerId: number;
  readonly wasActive: boolean;
  /** The longest that a change of a topic's config took, from before the stop until Apache's had caught up. */
  readonly pauseMs: number;
}

export interface LeaveReport {
  /** The target could not stand beside the source, so each broker ran as Pontoon's in between. */
  readonly viaPontoonBrokers: boolean;
  readonly swaps: readonly ControllerSwap[];
  /** What Apache's kafka-features raised it to: the latest that the release has. */
  readonly metadataVersion: number;
}

export async function migrateAndLeave(
  steps: Steps,
  cluster: KafkaCluster,
  route: Route,
  target: KafkaRelease,
): Promise<LeaveReport> {
  const { admin } = cluster;
  const stage = await finalize(steps, cluster, route);
  const { nodes } = stage.controllers;
  const { leaderId } = await steps.run("Create a topic and write to it", async () => {
    await useNewTopic(cluster, PROBE_TOPIC);
    return admin.describeQuorum();
  });

  const swaps: ControllerSwap[] = [];
  // With the active one last, leadership moves only once.
  for (const node of nodes.toSorted((a, b) => Number(a.id === leaderId) - Number(b.id === leaderId))) {
    const name = `Restart controller ${node.id} as Kafka ${target.version} (migrate controller)`;
    swaps.push(await steps.run(name, () => swapController(cluster, node, target)));
  }
  for (const broker of route.to ? [] : cluster.brokers) {
    await steps.run(`Restart broker ${broker.id} as Kafka ${target.version} (migrate broker)`, () =>
      replaceBroker({ ...stage, route: { ...route, to: target } }, broker, "kafka"),
    );
  }
  const metadataVersion = await steps.run(`Raise ${METADATA_VERSION} (kafka-features)`, () => raise(cluster, target));
  await steps.run("Create a topic under Apache Kafka alone", async () => {
    const left = [...cluster.zookeepers, ...nodes, ...cluster.brokers.filter(({ isPontoon }) => isPontoon)];
    for (const { name, running } of left) expect(!running, `${name} is still running.`);
    await useNewTopic(cluster, "made-without-pontoon");
  });
  return { viaPontoonBrokers: !route.to, swaps, metadataVersion };
}

async function swapController(
  { admin, workspace }: KafkaCluster,
  node: PontoonController,
  target: KafkaRelease,
): Promise<ControllerSwap> {
  const file = node.file.replace(/\.properties$/, "-kafka.properties");
  const migrate = (flag: string): Promise<unknown> =>
    pontoonJson(workspace, ["migrate", "controller", "--config", node.file, "--to", "kafka", "--out", file, flag]);
  // It waits until the others have loaded the metadata, and so could take over at once.
  await migrate("--dry-run");
  const wasActive = (await admin.describeQuorum()).leaderId === node.id;
  const pauseMs = await longestWriteDuring(admin, async () => {
    await node.stop();
    await migrate("--yes");
    await new StockController(workspace, node.id, target, file).start();
    const { highWatermark } = await admin.describeQuorum();
    await waitUntil(`controller ${node.id} to catch up`, async () => {
      const { voters } = await admin.describeQuorum();
      return voters.some(({ id, logEndOffset }) => id === node.id && logEndOffset > highWatermark);
    });
  });
  return { controllerId: node.id, wasActive, pauseMs };
}

/** Writes go one after another through a broker, as a user's do. One that is refused fails the step. */
async function longestWriteDuring(admin: Admin, work: () => Promise<void>): Promise<number> {
  const done = new AbortController();
  const write = async (): Promise<number> => {
    let longestMs = 0;
    while (!done.signal.aborted) {
      const startMs = systemClock.nowMs();
      await admin.alterConfigs({ topic: PROBE_TOPIC }, { "retention.ms": String(Math.round(systemClock.wallMs())) });
      longestMs = Math.max(longestMs, systemClock.nowMs() - startMs);
      await delay(systemClock, PROBE_INTERVAL_MS, done.signal);
    }
    return Math.round(longestMs);
  };
  const [longestMs] = await Promise.all([write(), work().finally(() => done.abort())]);
  return longestMs;
}

async function raise({ admin, workspace, bootstrap }: KafkaCluster, target: KafkaRelease): Promise<number> {
  const { latest } = await admin.describeFeature(METADATA_VERSION);
  const login = workspace.writeProperties("admin.properties", Object.entries(admin.clientProperties), 0o600);
  const args = ["--bootstrap-server", bootstrap, "--command-config", login];
  args.push("upgrade", "--feature", `${METADATA_VERSION}=${latest}`);
  const command = javaCommand(target, "org.apache.kafka.tools.FeatureCommand", args, { logLevel: "WARN" });
  const { exitCode, stdout, stderr } = await workspace.run("kafka-features", command);
  expect(exitCode === 0, `kafka-features exited with code ${exitCode}: ${stdout}${stderr}`.trim());
  await waitUntil(
    `${METADATA_VERSION} to be ${latest}`,
    async () => (await admin.describeFeature(METADATA_VERSION)).level === latest,
  );
  return latest;
}
