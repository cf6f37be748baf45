import { connect } from "node:net";
import { text } from "node:stream/consumers";
import type { Command } from "./child.ts";
import { javaCommand } from "./java.ts";
import { LOOPBACK } from "./ports.ts";
import { type KafkaRelease, LEGACY_VERSION, type ReleaseChoice, resolveRelease } from "./release.ts";
import { Service } from "./service.ts";
import type { Workspace } from "./workspace.ts";

const PROBE_TIMEOUT_MS = 1_000;

export interface ZooKeeperOptions {
  /** The Kafka release whose ZooKeeper is run. */
  readonly release?: ReleaseChoice;
  /** Added to zoo.cfg. */
  readonly properties?: Readonly<Record<string, string>>;
  readonly jvmArgs?: readonly string[];
}

/** A standalone ZooKeeper that grants sessions of 1 s to 60 s. */
export class ZooKeeperServer extends Service {
  readonly port: number;
  /** As `zookeeper.connect` has it. */
  readonly address: string;
  readonly dataDir: string;
  readonly #command: Command;

  static async start(workspace: Workspace, options: ZooKeeperOptions = {}): Promise<ZooKeeperServer> {
    const release = await resolveRelease(options.release ?? LEGACY_VERSION);
    const server = new ZooKeeperServer(workspace, release, await workspace.ports.take(), options);
    await server.start();
    return server;
  }

  private constructor(workspace: Workspace, release: KafkaRelease, port: number, options: ZooKeeperOptions) {
    super(workspace, "zookeeper");
    this.port = port;
    this.address = `${LOOPBACK}:${port}`;
    this.dataDir = workspace.path(this.name, "data");
    const config = {
      dataDir: this.dataDir,
      clientPort: String(port),
      clientPortAddress: LOOPBACK,
      "admin.enableServer": "false",
      maxClientCnxns: "0",
      tickTime: "500",
      maxSessionTimeout: "60000",
      ...options.properties,
    };
    const file = workspace.writeProperties(`${this.name}/zoo.cfg`, Object.entries(config));
    const jvmArgs = ["-Dzookeeper.jmx.log4j.disable=true", ...(options.jvmArgs ?? [])];
    this.#command = javaCommand(release, "org.apache.zookeeper.server.ZooKeeperServerMain", [file], { jvmArgs });
  }

  async start(): Promise<void> {
    await this.launch(this.#command).waitUntil("ZooKeeper to serve", () => this.#isServing());
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** ZooKeeper listens before it has loaded its data; `srvr` tells the two apart. */
  async #isServing(): Promise<boolean> {
    const socket = connect(this.port, LOOPBACK).setTimeout(PROBE_TIMEOUT_MS, () => socket.destroy());
    socket.write("srvr");
    return (await text(socket).catch(() => "")).includes("Mode: standalone");
  }
}
