import { join } from "node:path";
import { waitUntil } from "./child.ts";
import { JAVA_DIR } from "./java.ts";
import { JavaException, JavaProgram } from "./java-program.ts";
import type { ReleaseChoice } from "./release.ts";
import type { Workspace } from "./workspace.ts";

export interface NewTopic {
  /** Left out, these two take the cluster's defaults. */
  readonly partitions?: number;
  readonly replicationFactor?: number;
  /** In place of both: the replicas of each partition. */
  readonly assignment?: readonly (readonly number[])[];
  readonly configs?: Readonly<Record<string, string>>;
}

export interface TopicDescription {
  readonly name: string;
  readonly id: string;
  /** A partition without a leader has -1. */
  readonly partitions: { partition: number; leader: number; replicas: number[]; isr: number[] }[];
}

export interface ClusterDescription {
  readonly clusterId: string;
  readonly controller: number;
  readonly brokers: { id: number; host: string; port: number; rack: string | null }[];
}

export interface QuorumDescription {
  readonly leaderId: number;
  readonly leaderEpoch: number;
  readonly highWatermark: number;
  readonly voters: { id: number; logEndOffset: number }[];
  readonly observers: { id: number; logEndOffset: number }[];
}

export type ConfigResource = { readonly topic: string } | { readonly broker: number | "default" };
/** Text sets a key, and null deletes it. */
export type ConfigChange = string | null | { readonly append: string } | { readonly subtract: string };

/**
 * Apache's admin client in one JVM, which starts on first use. A refusal rejects with a JavaException named after
 * Kafka's exception. A call gives up after 30 s.
 */
export class Admin {
  readonly release: ReleaseChoice;
  readonly clientProperties: Readonly<Record<string, string>>;
  readonly #launch: () => Promise<JavaProgram>;
  #program: Promise<JavaProgram> | undefined;

  /** The release must be 3.3 or later. */
  constructor(
    workspace: Workspace,
    release: ReleaseChoice,
    bootstrap: string,
    clientProperties: Admin["clientProperties"] = {},
  ) {
    this.release = release;
    this.clientProperties = clientProperties;
    this.#launch = async () => {
      const program = await JavaProgram.start(workspace, release, join(JAVA_DIR, "AdminCalls.java"));
      await program.call("configure", { "bootstrap.servers": bootstrap, ...clientProperties });
      return program;
    };
  }

  createTopic(topic: string, spec: NewTopic = {}): Promise<void> {
    return this.#call("createTopic", { topic, ...spec });
  }

  deleteTopic(topic: string): Promise<void> {
    return this.#call("deleteTopic", { topic });
  }

  addPartitions(topic: string, total: number): Promise<void> {
    return this.#call("addPartitions", { topic, total });
  }

  /** Sorted, with internal topics. */
  listTopics(): Promise<string[]> {
    return this.#call("listTopics");
  }

  describeTopic(topic: string): Promise<TopicDescription> {
    return this.#call("describeTopic", { topic });
  }

  describeCluster(): Promise<ClusterDescription> {
    return this.#call("describeCluster");
  }

  /** `source` is Kafka's name for it, such as `DYNAMIC_TOPIC_CONFIG`. */
  describeConfigs(resource: ConfigResource): Promise<Record<string, { value: string | null; source: string }>> {
    return this.#call("describeConfigs", resource);
  }

  /** By IncrementalAlterConfigs. */
  alterConfigs(resource: ConfigResource, changes: Readonly<Record<string, ConfigChange>>): Promise<void> {
    return this.#call("alterConfigs", { ...resource, changes });
  }

  /** For every partition unless some are named. Maps `topic-0` to its exception's name, or to null if elected. */
  electLeaders(
    type: "PREFERRED" | "UNCLEAN",
    partitions?: readonly { topic: string; partition: number }[],
  ): Promise<Record<string, string | null>> {
    return this.#call("electLeaders", { type, partitions });
  }

  /** Null cancels. */
  reassign(topic: string, partition: number, replicas: readonly number[] | null): Promise<void> {
    return this.#call("reassign", { topic, partition, replicas });
  }

  describeQuorum(): Promise<QuorumDescription> {
    return this.#call("describeQuorum");
  }

  /** `latest` is the highest level that the broker which answers has. */
  describeFeature(name: string): Promise<{ level: number; latest: number }> {
    return this.#call("describeFeature", { name });
  }

  listGroups(): Promise<string[]> {
    return this.#call("listGroups");
  }

  /** Maps each directory to the partitions in it, written as `topic-0`. */
  describeLogDirs(broker: number): Promise<Record<string, string[]>> {
    return this.#call("describeLogDirs", { broker });
  }

  /** Sends one record from a new idempotent producer, which auto-creates a missing topic. */
  send(topic: string, value: string, partition?: number): Promise<{ partition: number; offset: number }> {
    return this.#call("send", { topic, value, partition });
  }

  /** Waits until each partition of these topics, or of all topics, has a leader and every replica in sync. */
  async waitForFullIsrs(topics?: readonly string[]): Promise<void> {
    await waitUntil(`every replica of ${topics?.join(", ") ?? "every topic"} to be in sync`, async () => {
      try {
        const names = topics ?? (await this.listTopics());
        const described = await Promise.all(names.map((name) => this.describeTopic(name)));
        const partitions = described.flatMap((topic) => topic.partitions);
        // A legacy broker that has just started lists no topics.
        if (partitions.length === 0) return false;
        return partitions.every(({ leader, replicas, isr }) => leader >= 0 && isr.length === replicas.length);
      } catch (error) {
        // The broker that answered may not have heard of a new topic yet.
        if (error instanceof JavaException && error.name === "UnknownTopicOrPartitionException") return false;
        throw error;
      }
    });
  }

  async #call<Result>(method: string, params?: object): Promise<Result> {
    this.#program ??= this.#launch();
    return (await this.#program).call(method, params);
  }
}
