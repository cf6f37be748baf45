import { invariant } from "../../src/base/errors.ts";
import { Admin } from "./admin.ts";
import { type BrokerSpec, KafkaBroker } from "./broker.ts";
import { type KafkaRelease, LEGACY_VERSION, type ReleaseChoice, resolveRelease } from "./release.ts";
import type { Workspace } from "./workspace.ts";
import { ZooKeeperServer } from "./zookeeper-server.ts";

export interface ClusterOptions {
  /** How many; their ids start at 1. Three by default. */
  readonly brokers?: number;
  readonly release?: ReleaseChoice;
  /** The release of the admin client: 3.3 or later. */
  readonly adminRelease?: ReleaseChoice;
  /** For every broker. An undefined value leaves the key out. */
  readonly properties?: BrokerSpec["properties"];
  /** For one broker, by id, on top of `properties`. */
  readonly brokerProperties?: Readonly<Record<number, BrokerSpec["properties"]>>;
  /** One for each broker, in order. */
  readonly racks?: readonly string[];
  /** Such as `/kafka`. */
  readonly chroot?: string;
  /** The name of a plaintext listener beside PLAINTEXT. It is the inter-broker one, unless `properties` differ. */
  readonly secondListener?: string;
}

/** ZooKeeper and Apache Kafka brokers in ZooKeeper mode, on loopback. */
export class KafkaCluster {
  readonly workspace: Workspace;
  /** What the brokers began with. */
  readonly release: KafkaRelease;
  readonly zookeeper: ZooKeeperServer;
  /** With the chroot. */
  readonly zookeeperConnect: string;
  readonly brokers: readonly KafkaBroker[];
  readonly bootstrap: string;
  readonly admin: Admin;

  static async start(workspace: Workspace, options: ClusterOptions = {}): Promise<KafkaCluster> {
    const release = await resolveRelease(options.release ?? LEGACY_VERSION);
    const zookeeper = await ZooKeeperServer.start(workspace, { release });
    const ports: BrokerSpec["ports"][] = [];
    for (let count = 0; count < (options.brokers ?? 3); count++) {
      const first = await workspace.ports.take(2);
      ports.push({ PLAINTEXT: first, ...(options.secondListener && { [options.secondListener]: first + 1 }) });
    }
    const cluster = new KafkaCluster({ workspace, release, zookeeper, ports }, options);
    await Promise.all(cluster.brokers.map((broker) => broker.start()));
    return cluster;
  }

  private constructor({ workspace, release, zookeeper, ports }: ClusterParts, options: ClusterOptions) {
    this.workspace = workspace;
    this.release = release;
    this.zookeeper = zookeeper;
    this.zookeeperConnect = zookeeper.address + (options.chroot ?? "");
    const { secondListener } = options;
    const replicas = Math.min(3, ports.length);
    this.brokers = ports.map((listenerPorts, index) => {
      const id = index + 1;
      const properties = {
        "zookeeper.connect": this.zookeeperConnect,
        "broker.rack": options.racks?.[index],
        "listener.security.protocol.map": secondListener && `PLAINTEXT:PLAINTEXT,${secondListener}:PLAINTEXT`,
        "inter.broker.listener.name": secondListener,
        "offsets.topic.replication.factor": String(replicas),
        "transaction.state.log.replication.factor": String(replicas),
        "transaction.state.log.min.isr": String(Math.min(2, replicas)),
        // The default of 128 MiB is allocated at start-up.
        "log.cleaner.dedupe.buffer.size": String(4 * 1024 * 1024),
        ...options.properties,
        ...options.brokerProperties?.[id],
      };
      return new KafkaBroker(workspace, { id, release, ports: listenerPorts, properties });
    });
    this.bootstrap = this.brokers.map((broker) => broker.address).join();
    this.admin = new Admin(workspace, options.adminRelease ?? LEGACY_VERSION, this.bootstrap);
  }

  broker(id: number): KafkaBroker {
    const broker = this.brokers.find((candidate) => candidate.id === id);
    invariant(broker, `the cluster has a broker ${id}`);
    return broker;
  }
}

interface ClusterParts {
  readonly workspace: Workspace;
  readonly release: KafkaRelease;
  readonly zookeeper: ZooKeeperServer;
  readonly ports: readonly BrokerSpec["ports"][];
}
