// The migration as the manual tells an operator to do it. Pontoon is driven only through its commands.
import { OperatorError } from "../../src/base/errors.ts";
import type { Phase } from "../mirror/phase.ts";
import type { MigrationStatus } from "../phases/migration.ts";
import type { SwapTarget } from "../preflight/broker-guards.ts";
import type { KafkaBroker } from "./broker.ts";
import { KEEP_LOGS, waitUntil } from "./child.ts";
import type { KafkaCluster } from "./cluster.ts";
import { Controllers } from "./controllers.ts";
import { pontoonJson } from "./pontoon-command.ts";
import type { KafkaRelease } from "./release.ts";
import type { Shape } from "./shapes.ts";
import type { Steps } from "./steps.ts";

export interface Route {
  /** Dealt to the brokers in turn. */
  readonly from: readonly KafkaRelease[];
  readonly zookeeper: KafkaRelease;
  readonly shapes: readonly Shape[];
  /** Undefined for Pontoon's own brokers. */
  readonly to: KafkaRelease | undefined;
  /** What the controllers end as, and the brokers too, if no Pontoon process is to be left. */
  readonly leaveTo: KafkaRelease | undefined;
  readonly adminRelease: KafkaRelease;
  readonly rollback: boolean;
}

interface Stage {
  readonly steps: Steps;
  readonly cluster: KafkaCluster;
  readonly controllers: Controllers;
  readonly route: Route;
}

/** Ends with ZooKeeper stopped. */
export async function finalize(steps: Steps, cluster: KafkaCluster, route: Route): Promise<Stage> {
  const { workspace } = cluster;
  const { configFile } = cluster.firstBroker;

  await steps.run("Check the cluster (migrate check)", () =>
    pontoonJson(workspace, ["migrate", "check", "--config", configFile]),
  );
  const controllers = await steps.run("Start 3 Pontoon controllers (migrate init)", async () => {
    const quorum = await Controllers.init(workspace, configFile);
    await quorum.start();
    expectPhase(await statusOf(quorum), "zookeeper");
    return quorum;
  });
  const stage = { steps, cluster, controllers, route };
  await goAcross(stage);
  if (route.rollback) {
    await goBack(stage);
    await goAcross(stage);
  }
  await steps.run("Finalize (migrate finalize)", async () => {
    expectPhase(await controllers.json("migrate", "finalize", "--yes"), "finalized");
  });
  await steps.run("Stop ZooKeeper", () => Promise.all(cluster.zookeepers.map((server) => server.stop())));
  return stage;
}

export async function migrate(steps: Steps, cluster: KafkaCluster, route: Route): Promise<void> {
  const { controllers } = await finalize(steps, cluster, route);
  await steps.run("Kill the active controller", async () => {
    const killed = await controllers.active();
    await killed.kill();
    const status = await statusOf(controllers);
    expect(status.activeController !== killed.id, `Controller ${killed.id} was killed, but is still named as active.`);
    expectPhase(status, "finalized");
  });
  await steps.run("Create a topic and write to it", () => useNewTopic(cluster, "made-without-zookeeper"));
}

async function goAcross(stage: Stage): Promise<void> {
  const { steps, cluster, controllers, route } = stage;
  await steps.run("Take over (migrate start)", async () => {
    expectPhase(await controllers.json("migrate", "start", "--yes"), "bridged");
    await cluster.admin.waitForFullIsrs();
  });
  if (cluster.zookeepers.length > 1) await steps.run("Kill ZooKeeper's leader", () => failOverZooKeeper(stage));
  for (const broker of cluster.brokers) {
    const software = route.to ? `Kafka ${route.to.version}` : "Pontoon";
    await steps.run(`Restart broker ${broker.id} as ${software} (migrate broker)`, async () => {
      await replaceBroker(stage, broker, route.to ? "kafka" : "pontoon");
      const kind = route.to ? "stock" : "pontoon";
      await waitUntil(`broker ${broker.id} to count as ${kind} and alive`, async () => {
        const { brokers } = await statusOf(controllers);
        return brokers.some((listed) => listed.id === broker.id && listed.kind === kind && listed.alive);
      });
    });
  }
  await steps.run("Compare ZooKeeper with the log (migrate verify)", async () => {
    expectPhase(await statusOf(controllers), "upgraded");
    await controllers.json("migrate", "verify");
  });
}

async function goBack(stage: Stage): Promise<void> {
  const { steps, cluster, controllers } = stage;
  await steps.run("Ask for the way back (migrate rollback)", async () => {
    // It would wait for the brokers, and the rollback goes on without it.
    await controllers.run("migrate", "rollback", "--yes", "--timeout", "1");
    expectPhase(await statusOf(controllers), "rolling-back");
  });
  for (const broker of cluster.brokers) {
    await steps.run(
      `Restart broker ${broker.id} as Kafka ${broker.legacyRelease.version} on ZooKeeper (migrate broker)`,
      () => replaceBroker(stage, broker, "zookeeper"),
    );
  }
  await steps.run("Create a topic under Kafka's own controller", async () => {
    expectPhase(await controllers.json("migrate", "rollback", "--yes"), "zookeeper");
    await useNewTopic(cluster, "made-after-rollback");
    const { controller } = await cluster.admin.describeCluster();
    expect(
      cluster.brokers.some(({ id }) => id === controller),
      `The controller is ${controller}, which is no broker.`,
    );
  });
}

/** Every session is cut off until the other two servers have elected a leader. The killed one then returns. */
async function failOverZooKeeper({ cluster, controllers }: Stage): Promise<void> {
  const leader = await cluster.zookeeperLeader();
  await leader.kill();
  await cluster.zookeeperLeader();
  await leader.start();
  await waitUntil("Pontoon to act for ZooKeeper again", async () => (await statusOf(controllers)).canUpgradeBrokers);
}

/** Begins and ends with every replica in sync, so no partition is ever more than one replica short. */
export async function replaceBroker(
  { cluster, controllers, route }: Stage,
  broker: KafkaBroker,
  to: SwapTarget,
): Promise<void> {
  await cluster.admin.waitForFullIsrs();
  await broker.stop();
  const configFile = await controllers.migrateBroker(broker, to);
  await broker.start({
    release: to === "zookeeper" ? broker.legacyRelease : route.to,
    pontoon: to === "pontoon",
    configFile,
  });
  await cluster.admin.waitForFullIsrs();
}

export async function useNewTopic({ admin, brokers }: KafkaCluster, topic: string): Promise<void> {
  await admin.createTopic(topic, { partitions: 3, replicationFactor: brokers.length });
  await admin.waitForFullIsrs([topic]);
  await admin.send(topic, "hello");
}

/** The command itself waits for a quorum that is electing its leader. */
function statusOf(controllers: Controllers): Promise<MigrationStatus> {
  return controllers.json("migrate", "status");
}

export function expectPhase({ phase, notice }: MigrationStatus, wanted: Phase): void {
  expect(phase === wanted, `The phase is ${phase}, and should be ${wanted}. ${notice}`.trim());
}

export function expect(condition: boolean, problem: string): void {
  if (!condition) throw new OperatorError(problem, KEEP_LOGS);
}
