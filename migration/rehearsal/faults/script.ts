// The migration of ../script.ts, with faults in every phase.
import { pontoonJson } from "../pontoon-command.ts";
import { expect, expectPhase, type Route, useNewTopic } from "../script.ts";
import type { Steps } from "../steps.ts";
import type { Rig } from "./injector.ts";
import type { Ordeal } from "./ordeal.ts";

/** A small tree is imported in an instant. With this lag on the way to ZooKeeper, it lasts long enough to be struck. */
const IMPORT_LAG_MS = 15;

interface Stage {
  readonly steps: Steps;
  readonly rig: Rig;
  readonly ordeal: Ordeal;
  readonly route: Route;
}

export async function migrateUnderFaults(stage: Stage): Promise<void> {
  const { steps, rig, ordeal, route } = stage;
  const { operator, churn } = ordeal;
  const { cluster, watcher } = rig;
  await steps.run("Run on ZooKeeper, and check the cluster (migrate check)", async () => {
    await ordeal.round();
    const check = ["migrate", "check", "--config", cluster.firstBroker.configFile];
    await operator.persist(() => pontoonJson(cluster.workspace, check));
  });
  await goAcross(stage);
  if (route.rollback) {
    await goBack(stage);
    await goAcross(stage);
  }
  await steps.run("Finalize (migrate finalize)", () =>
    ordeal.round({ isControllerBusy: true, work: () => operator.finalize() }),
  );
  await steps.run("Stop ZooKeeper, and run without it", async () => {
    await Promise.all(cluster.zookeepers.map((server) => server.stop()));
    await ordeal.round();
    expectPhase(watcher.last, "finalized");
  });
  await steps.run("Look for every admin change, and write to a new topic", async () => {
    await operator.persist(() => churn.check());
    await useNewTopic(cluster, "made-without-zookeeper");
  });
}

async function goAcross({ steps, rig, ordeal, route }: Stage): Promise<void> {
  const { operator } = ordeal;
  await steps.run("Take over (migrate start)", async () => {
    const work = (cue: (cue: "importing") => void): Promise<unknown> =>
      Promise.all([operator.takeOver(), operator.persist(() => slowImport(rig)).then(() => cue("importing"))]);
    await ordeal.round({ cues: ["importing"], isControllerBusy: true, work });
    for (const proxy of zooKeeperLinksOf(rig)) proxy.lag(0);
    await operator.takeOver();
  });
  for (const broker of rig.cluster.brokers) {
    const software = route.to ? `Kafka ${route.to.version}` : "Pontoon";
    await steps.run(`Restart broker ${broker.id} as ${software} (migrate broker)`, () =>
      ordeal.round({
        cues: ["stopping", "starting"],
        swapping: broker,
        work: (cue) => operator.swap(broker, route.to ? "kafka" : "pontoon", route.to, cue),
      }),
    );
  }
  await steps.run("Compare ZooKeeper with the log (migrate verify)", async () => {
    expectPhase(rig.watcher.last, "upgraded");
    await operator.verify();
  });
}

async function goBack({ steps, rig, ordeal }: Stage): Promise<void> {
  const { operator, churn } = ordeal;
  const { cluster } = rig;
  await steps.run("Ask for the way back (migrate rollback)", () => operator.askForRollback());
  for (const broker of cluster.brokers) {
    await steps.run(
      `Restart broker ${broker.id} as Kafka ${broker.legacyRelease.version} on ZooKeeper (migrate broker)`,
      () =>
        ordeal.round({
          cues: ["stopping", "starting"],
          swapping: broker,
          work: (cue) => operator.swap(broker, "zookeeper", undefined, cue),
        }),
    );
  }
  await steps.run("Look for every admin change under Kafka's own controller", async () => {
    await operator.awaitHandBack();
    await operator.persist(async () => {
      const { controller } = await cluster.admin.describeCluster();
      const isBroker = cluster.brokers.some(({ id }) => id === controller);
      expect(isBroker, `The controller is ${controller}, which is no broker.`);
      await churn.check();
    });
  });
}

/** Returns once the import has begun. */
async function slowImport(rig: Rig): Promise<void> {
  for (const proxy of zooKeeperLinksOf(rig)) proxy.lag(IMPORT_LAG_MS);
  await rig.watcher.until(({ phase }) => phase !== "zookeeper");
}

function zooKeeperLinksOf({ controllers, links }: Rig): ReturnType<Rig["links"]["of"]> {
  return controllers.nodes.flatMap(({ id }) => links.of(id, "zookeeper"));
}
