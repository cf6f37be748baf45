import { Paths } from "../../zookeeper/paths.ts";
import type { BrokerChange, KafkaBroker } from "../broker.ts";
import { waitUntil } from "../child.ts";
import type { KafkaCluster } from "../cluster.ts";

const MAX_STARTS = 3;
const LOST_ZOOKEEPER =
  /Fatal error during KafkaServer startup.*\n.*(SessionExpired|ConnectionLoss|NodeExists|ZooKeeperClient\w+)Exception/;

/** Kafka exits if it loses its ZooKeeper session while it starts. A supervisor would start it again, and so does this. */
export async function startLegacy(
  cluster: KafkaCluster,
  broker: KafkaBroker,
  onSetback: (what: string) => void,
  change: BrokerChange = {},
): Promise<void> {
  for (let starts = 1; ; starts++) {
    await untilUnregistered(cluster, broker.id);
    await broker.spawn(change);
    broker.process.mayEnd = true;
    try {
      await broker.untilStarted();
      broker.process.mayEnd = false;
      return;
    } catch (error) {
      broker.process.mayEnd = !broker.running && starts < MAX_STARTS && LOST_ZOOKEEPER.test(broker.process.log());
      if (!broker.process.mayEnd) throw error;
      onSetback(`Legacy broker ${broker.id} lost its ZooKeeper session while it started, and Kafka exited.`);
    }
  }
}

/** It also exits if it starts while its last session lives. */
async function untilUnregistered({ zookeepers }: KafkaCluster, brokerId: number): Promise<void> {
  await waitUntil(`the ZooKeeper session of broker ${brokerId} to end`, async () => {
    const answers = (await Promise.all(zookeepers.map((server) => server.ephemerals()))).filter((paths) => !!paths);
    return answers.length > 0 && !answers.flat().some((path) => path.endsWith(Paths.broker(brokerId)));
  });
}
