// The migration as the manual tells an operator to do it. Pontoon is driven only through its commands.
import { OperatorError } from "../../src/base/errors.ts";
import type { MigrationStatus, Phase } from "../phases/migration.ts";
import type { KafkaBroker } from "./broker.ts";
import { KEEP_LOGS, waitUntil } from "./child.ts";
import type { KafkaCluster } from "./cluster.ts";
import { Controllers } from "./controllers.ts";
import { pontoonJson } from "./pontoon-command.ts";
import type { KafkaRelease } from "./release.ts";
import type { Steps } from "./steps.ts";

const NEW_TOPIC = "made-without-zookeeper";

export async function migrate(steps: Steps, cluster: KafkaCluster, target: KafkaRelease): Promise<void> {
  const { workspace, admin } = cluster;
  const { configFile } = cluster.broker(1);

  await steps.run("Check the cluster (migrate check)", () =>
    pontoonJson(workspace, ["migrate", "check", "--config", configFile]),
  );
  const controllers = await steps.run("Start 3 Pontoon controllers (migrate init)", async () => {
    const quorum = await Controllers.init(workspace, configFile);
    await quorum.start();
    expectPhase(await statusOf(quorum), "zookeeper");
    return quorum;
  });
  await steps.run("Take over (migrate start)", async () => {
    expectPhase(await controllers.json("migrate", "start", "--yes"), "bridged");
    await admin.waitForFullIsrs();
  });
  for (const broker of cluster.brokers) {
    await steps.run(`Restart broker ${broker.id} as Kafka ${target.version} (migrate broker)`, () =>
      replaceBroker(broker, { cluster, controllers, target }),
    );
  }
  await steps.run("Compare ZooKeeper with the log (migrate verify)", async () => {
    expectPhase(await statusOf(controllers), "upgraded");
    await controllers.json("migrate", "verify");
  });
  await steps.run("Finalize (migrate finalize)", async () => {
    expectPhase(await controllers.json("migrate", "finalize", "--yes"), "finalized");
  });
  await steps.run("Stop ZooKeeper", () => cluster.zookeeper.stop());
  await steps.run("Kill the active controller", async () => {
    const killed = await controllers.active();
    await killed.kill();
    const status = await statusOf(controllers);
    expect(status.activeController !== killed.id, `Controller ${killed.id} was killed, but is still named as active.`);
    expectPhase(status, "finalized");
  });
  await steps.run("Create a topic and write to it", async () => {
    await admin.createTopic(NEW_TOPIC, { partitions: 3, replicationFactor: cluster.brokers.length });
    await admin.waitForFullIsrs([NEW_TOPIC]);
    await admin.send(NEW_TOPIC, "hello");
  });
}

/** Begins and ends with every replica in sync, so no partition is ever more than one replica short. */
async function replaceBroker(
  broker: KafkaBroker,
  { cluster, controllers, target }: { cluster: KafkaCluster; controllers: Controllers; target: KafkaRelease },
): Promise<void> {
  await cluster.admin.waitForFullIsrs();
  await broker.stop();
  const configFile = cluster.workspace.path(broker.name, "kraft.properties");
  await controllers.json(
    "migrate",
    "broker",
    "--config",
    broker.configFile,
    "--to",
    "kafka",
    "--out",
    configFile,
    "--yes",
  );
  await broker.start({ release: target, configFile });
  await Promise.all([
    cluster.admin.waitForFullIsrs(),
    waitUntil(`broker ${broker.id} to count as upgraded and alive`, async () => {
      const { brokers } = await statusOf(controllers);
      return brokers.some(({ id, kind, alive }) => id === broker.id && kind === "stock" && alive);
    }),
  ]);
}

/** The command itself waits for a quorum that is electing its leader. */
function statusOf(controllers: Controllers): Promise<MigrationStatus> {
  return controllers.json("migrate", "status");
}

function expectPhase({ phase, notice }: MigrationStatus, wanted: Phase): void {
  expect(phase === wanted, `The phase is ${phase}, and should be ${wanted}. ${notice}`.trim());
}

function expect(condition: boolean, problem: string): void {
  if (!condition) throw new OperatorError(problem, KEEP_LOGS);
}
