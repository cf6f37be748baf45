import { readFileSync, writeFileSync } from "node:fs";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { parseAddress } from "../../src/base/address.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { describeWithKafka } from "../support/kafka.ts";

describeWithKafka("a legacy broker", (kafka) => {
  it("rejoins its ISRs after its ZooKeeper session expired as it made a follower's log", async () => {
    const cluster = await kafka.cluster({ brokers: 2, properties: { "replica.lag.time.max.ms": "1500" } });
    const controllers = await kafka.controllers(cluster, { count: 1 });
    const broker = cluster.broker(2);
    const zookeeper = await FaultProxy.start(parseAddress(cluster.zookeeperConnect));
    const bridge = await BridgeProbe.open(cluster, controllers);
    try {
      const properties = readFileSync(broker.configFile, "utf8");
      writeFileSync(broker.configFile, properties.replace(cluster.zookeeperConnect, zookeeper.hostPort));
      await broker.restart();
      await cluster.admin.createTopic("earlier", { assignment: [[1, 2]] });
      await bridge.start();

      zookeeper.stall();
      await cluster.admin.createTopic("later", { assignment: [[1, 2]] });
      // Its leader drops it from the ISR first, so the end of its session raises no leader epoch there.
      await bridge.until("broker 2 to be down", ({ brokers }) => !brokers[1].alive);
      zookeeper.heal();
      await cluster.admin.waitForFullIsrs(["earlier", "later"]);
      await bridge.storesAgree();
    } finally {
      await bridge.close();
      await zookeeper.close();
    }
  });
});
