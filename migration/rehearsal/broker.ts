import { isSecretKey } from "../preflight/carried-security.ts";
import { archiveClasses, listClassesFlags } from "./class-archive.ts";
import { javaCommand } from "./java.ts";
import { pontoonCommand } from "./pontoon-command.ts";
import { LOOPBACK } from "./ports.ts";
import { type KafkaRelease, type ReleaseChoice, resolveRelease } from "./release.ts";
import { Service } from "./service.ts";
import type { Workspace } from "./workspace.ts";

/** The last line of start-up, in ZooKeeper mode, in KRaft mode, and of a Pontoon broker. */
const STARTED = /\[KafkaServer id=\d+\] started|Kafka Server started|"msg":"started"/;

export interface BrokerSpec {
  readonly id: number;
  readonly release: KafkaRelease;
  /** The port of each listener, by name. Clients use PLAINTEXT. */
  readonly ports: { readonly PLAINTEXT: number } & Readonly<Record<string, number>>;
  /** What the config calls that listener, if not PLAINTEXT. */
  readonly clientListenerName?: string;
  readonly jvmArgs?: readonly string[];
  /** One by default. */
  readonly logDirCount?: number;
  /** An undefined value leaves the key out. */
  readonly properties: Readonly<Record<string, string | undefined>>;
}

/** What to run from now on; whatever is left out stays as it was. */
export interface BrokerChange {
  /** Naming one also goes back to Apache Kafka. */
  readonly release?: ReleaseChoice;
  /** Runs `pontoon start` in place of Apache Kafka. */
  readonly pontoon?: boolean;
  readonly configFile?: string;
}

/** A broker. For Apache Kafka, its config file decides whether it runs in ZooKeeper mode or in KRaft mode. */
export class KafkaBroker extends Service {
  readonly id: number;
  readonly ports: BrokerSpec["ports"];
  /** Of the PLAINTEXT listener. */
  readonly address: string;
  /** The first of its log directories. */
  readonly dataDir: string;
  /** What it began with, and goes back to. */
  readonly legacyRelease: KafkaRelease;
  readonly #classListFile: string;
  readonly #jvmArgs: readonly string[];
  #release: KafkaRelease;
  #configFile: string;
  #isPontoon = false;

  constructor(workspace: Workspace, spec: BrokerSpec) {
    super(workspace, `broker-${spec.id}`);
    const { id, release, ports, logDirCount = 1, properties, clientListenerName = "PLAINTEXT" } = spec;
    this.#jvmArgs = spec.jvmArgs ?? [];
    this.id = id;
    this.ports = ports;
    this.address = `${LOOPBACK}:${ports.PLAINTEXT}`;
    this.dataDir = workspace.path(this.name, "data");
    this.#classListFile = workspace.path(this.name, "classes.txt");
    this.legacyRelease = release;
    this.#release = release;
    const logDirs = Array.from({ length: logDirCount }, (_, index) => this.dataDir + (index ? `-${index + 1}` : ""));
    const listeners = Object.entries(ports).map(
      ([name, port]) => `${name === "PLAINTEXT" ? clientListenerName : name}://${LOOPBACK}:${port}`,
    );
    const config = { "broker.id": String(id), listeners: listeners.join(), "log.dirs": logDirs.join(), ...properties };
    const entries = Object.entries<string | undefined>(config).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, value] as const],
    );
    this.#configFile = workspace.writeProperties(
      `${this.name}/server.properties`,
      entries,
      Object.keys(config).some(isSecretKey) ? 0o600 : undefined,
    );
  }

  get release(): KafkaRelease {
    return this.#release;
  }

  get isPontoon(): boolean {
    return this.#isPontoon;
  }

  get configFile(): string {
    return this.#configFile;
  }

  /** Returns once it serves clients. After a kill in ZooKeeper mode, Kafka exits unless the old session has expired. */
  async start(change: BrokerChange = {}): Promise<void> {
    await this.spawn(change);
    await this.untilStarted();
  }

  async untilStarted(): Promise<void> {
    await this.process.waitForLog(`broker ${this.id} to start`, STARTED);
    if (!this.#isPontoon) await archiveClasses(this.#release, this.#classListFile);
  }

  /** Starts the process without waiting, for a broker that is expected to be kept out. */
  async spawn({ release, pontoon, configFile = this.#configFile }: BrokerChange = {}): Promise<void> {
    this.#release = await resolveRelease(release ?? this.#release);
    this.#configFile = configFile;
    this.#isPontoon = pontoon ?? (this.#isPontoon && release === undefined);
    if (this.#isPontoon) {
      this.launch(pontoonCommand(["start", configFile]));
      return;
    }
    const jvmArgs = [...listClassesFlags(this.#release, this.#classListFile), ...this.#jvmArgs];
    this.launch(javaCommand(this.#release, "kafka.Kafka", [configFile], { jvmArgs }));
  }

  async restart(change: BrokerChange = {}): Promise<void> {
    await this.stop();
    await this.start(change);
  }
}
