// The two products as a benchmark runs them: a controller and some brokers, each a process at its defaults.
import { readFileSync } from "node:fs";
import { delimiter } from "node:path";
import { type Child, type Command, waitUntil } from "../migration/rehearsal/child.ts";
import { runTool } from "../migration/rehearsal/java.ts";
import { pontoonCommand } from "../migration/rehearsal/pontoon-command.ts";
import { LOOPBACK } from "../migration/rehearsal/ports.ts";
import type { KafkaRelease } from "../migration/rehearsal/release.ts";
import { requireJava } from "../migration/rehearsal/toolchain.ts";
import type { Workspace } from "../migration/rehearsal/workspace.ts";
import type { Address } from "../src/base/address.ts";
import { type Client, tcpDial } from "../src/network/client.ts";
import { CreateTopics } from "../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../src/protocol/messages/delete-topics.ts";
import { ListOffsets, OffsetQuery } from "../src/protocol/messages/list-offsets.ts";
import { Metadata } from "../src/protocol/messages/metadata.ts";

/** Those of Kafka's start script. */
const SERVER_JVM = [
  "-Xms1G",
  "-Xmx1G",
  "-XX:+UseG1GC",
  "-XX:MaxGCPauseMillis=20",
  "-XX:InitiatingHeapOccupancyPercent=35",
  "-XX:+ExplicitGCInvokesConcurrent",
  "-XX:MaxInlineLevel=15",
];
export const CLUSTER_ID = "YmVuY2htYXJrLWNsdXN0ZQ";
const CONTROLLER_ID = 3000;
const CLOCK_TICKS_PER_SECOND = 100;

export type ProductId = "apache" | "pontoon";

export interface Product {
  readonly id: ProductId;
  readonly name: string;
  prepare(configFile: string): Promise<unknown>;
  command(configFile: string): Command;
}

/** With the JVM's full compiler, unlike the rehearsal's, and logging only warnings. */
export function fullSpeedJava(release: KafkaRelease, jvmArgs: string[], className: string, args: string[]): Command {
  const quiet = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=WARN", "-Djava.io.tmpdir=."];
  const env = { CLASSPATH: release.jars.join(delimiter) };
  return { program: requireJava(), args: [...jvmArgs, ...quiet, className, ...args], env };
}

export function apache(release: KafkaRelease): Product {
  return {
    id: "apache",
    name: `Apache ${release.version}`,
    prepare: (file) => runTool(release, "kafka.tools.StorageTool", ["format", "-t", CLUSTER_ID, "-c", file]),
    command: (file) => fullSpeedJava(release, SERVER_JVM, "kafka.Kafka", [file]),
  };
}

export const PONTOON: Product = {
  id: "pontoon",
  name: "Pontoon",
  prepare: async () => {},
  command: (file) => pontoonCommand(["start", file]),
};

/** User and system time so far. */
export function cpuSecondsOf({ pid }: Pick<Child, "pid">): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (Number(fields[11]) + Number(fields[12])) / CLOCK_TICKS_PER_SECOND;
}

export function residentBytesOf({ pid }: Pick<Child, "pid">): number {
  return statusBytes(pid, "VmRSS");
}

/** The most that has been resident. */
export function peakBytesOf({ pid }: Pick<Child, "pid">): number {
  return statusBytes(pid, "VmHWM");
}

function statusBytes(pid: Child["pid"], field: string): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;
}

export class BenchCluster {
  readonly address: Address;
  readonly #brokers: readonly Child[];
  readonly #client: Client;

  static async start(
    workspace: Workspace,
    product: Product,
    brokerCount: number,
    controllerProperties: Record<string, string> = {},
  ): Promise<BenchCluster> {
    const quorumPort = await workspace.ports.take(3);
    const firstPort = await workspace.ports.take(brokerCount);
    const launch = async (id: number, own: Record<string, string>): Promise<Child> => {
      const properties = {
        "node.id": String(id),
        "controller.quorum.voters": `${CONTROLLER_ID}@${LOOPBACK}:${quorumPort}`,
        "controller.listener.names": "CONTROLLER",
        "log.dirs": workspace.path(`node-${id}`),
        "offsets.topic.replication.factor": "1",
        "group.initial.rebalance.delay.ms": "0",
        "transaction.state.log.replication.factor": String(brokerCount),
        "transaction.state.log.min.isr": String(Math.min(2, brokerCount)),
        ...own,
      };
      const file = workspace.writeProperties(`node-${id}.properties`, Object.entries(properties));
      await product.prepare(file);
      return workspace.spawn(`node-${id}`, product.command(file));
    };
    await launch(CONTROLLER_ID, {
      ...controllerProperties,
      "process.roles": "controller",
      listeners: `CONTROLLER://${LOOPBACK}:${quorumPort}`,
    });
    const brokers: Child[] = [];
    for (let index = 0; index < brokerCount; index++) {
      const listeners = `PLAINTEXT://${LOOPBACK}:${firstPort + index}`;
      brokers.push(await launch(index + 1, { "process.roles": "broker", listeners }));
    }
    const cluster = new BenchCluster({ host: LOOPBACK, port: firstPort }, brokers);
    await waitUntil(`the brokers of ${product.name}`, async () => {
      const metadata = await cluster.#client.call(Metadata, { topics: [] }).catch(() => undefined);
      return metadata?.brokers.length === brokerCount;
    });
    return cluster;
  }

  private constructor(address: Address, brokers: readonly Child[]) {
    this.address = address;
    this.#brokers = brokers;
    this.#client = tcpDial("bench")(address);
  }

  /** Every broker holds every partition. */
  async createTopic(name: string, numPartitions: number): Promise<void> {
    const { topics } = await this.#client.call(CreateTopics, {
      topics: [{ name, numPartitions, replicationFactor: this.#brokers.length }],
    });
    if (topics[0]?.errorCode !== 0) throw new Error(`Cannot create ${name}: ${topics[0]?.errorMessage}`);
  }

  /**
   * If Apache's leader refuses a producer's first batch and takes its second, the first is out of order for good, and
   * the producer stalls until it gives up.
   */
  async untilLed(name: string, partitionCount: number): Promise<void> {
    const partitions = Array.from({ length: partitionCount }, (_, partitionIndex) => ({
      partitionIndex,
      timestamp: OffsetQuery.LATEST,
    }));
    const { brokers } = await this.#client.call(Metadata, { topics: [] });
    const clients = brokers.map(({ host, port }) => tcpDial("bench")({ host, port }));
    await waitUntil(`the leaders of ${name}`, async () => {
      const request = { replicaId: -1, topics: [{ name, partitions }] };
      const replies = await Promise.all(clients.map((client) => client.call(ListOffsets, request)));
      const answers = replies.flatMap(({ topics }) => topics.flatMap((topic) => topic.partitions));
      return answers.filter(({ errorCode }) => errorCode === 0).length === partitionCount;
    }).finally(() => {
      for (const client of clients) client.close();
    });
  }

  async deleteTopic(name: string): Promise<void> {
    await this.#client.call(DeleteTopics, { topics: [{ name }], timeoutMs: 30_000 });
  }

  /** User and system time of all the brokers so far. */
  cpuSeconds(): number {
    return this.#brokers.reduce((sum, broker) => sum + cpuSecondsOf(broker), 0);
  }

  /** Of the largest broker. */
  residentMegabytes(): number {
    return Math.max(...this.#brokers.map(residentBytesOf)) / 1e6;
  }

  close(): void {
    this.#client.close();
  }
}
