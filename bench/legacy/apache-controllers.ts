// Apache's two controllers of ZooKeeper-mode brokers. The last release that has them is run.
import { type Child, waitUntil } from "../../migration/rehearsal/child.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { LEGACY_VERSION, resolveRelease } from "../../migration/rehearsal/release.ts";
import { tcpDial } from "../../src/network/client.ts";
import { apache } from "../products.ts";
import type { LegacyCluster } from "./legacy-cluster.ts";

/** The KIP-866 controller, as one voter. It begins to import when the last broker has registered with it. */
export async function startMigratingController({
  workspace,
  zookeeperConnect,
  brokers,
}: LegacyCluster): Promise<{ process: Child; begin(): Promise<unknown> }> {
  const product = apache(await resolveRelease(LEGACY_VERSION));
  const address = { host: LOOPBACK, port: await workspace.ports.take() };
  const properties = {
    "process.roles": "controller",
    "node.id": "3000",
    "controller.quorum.voters": `3000@${LOOPBACK}:${address.port}`,
    "controller.listener.names": "CONTROLLER",
    listeners: `CONTROLLER://${LOOPBACK}:${address.port}`,
    "log.dirs": workspace.path("controller"),
    "inter.broker.listener.name": "PLAINTEXT",
    "zookeeper.connect": zookeeperConnect,
    "zookeeper.metadata.migration.enable": "true",
  };
  const file = workspace.writeProperties("controller.properties", Object.entries(properties));
  await product.prepare(file);
  const process = workspace.spawn("controller", product.command(file));
  const client = tcpDial("bench")(address);
  await waitUntil("the controller to answer", () => client.versions().catch(() => undefined));
  client.close();
  return { process, begin: () => Promise.all(brokers.map((broker) => broker.joinQuorum(address))) };
}

/** A real broker with no replicas, which is elected as it starts. */
export async function startZooKeeperController({ workspace, zookeeperConnect }: LegacyCluster): Promise<Child> {
  const product = apache(await resolveRelease(LEGACY_VERSION));
  const properties = {
    "broker.id": "100",
    listeners: `PLAINTEXT://${LOOPBACK}:${await workspace.ports.take()}`,
    "log.dirs": workspace.path("controller"),
    "zookeeper.connect": zookeeperConnect,
  };
  const file = workspace.writeProperties("controller.properties", Object.entries(properties));
  return workspace.spawn("controller", product.command(file));
}
