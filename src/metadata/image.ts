import { Map as PersistentMap } from "immutable";
import type { Listener } from "../base/address.ts";
import type { Uuid } from "../base/uuid.ts";
import { ResourceType } from "../protocol/messages/describe-configs.ts";
import { type Access, NO_ACCESS_DATA } from "./access.ts";
import { METADATA_VERSION } from "./metadata-version.ts";
import type { PartitionTable } from "./partition-table.ts";
import type { RecordOf } from "./records.ts";
import { TopicMap } from "./topic-map.ts";

export interface Endpoint extends Listener {
  readonly securityProtocol: number;
}

export interface Broker {
  readonly id: number;
  /** Compared only for equality, since a plug-in chooses it for the brokers that it vouches for. */
  readonly epoch: bigint;
  /** The epoch with which the broker began to follow the log. It lasts across restarts. */
  readonly firstEpoch: bigint;
  readonly incarnationId: Uuid;
  readonly endpoints: readonly Endpoint[];
  readonly features: RecordOf<"RegisterBroker">["features"];
  readonly rack: string | null;
  /** The directories that are online; empty if the broker does not say. */
  readonly logDirs: readonly Uuid[];
  readonly fenced: boolean;
  readonly shuttingDown: boolean;
  /** It neither follows the log nor heartbeats. A plug-in says whether it is alive. */
  readonly vouched: boolean;
  /** Whose software it runs. One that is vouched for is Apache's too. */
  readonly kind: "stock" | "pontoon";
  /** Names the file locks that the process holds, so whoever holds the same ones has outlived it. May be zero. */
  readonly lockId: Uuid;
  /** The directories that a Pontoon broker started with, at any metadata.version, even if they have failed since. */
  readonly startDirs: readonly Uuid[];
  /** Its predecessors' directories that it started without, if any replica had to wait for them. */
  readonly missingDirs: readonly Uuid[];
  /** Those that it has in their place. A replica that is found there may be an old copy. */
  readonly newDirs: readonly Uuid[];
}

/** As operators are told it. A broker that a plug-in vouches for is in ZooKeeper mode. */
export function kindOf(broker: Broker): Broker["kind"] | "legacy" {
  return broker.vouched ? "legacy" : broker.kind;
}

export type Config = ReadonlyMap<string, string>;
export const EMPTY_CONFIG: Config = new Map();

export interface ConfigResource {
  readonly type: number;
  /** A topic's name, a broker's id, or ALL_BROKERS. */
  readonly name: string;
}

export type OtherConfigs = PersistentMap<string, { readonly resource: ConfigResource; readonly config: Config }>;

export const ALL_BROKERS = "";

export interface Topic {
  readonly id: Uuid;
  readonly name: string;
  readonly partitions: PartitionTable;
  readonly config: Config;
}

/**
 * The cluster's metadata as of one offset. Immutable, and shares all that a batch did not touch with the image before
 * it, so `===` on a topic, a broker or a config says whether it changed.
 */
export interface Image {
  readonly endOffset: bigint;
  readonly features: ReadonlyMap<string, number>;
  readonly brokers: ReadonlyMap<number, Broker>;
  /** Controllers register from metadata.version 15, so that no feature is raised past what one of them has. */
  readonly controllers: ReadonlyMap<number, RecordOf<"RegisterController">>;
  readonly brokerConfigs: ReadonlyMap<string, Config>;
  /** What Apache's controllers set on resources that Pontoon lacks, by type and name. It is only carried along. */
  readonly otherConfigs: OtherConfigs;
  /** Of Apache's own migration: 0 if there never was one, and 3 once it is over. */
  readonly zkMigrationState: number;
  readonly topics: TopicMap<Topic>;
  /** By id. */
  readonly topicNames: TopicMap<string>;
  /** How many topics with a dot in their name have each metric name. */
  readonly dottedNames: PersistentMap<string, number>;
  readonly partitionCount: number;
  readonly nextProducerId: bigint;
  readonly access: Access;
  /** State that plug-ins keep in the log. */
  readonly notes: PersistentMap<string, string>;
}

export const EMPTY_IMAGE: Image = {
  endOffset: 0n,
  features: new Map(),
  brokers: new Map(),
  controllers: new Map(),
  brokerConfigs: new Map(),
  otherConfigs: PersistentMap(),
  zkMigrationState: 0,
  topics: new TopicMap(),
  topicNames: new TopicMap(),
  dottedNames: PersistentMap(),
  partitionCount: 0,
  nextProducerId: 0n,
  access: NO_ACCESS_DATA,
  notes: PersistentMap(),
};

/** 0 until the cluster has been given one. */
export function metadataLevelOf(image: Image): number {
  return image.features.get(METADATA_VERSION) ?? 0;
}

/** Kafka's metrics write "." as "_", so it refuses a new topic whose metric name is taken. */
export function metricNameOf(topicName: string): string {
  return topicName.includes(".") ? topicName.replaceAll(".", "_") : topicName;
}

export function topicById(image: Image, id: Uuid): Topic | undefined {
  const name = image.topicNames.get(id);
  return name === undefined ? undefined : image.topics.get(name);
}

export function configOf(image: Image, { type, name }: ConfigResource): Config {
  return (type === ResourceType.TOPIC ? image.topics.get(name)?.config : image.brokerConfigs.get(name)) ?? EMPTY_CONFIG;
}
