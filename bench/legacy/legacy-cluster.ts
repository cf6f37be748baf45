// A real ZooKeeper and simulated brokers, with no controller yet.
import { setTimeout } from "node:timers/promises";
import { LISTING_VERSION } from "../../migration/legacy/listing.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { openZooKeeper, zooKeeperConfigOf } from "../../migration/zookeeper/connect.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import type { ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import { Settings } from "../../src/base/settings.ts";
import { lazyElements } from "../../src/protocol/generate-codec.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { CLUSTER_ID } from "../products.ts";
import { BROKER_IDS, firstPartitionOf, REPLICATION_FACTOR, replicasOf, topicsOf } from "./layout.ts";
import { startSeededZooKeeper } from "./seeded-zookeeper.ts";
import { SimulatedBroker, type ToldTopic } from "./simulated-broker.ts";

const FAILING_ID = 1;
const TOLD_TIMEOUT_MS = 240_000;
/** ZooKeeper's JVM serves this many reads before any controller starts. */
const WARMING_READS = 100_000;

/** What every replica that it concerns is waiting to be told. */
interface News {
  readonly isIn: (isr: readonly number[]) => boolean;
  /** For each partition, a bit for each broker that has yet to hear. */
  readonly waiting: Uint8Array;
  replicasLeft: number;
  readonly onAllTold: () => void;
}

export class LegacyCluster {
  readonly workspace: Workspace;
  readonly partitionCount: number;
  readonly zookeeperConnect: string;
  /** The benchmark's own session. */
  readonly zookeeper: ZooKeeper;
  readonly brokers: SimulatedBroker[] = [];
  readonly #listing: Buffer;
  #news: News | undefined;

  static async use<T>(
    workspace: Workspace,
    partitionCount: number,
    work: (on: LegacyCluster) => Promise<T>,
  ): Promise<T> {
    const { address } = await startSeededZooKeeper(workspace, partitionCount);
    const config = zooKeeperConfigOf(new Settings(new Map([["zookeeper.connect", address]]), "the benchmark"));
    const cluster = new LegacyCluster(workspace, partitionCount, address, await openZooKeeper(config));
    try {
      await cluster.zookeeper.getMany(Array(WARMING_READS).fill(Paths.partitionState("topic-0", 0)));
      for (const id of BROKER_IDS) await cluster.#addBroker(id, await openZooKeeper(config));
      return await work(cluster);
    } finally {
      await Promise.all([cluster.zookeeper.close(), ...cluster.brokers.map((broker) => broker.stop())]);
    }
  }

  private constructor(workspace: Workspace, partitionCount: number, zookeeperConnect: string, zookeeper: ZooKeeper) {
    this.workspace = workspace;
    this.partitionCount = partitionCount;
    this.zookeeperConnect = zookeeperConnect;
    this.zookeeper = zookeeper;
    this.#listing = listingOf(partitionCount);
  }

  /** Runs what makes a controller take over, and times it until every replica has its LeaderAndIsr. */
  async timeTakeover(begin: () => Promise<unknown>): Promise<{ wholeMs: number; fromClaimMs: number }> {
    const startMs = Date.now();
    const [toldMs] = await Promise.all([this.#untilTold(replicasOf, () => true), begin()]);
    const claim = await this.zookeeper.get(Paths.controller);
    return { wholeMs: toldMs - startMs, fromClaimMs: toldMs - (claim?.createdMs ?? Number.NaN) };
  }

  /** From the end of one broker's session until every other replica of its partitions has an ISR without it. */
  async timeFailure(): Promise<number> {
    const survivorsOf = (number: number): number[] => {
      const others = replicasOf(number).filter((id) => id !== FAILING_ID);
      return others.length < REPLICATION_FACTOR ? others : [];
    };
    const told = this.#untilTold(survivorsOf, (isr) => !isr.includes(FAILING_ID));
    const startMs = Date.now();
    await this.brokers[BROKER_IDS.indexOf(FAILING_ID)]?.stop();
    return (await told) - startMs;
  }

  async #addBroker(id: number, zookeeper: ZooKeeper): Promise<void> {
    const onTold = (topics: readonly ToldTopic[]): void => this.#noteTold(id, topics);
    const broker = new SimulatedBroker({ id, zookeeper, onTold, listing: this.#listing });
    this.brokers.push(broker);
    await broker.start();
  }

  /** Gives the time of day at which the last one heard. */
  #untilTold(hearersOf: (partitionNumber: number) => number[], isIn: News["isIn"]): Promise<number> {
    const waiting = new Uint8Array(this.partitionCount);
    let replicasLeft = 0;
    for (let number = 0; number < waiting.length; number++) {
      const hearers = hearersOf(number);
      waiting[number] = hearers.reduce((bits, id) => bits | (1 << id), 0);
      replicasLeft += hearers.length;
    }
    return new Promise((resolve, reject) => {
      const news = { isIn, waiting, replicasLeft, onAllTold: () => resolve(Date.now()) };
      this.#news = news;
      void setTimeout(TOLD_TIMEOUT_MS, undefined, { ref: false }).then(() =>
        reject(new Error(`${news.replicasLeft} replicas were never told`)),
      );
    });
  }

  #noteTold(brokerId: number, topics: readonly ToldTopic[]): void {
    const news = this.#news;
    if (!news) return;
    for (const { topicName, partitionStates } of topics) {
      const first = firstPartitionOf(topicName);
      if (first === undefined) continue;
      for (const { partitionIndex, isr } of partitionStates) {
        const bits = news.waiting[first + partitionIndex] ?? 0;
        if (!(bits & (1 << brokerId) && news.isIn(isr))) continue;
        news.waiting[first + partitionIndex] = bits ^ (1 << brokerId);
        if (--news.replicasLeft === 0) news.onAllTold();
      }
    }
  }
}

/** The partitions as they were seeded, which is how they stay until a broker fails. */
function listingOf(partitionCount: number): Buffer {
  const topics = Array.from(topicsOf(partitionCount), ({ name, topicId, assignment }) => ({
    name,
    topicId,
    partitions: lazyElements(assignment.length, (partitionIndex) => {
      const replicas = assignment[partitionIndex];
      return { partitionIndex, leaderId: replicas?.[0], leaderEpoch: 0, replicaNodes: replicas, isrNodes: replicas };
    }),
  }));
  const brokers = BROKER_IDS.map((nodeId) => ({ nodeId }));
  return Metadata.response.encode({ clusterId: CLUSTER_ID, brokers, topics }, LISTING_VERSION);
}
