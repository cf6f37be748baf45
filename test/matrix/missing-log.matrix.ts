import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import { parseAddress } from "../../src/base/address.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("a legacy broker whose ZooKeeper session expired as it made a follower's log", (kafka) => {
  /** Returns whether the broker refused a LeaderAndIsr. */
  async function rejoins(expiresUnder: "Pontoon" | "Kafka") {
    const cluster = await kafka.cluster({ brokers: 2, properties: { "replica.lag.time.max.ms": "1500" } });
    const controllers = await kafka.controllers(cluster, { count: 1 });
    const broker = cluster.broker(2);
    const zookeeper = await FaultProxy.start(parseAddress(cluster.zookeeperConnect));
    const bridge = await BridgeProbe.open(cluster, controllers);
    const isRegistered = async () => (await bridge.json(Paths.broker(2))) !== undefined;
    try {
      const properties = readFileSync(broker.configFile, "utf8");
      writeFileSync(broker.configFile, properties.replace(cluster.zookeeperConnect, zookeeper.hostPort));
      await broker.restart();
      await cluster.admin.createTopic("earlier", { assignment: [[1, 2]] });
      if (expiresUnder === "Pontoon") await bridge.start();

      zookeeper.stall();
      await cluster.admin.createTopic("later", { assignment: [[1, 2]] });
      // Its leader drops it from the ISR first, so no election raises that leader epoch.
      await waitFor("broker 2 to be down", async () => !(await isRegistered()), 60_000);
      zookeeper.heal();
      await waitFor("broker 2 to be back", isRegistered, 60_000);
      if (expiresUnder === "Kafka") await bridge.start();
      await cluster.admin.waitForFullIsrs(["earlier", "later"]);
      await bridge.storesAgree();
      return controllers.nodes[0].process.log().includes("could not make a log");
    } finally {
      await bridge.close();
      await zookeeper.close();
    }
  }

  it("comes back to a later leader epoch, and rejoins its ISRs", async () => {
    assert.equal(await rejoins("Pontoon"), false);
  });

  it("rejoins them after a takeover, if Kafka's controller left it without the log", async () => {
    assert.equal(await rejoins("Kafka"), true);
  });
});
