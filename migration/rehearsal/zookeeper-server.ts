import { askFourLetters } from "../zookeeper/four-letters.ts";
import type { Command } from "./child.ts";
import { javaCommand } from "./java.ts";
import { LOOPBACK } from "./ports.ts";
import { type KafkaRelease, LEGACY_VERSION, type ReleaseChoice, resolveRelease } from "./release.ts";
import { Service } from "./service.ts";
import type { Workspace } from "./workspace.ts";

const ENSEMBLE_IDS = [1, 2, 3];
/** For clients, for followers, for elections, and for clients with TLS. */
const PORTS_PER_MEMBER = 4;

export interface ZooKeeperOptions {
  /** The Kafka release whose ZooKeeper is run, or the jars of a ZooKeeper release. */
  readonly release?: ReleaseChoice;
  /** Added to zoo.cfg. */
  readonly properties?: Readonly<Record<string, string>>;
  readonly jvmArgs?: readonly string[];
  /** Makes `address` that of a TLS port. The stores go in `properties`. */
  readonly hasTls?: boolean;
}

/** A server's place in an ensemble. */
interface Membership {
  readonly id: number;
  /** The `server.N` lines of zoo.cfg. */
  readonly peers: Readonly<Record<string, string>>;
}

/** A ZooKeeper server that grants sessions of 1 s to 60 s. */
export class ZooKeeperServer extends Service {
  readonly port: number;
  /** As `zookeeper.connect` has it. */
  readonly address: string;
  readonly dataDir: string;
  readonly #command: Command;

  static async start(workspace: Workspace, options: ZooKeeperOptions = {}): Promise<ZooKeeperServer> {
    const release = await resolveRelease(options.release ?? LEGACY_VERSION);
    const server = new ZooKeeperServer(
      workspace,
      release,
      await workspace.ports.take(options.hasTls ? PORTS_PER_MEMBER : 1),
      options,
    );
    await server.start();
    return server;
  }

  /** Three servers. Returns once all of them serve. */
  static async startEnsemble(workspace: Workspace, options: ZooKeeperOptions = {}): Promise<ZooKeeperServer[]> {
    const release = await resolveRelease(options.release ?? LEGACY_VERSION);
    const first = await workspace.ports.take(ENSEMBLE_IDS.length * PORTS_PER_MEMBER);
    const portOf = (id: number): number => first + (id - 1) * PORTS_PER_MEMBER;
    const peers = Object.fromEntries(
      ENSEMBLE_IDS.map((id) => [`server.${id}`, `${LOOPBACK}:${portOf(id) + 1}:${portOf(id) + 2}`]),
    );
    const servers = ENSEMBLE_IDS.map(
      (id) => new ZooKeeperServer(workspace, release, portOf(id), options, { id, peers }),
    );
    await Promise.all(servers.map((server) => server.start()));
    return servers;
  }

  private constructor(
    workspace: Workspace,
    release: KafkaRelease,
    port: number,
    options: ZooKeeperOptions,
    membership?: Membership,
  ) {
    super(workspace, "zookeeper");
    this.port = port;
    const tlsPort = port + PORTS_PER_MEMBER - 1;
    this.address = `${LOOPBACK}:${options.hasTls ? tlsPort : port}`;
    this.dataDir = workspace.path(this.name, "data");
    const config = {
      dataDir: this.dataDir,
      clientPort: String(port),
      clientPortAddress: LOOPBACK,
      "admin.enableServer": "false",
      maxClientCnxns: "0",
      "4lw.commands.whitelist": "srvr,dump",
      tickTime: "500",
      maxSessionTimeout: "60000",
      ...(membership && { initLimit: "40", syncLimit: "20", ...membership.peers }),
      ...(options.hasTls && {
        secureClientPort: String(tlsPort),
        secureClientPortAddress: LOOPBACK,
        serverCnxnFactory: "org.apache.zookeeper.server.NettyServerCnxnFactory",
      }),
      ...options.properties,
    };
    if (membership) workspace.write(`${this.name}/data/myid`, String(membership.id));
    const file = workspace.writeProperties(
      `${this.name}/zoo.cfg`,
      Object.entries(config),
      options.hasTls ? 0o600 : undefined,
    );
    const jvmArgs = ["-Dzookeeper.jmx.log4j.disable=true", ...(options.jvmArgs ?? [])];
    const main = membership ? "quorum.QuorumPeerMain" : "ZooKeeperServerMain";
    this.#command = javaCommand(release, `org.apache.zookeeper.server.${main}`, [file], { jvmArgs });
  }

  async start(): Promise<void> {
    await this.launch(this.#command).waitUntil("ZooKeeper to serve", () => this.mode());
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** `standalone`, `leader` or `follower`. Undefined until it serves, which is later than it listens. */
  async mode(): Promise<string | undefined> {
    return /^Mode: (\w+)/m.exec(await askFourLetters({ host: LOOPBACK, port: this.port }, "srvr"))?.[1];
  }

  /** The paths of the znodes that sessions own. Undefined while it does not serve. */
  async ephemerals(): Promise<string[] | undefined> {
    const dump = await askFourLetters({ host: LOOPBACK, port: this.port }, "dump");
    return dump.includes("Sessions with Ephemerals") ? (dump.match(/(?<=^\t)\/.*/gm) ?? []) : undefined;
  }
}
