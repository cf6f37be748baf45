import { EffectiveSettings } from "../admin/effective-settings.ts";
import type { Settings } from "../base/settings.ts";
import { type AccessConfig, accessConfigOf } from "../security/config.ts";
import { DEFAULT_MAX_SIZE, MAX_PARTITIONS_KEY, MAX_TOPICS_KEY, type Size } from "./capacity.ts";

export interface ControllerConfig {
  readonly defaultPartitions: number;
  readonly defaultReplicationFactor: number;
  /** For topics and clusters that have no dynamic setting. */
  readonly uncleanElection: boolean;
  readonly maxSize: Size;
  readonly deleteTopicsEnabled: boolean;
  readonly brokerLeaseMs: number;
  /** Undefined when leaders are not moved back to their preferred replicas. */
  readonly rebalanceIntervalMs: number | undefined;
  /** For describing configs. Brokers go by their own files. */
  readonly settings: EffectiveSettings;
  readonly access: AccessConfig;
}

/** The defaults are Kafka's. */
export function controllerConfigOf(settings: Settings, nodeId: number): ControllerConfig {
  const rebalanceSeconds = settings.integer("leader.imbalance.check.interval.seconds", {
    min: 1,
    max: 2_000_000,
    fallback: 300,
  });
  return {
    defaultPartitions: settings.integer("num.partitions", { min: 1, fallback: 1 }),
    defaultReplicationFactor: settings.integer("default.replication.factor", { min: 1, max: 32_767, fallback: 1 }),
    uncleanElection: settings.boolean("unclean.leader.election.enable", false),
    maxSize: {
      topics: settings.integer(MAX_TOPICS_KEY, { min: 1, fallback: DEFAULT_MAX_SIZE.topics }),
      partitions: settings.integer(MAX_PARTITIONS_KEY, { min: 1, fallback: DEFAULT_MAX_SIZE.partitions }),
    },
    deleteTopicsEnabled: settings.boolean("delete.topic.enable", true),
    brokerLeaseMs: settings.integer("broker.session.timeout.ms", { min: 1, fallback: 9_000 }),
    rebalanceIntervalMs: settings.boolean("auto.leader.rebalance.enable", true) ? rebalanceSeconds * 1000 : undefined,
    settings: new EffectiveSettings(nodeId, settings.properties),
    access: accessConfigOf(settings),
  };
}
