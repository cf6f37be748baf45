// Three real brokers that each hold every partition of many small topics.
import { type Child, waitUntil } from "../../migration/rehearsal/child.ts";
import { compile } from "../../migration/rehearsal/java.ts";
import { resolveRelease, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { formatAddress } from "../../src/base/address.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { invariant } from "../../src/base/errors.ts";
import { packagePath } from "../../src/base/package.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import type { ResponseOf } from "../../src/protocol/message.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DescribeLogDirs } from "../../src/protocol/messages/describe-log-dirs.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { BenchCluster, cpuSecondsOf, fullSpeedJava, type Product } from "../products.ts";

const BROKER_IDS = [1, 2, 3];
const TOPIC_PARTITIONS = 10;
const SAMPLE_SIZE = 200;
const POLL_MS = 200;

type DescribedPartition = ResponseOf<typeof Metadata>["topics"][number]["partitions"][number];

export class FilledCluster {
  readonly #workspace: Workspace;
  readonly #product: Product;
  readonly #cluster: BenchCluster;
  /** In the order of BROKER_IDS. */
  readonly #clients: readonly Client[];
  #topicCount = 0;
  #rounds = 0;

  static async start(workspace: Workspace, product: Product): Promise<FilledCluster> {
    const cluster = await BenchCluster.start(workspace, product, BROKER_IDS.length);
    const { host, port } = cluster.address;
    const clients = BROKER_IDS.map((_id, index) => tcpDial("bench")({ host, port: port + index }));
    return new FilledCluster(workspace, product, cluster, clients);
  }

  private constructor(workspace: Workspace, product: Product, cluster: BenchCluster, clients: readonly Client[]) {
    this.#workspace = workspace;
    this.#product = product;
    this.#cluster = cluster;
    this.#clients = clients;
  }

  /** How many every broker has been seen to hold. */
  get partitionCount(): number {
    return this.#topicCount * TOPIC_PARTITIONS;
  }

  get brokers(): Child[] {
    return BROKER_IDS.map((id) => this.broker(id));
  }

  /** To the first broker. */
  get client(): Client {
    const [client] = this.#clients;
    invariant(client, "a cluster has a broker");
    return client;
  }

  get controller(): Child {
    return this.#node(({ name }) => !BROKER_IDS.some((id) => name === `node-${id}`));
  }

  broker(id: number): Child {
    return this.#node(({ name }) => name === `node-${id}`);
  }

  /** For a broker that has ended. */
  relaunch(id: number): Child {
    const { name } = this.broker(id);
    return this.#workspace.spawn(name, this.#product.command(this.#workspace.path(`${name}.properties`)));
  }

  /** Returns once every broker lists the new replicas in its log directory. Throws if one ends, or time runs out. */
  async grow(partitionCount: number, timeoutMs: number): Promise<void> {
    const deadlineMs = performance.now() + timeoutMs;
    const names = Array.from({ length: partitionCount / TOPIC_PARTITIONS }, (_, at) => `t${this.#topicCount + at}`);
    const topics = names.map((name) => ({ name, numPartitions: TOPIC_PARTITIONS, replicationFactor: 3 }));
    const created = await this.client.call(CreateTopics, { topics, timeoutMs }, { timeoutMs });
    const refused = created.topics.find(({ errorCode }) => errorCode !== 0);
    if (refused) throw new Error(`Creating a topic got ${errorNameOf(refused.errorCode)}.`);
    const request = { topics: names.map((topic) => ({ topic, partitions: [...Array(TOPIC_PARTITIONS).keys()] })) };
    for (const client of this.#clients) {
      for (;;) {
        const leftMs = Math.ceil(deadlineMs - performance.now());
        if (leftMs <= 0) throw new Error(`The brokers did not open ${partitionCount} more logs in time.`);
        const { results } = await client.call(DescribeLogDirs, request, { timeoutMs: leftMs });
        if (results.flatMap((one) => one.topics).flatMap((one) => one.partitions).length === partitionCount) break;
        await delay(systemClock, POLL_MS);
      }
    }
    this.#topicCount += names.length;
  }

  /** With Apache's clients, writes to partitions all over the cluster, and reads back all that they have been sent. */
  async spotCheck(): Promise<void> {
    const release = await resolveRelease(STOCK_VERSION);
    const classes = await compile(release, [packagePath("bench", "partitions", "SpotChecks.java")]);
    const partitions = this.#sample().map((name, at) => `${name}:${at % TOPIC_PARTITIONS}`);
    const args = [formatAddress(this.#cluster.address), String(this.#rounds++), ...partitions];
    const withProgram = { ...release, jars: [...release.jars, classes] };
    const command = fullSpeedJava(withProgram, ["-Xmx256M", "-XX:TieredStopAtLevel=1"], "SpotChecks", args);
    const { exitCode, stderr } = await this.#workspace.run("SpotChecks", command, { timeoutMs: 90_000 });
    if (exitCode !== 0) throw new Error(`A partition did not serve what it was sent:\n${stderr}`);
  }

  /** Asks about a sample until that is right, which costs the brokers little, and then about every partition. */
  async untilInSync(): Promise<void> {
    const isRight = ({ isrNodes }: DescribedPartition): boolean => isrNodes.length === BROKER_IDS.length;
    const areRight = async (names: readonly string[]): Promise<boolean> => {
      const request = { topics: names.map((name) => ({ name })), allowAutoTopicCreation: false };
      const { topics } = await this.client.call(Metadata, request);
      if (topics.every(({ errorCode, partitions }) => errorCode === 0 && partitions.every(isRight))) return true;
      await delay(systemClock, POLL_MS);
      return false;
    };
    await waitUntil("full ISRs", () => areRight(this.#sample()), 180_000);
    for (let first = 0; first < this.#topicCount; first += 1_000) {
      const names = Array.from({ length: Math.min(1_000, this.#topicCount - first) }, (_, at) => `t${first + at}`);
      await waitUntil("full ISRs", () => areRight(names));
    }
  }

  /** The busiest broker's share of a core, in percent. */
  async cpuPercentOver(durationMs: number): Promise<number> {
    const before = this.brokers.map(cpuSecondsOf);
    await delay(systemClock, durationMs);
    const usedSeconds = this.brokers.map((broker, at) => cpuSecondsOf(broker) - (before[at] ?? 0));
    return (Math.max(...usedSeconds) * 100_000) / durationMs;
  }

  close(): void {
    for (const client of this.#clients) client.close();
    this.#cluster.close();
  }

  #node(isWanted: (child: Child) => boolean): Child {
    const child = this.#workspace.services.find(isWanted);
    invariant(child, "every node was launched");
    return child;
  }

  /** Spread evenly, from the first topic to the last. */
  #sample(): string[] {
    const nameAt = (at: number): string => `t${Math.round((at * (this.#topicCount - 1)) / (SAMPLE_SIZE - 1))}`;
    return [...new Set(Array.from({ length: SAMPLE_SIZE }, (_, at) => nameAt(at)))];
  }
}
