import type { Settings } from "../../src/base/settings.ts";
import { readSeat } from "../mirror/claim.ts";
import { readClusterId } from "../zookeeper/cluster-id.ts";
import { withZooKeeper, zooKeeperConfigOf } from "../zookeeper/connect.ts";
import type { ClusterFacts } from "./broker-guards.ts";

/** Enough for a swap back to ZooKeeper mode, from the ZooKeeper that the broker's file names. It opens no other swap. */
export function clusterFactsFromZooKeeper(legacy: Settings): Promise<ClusterFacts> {
  const config = zooKeeperConfigOf(legacy);
  return withZooKeeper(config, async (zookeeper) => ({
    clusterId: await readClusterId(zookeeper, config),
    phase: (await readSeat(zookeeper)).marker?.phase ?? "zookeeper",
    canUpgradeBrokers: false,
    targets: [],
    closedTargets: [],
    brokers: [],
    next: "",
    voters: "",
    controllerListenerName: "",
  }));
}
