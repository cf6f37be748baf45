import { join } from "node:path";
import type { KafkaCluster } from "./cluster.ts";
import { JAVA_DIR } from "./java.ts";
import { JavaProgram } from "./java-program.ts";
import type { Send } from "./latency.ts";
import { judgeTraffic, type Observations, type TrafficReport } from "./verdict.ts";

export interface TrafficOptions {
  readonly topic?: string;
  readonly partitions?: number;
  readonly recordsPerSecond?: number;
  /** Also copies the records to the topic `<topic>-copy`, in transactions of which some abort. */
  readonly transactions?: boolean;
  /** For every client, such as its login. */
  readonly clientProperties?: Readonly<Record<string, string>>;
}

const SOURCES = [join(JAVA_DIR, "TrafficCalls.java"), join(JAVA_DIR, "Copier.java")] as const;

/** The records sent in a stretch of time, once each has been acknowledged or has failed. */
export interface TrafficWindow {
  readonly acknowledged: number;
  readonly failed: number;
  readonly longestStallMs: number;
}

/** An idempotent acks=all producer and a group consumer, from the release that the cluster began with. */
export class Traffic {
  readonly topic: string;
  /** Known once the traffic has finished. */
  sends: readonly Send[] = [];
  readonly #program: JavaProgram;

  /** Creates the topics, with up to three replicas of which two must be in sync, and returns once records flow. */
  static async start(cluster: KafkaCluster, options: TrafficOptions = {}): Promise<Traffic> {
    const { topic = cluster.workspace.uniqueName("traffic"), partitions = 6, recordsPerSecond = 100 } = options;
    const replicationFactor = Math.min(3, cluster.brokers.length);
    const configs = { "min.insync.replicas": String(Math.min(2, replicationFactor)) };
    const copyTopic = options.transactions ? `${topic}-copy` : undefined;
    const topics = copyTopic ? [topic, copyTopic] : [topic];
    const [program] = await Promise.all([
      JavaProgram.start(cluster.workspace, cluster.release, SOURCES),
      ...topics.map((name) => cluster.admin.createTopic(name, { partitions, replicationFactor, configs })),
    ]);
    await cluster.admin.waitForFullIsrs(topics);
    const client = { "bootstrap.servers": cluster.bootstrap, ...options.clientProperties };
    await program.call("start", { client, topic, copyTopic, partitions, recordsPerSecond });
    return new Traffic(topic, program);
  }

  private constructor(topic: string, program: JavaProgram) {
    this.topic = topic;
    this.#program = program;
  }

  /** Opens a window, for `since`. */
  mark(): Promise<number> {
    return this.#program.call("mark");
  }

  /** Waits for the outcome of every record sent since the mark. */
  since(mark: number): Promise<TrafficWindow> {
    return this.#program.call("since", { mark });
  }

  async during(work: () => Promise<unknown>): Promise<TrafficWindow> {
    const mark = await this.mark();
    await work();
    return this.since(mark);
  }

  /** Stops producing, reads the whole topic back, and ends the clients. */
  async finish(): Promise<TrafficReport> {
    const observations = await this.#program.call<Observations & { readonly sends: Send[] }>("finish");
    this.sends = observations.sends;
    await this.#program.process.kill();
    return judgeTraffic(observations);
  }
}
