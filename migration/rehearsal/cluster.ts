import { invariant } from "../../src/base/errors.ts";
import { DEFAULT_RESERVED_MAX_ID } from "../preflight/carried-settings.ts";
import { Admin } from "./admin.ts";
import { type BrokerSpec, KafkaBroker } from "./broker.ts";
import { waitUntil } from "./child.ts";
import { type KafkaRelease, LEGACY_VERSION, oldestOf, type ReleaseChoice, resolveRelease } from "./release.ts";
import type { ClusterSecurity } from "./security.ts";
import type { Workspace } from "./workspace.ts";
import { ZooKeeperServer } from "./zookeeper-server.ts";

export interface ClusterOptions {
  /** How many; their ids start at 1. Three by default. */
  readonly brokers?: number;
  /** Several are dealt to the brokers in turn, which then all speak the oldest one's protocol version. */
  readonly release?: ReleaseChoice | readonly ReleaseChoice[];
  /** By default, the ZooKeeper that the oldest release ships. */
  readonly zookeeperRelease?: ReleaseChoice;
  /** Three ZooKeeper servers in place of one. */
  readonly ensemble?: boolean;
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
  /** The name of a listener beside PLAINTEXT. It is the inter-broker one, unless `properties` differ. */
  readonly secondListener?: string;
  /** The name of a listener that only the controller uses. */
  readonly controlPlaneListener?: string;
  /** Leaves broker.id out, so that the ids start at 1001. */
  readonly generatedIds?: boolean;
  /** For each broker. One by default. */
  readonly logDirCount?: number;
  /** Secures ZooKeeper and every listener. That for clients is then named SASL_SSL. */
  readonly security?: ClusterSecurity;
  /** Runs once the brokers' files are written, and before any broker starts. */
  readonly prepare?: (cluster: KafkaCluster) => Promise<void>;
}

/** ZooKeeper and Apache Kafka brokers in ZooKeeper mode, on loopback. */
export class KafkaCluster {
  readonly workspace: Workspace;
  /** The oldest that a broker began with. */
  readonly release: KafkaRelease;
  /** The first of `zookeepers`. */
  readonly zookeeper: ZooKeeperServer;
  readonly zookeepers: readonly ZooKeeperServer[];
  /** With the chroot. */
  readonly zookeeperConnect: string;
  readonly brokers: readonly KafkaBroker[];
  readonly bootstrap: string;
  readonly admin: Admin;

  static async start(workspace: Workspace, options: ClusterOptions = {}): Promise<KafkaCluster> {
    const releases = await Promise.all([options.release ?? LEGACY_VERSION].flat().map(resolveRelease));
    const zookeeperOptions = {
      ...options.security?.zookeeper,
      release: options.zookeeperRelease ?? oldestOf(releases),
    };
    const zookeepers = options.ensemble
      ? await ZooKeeperServer.startEnsemble(workspace, zookeeperOptions)
      : [await ZooKeeperServer.start(workspace, zookeeperOptions)];
    await options.security?.createUsers(zookeepers.map(({ address }) => address).join(), options.chroot ?? "");
    const ports: BrokerSpec["ports"][] = [];
    while (ports.length < (options.brokers ?? 3)) {
      const others: Record<string, number> = {};
      const PLAINTEXT = await workspace.ports.take();
      for (const name of otherListenersOf(options)) others[name] = await workspace.ports.take();
      ports.push({ PLAINTEXT, ...others });
    }
    const cluster = new KafkaCluster({ workspace, releases, zookeepers, ports }, options);
    await options.prepare?.(cluster);
    // Ids are generated in the order in which the brokers ask.
    if (options.generatedIds) for (const broker of cluster.brokers) await broker.start();
    else await Promise.all(cluster.brokers.map((broker) => broker.start()));
    return cluster;
  }

  private constructor({ workspace, releases, zookeepers, ports }: ClusterParts, options: ClusterOptions) {
    const [zookeeper] = zookeepers;
    invariant(zookeeper, "a cluster has a ZooKeeper");
    this.workspace = workspace;
    this.release = oldestOf(releases);
    this.zookeeper = zookeeper;
    this.zookeepers = zookeepers;
    this.zookeeperConnect = zookeepers.map(({ address }) => address).join() + (options.chroot ?? "");
    const { secondListener, controlPlaneListener, generatedIds, logDirCount, security } = options;
    const protocol = security?.protocol ?? "PLAINTEXT";
    const protocols = [protocol, ...otherListenersOf(options)].map((name) => `${name}:${protocol}`);
    const isMixed = releases.some(({ version }) => version !== this.release.version);
    const replicas = Math.min(3, ports.length);
    this.brokers = ports.map((listenerPorts, index) => {
      const id = (generatedIds ? DEFAULT_RESERVED_MAX_ID : 0) + index + 1;
      const release = releases[index % releases.length] ?? this.release;
      const properties = {
        "broker.id": generatedIds ? undefined : String(id),
        "zookeeper.connect": this.zookeeperConnect,
        "broker.rack": options.racks?.[index],
        "listener.security.protocol.map": protocols.length > 1 ? protocols.join() : undefined,
        "inter.broker.listener.name": secondListener ?? security?.protocol,
        "control.plane.listener.name": controlPlaneListener,
        "inter.broker.protocol.version": isMixed ? this.release.version.replace(/\.\d+$/, "") : undefined,
        "offsets.topic.replication.factor": String(replicas),
        "transaction.state.log.replication.factor": String(replicas),
        "transaction.state.log.min.isr": String(Math.min(2, replicas)),
        // The default of 128 MiB is allocated at start-up.
        "log.cleaner.dedupe.buffer.size": String(4 * 1024 * 1024),
        ...security?.properties,
        ...options.properties,
        ...options.brokerProperties?.[id],
      };
      return new KafkaBroker(workspace, {
        id,
        release,
        ports: listenerPorts,
        logDirCount,
        properties,
        clientListenerName: protocol,
        jvmArgs: security?.brokerJvmArgs,
      });
    });
    this.bootstrap = this.brokers.map((broker) => broker.address).join();
    this.admin = new Admin(
      workspace,
      options.adminRelease ?? LEGACY_VERSION,
      this.bootstrap,
      security?.clientProperties("admin"),
    );
  }

  get firstBroker(): KafkaBroker {
    const [broker] = this.brokers;
    invariant(broker, "the cluster has a broker");
    return broker;
  }

  /** Of an ensemble. Waits for an election. */
  zookeeperLeader(): Promise<ZooKeeperServer> {
    return waitUntil("ZooKeeper to have a leader", async () => {
      const modes = await Promise.all(this.zookeepers.map((server) => server.mode()));
      return this.zookeepers[modes.indexOf("leader")];
    });
  }

  broker(id: number): KafkaBroker {
    const broker = this.brokers.find((candidate) => candidate.id === id);
    invariant(broker, `the cluster has a broker ${id}`);
    return broker;
  }
}

interface ClusterParts {
  readonly workspace: Workspace;
  readonly releases: readonly KafkaRelease[];
  readonly zookeepers: readonly ZooKeeperServer[];
  readonly ports: readonly BrokerSpec["ports"][];
}

function otherListenersOf({ secondListener, controlPlaneListener }: ClusterOptions): string[] {
  return [secondListener, controlPlaneListener].filter((name) => name !== undefined);
}
