/** In place of a name, for the config that applies to all. */
export const DEFAULT_ENTITY = "<default>";

/** Where Kafka keeps things, relative to the chroot. An entity path is like `topics/orders` or `brokers/<default>`. */
export const Paths = {
  controller: "/controller",
  controllerEpoch: "/controller_epoch",
  clusterId: "/cluster/id",
  marker: "/pontoon",
  apacheMigration: "/migration",
  consumers: "/consumers",
  brokerIds: "/brokers/ids",
  brokerIdSequence: "/brokers/seqid",
  topics: "/brokers/topics",
  deleteTopics: "/admin/delete_topics",
  reassignPartitions: "/admin/reassign_partitions",
  preferredReplicaElection: "/admin/preferred_replica_election",
  logDirEvents: "/log_dir_event_notification",
  producerIdBlock: "/latest_producer_id_block",
  configChanges: "/config/changes",
  configChangePrefix: "/config/changes/config_change_",
  topicConfigs: "/config/topics",
  brokerConfigs: "/config/brokers",
  userConfigs: "/config/users",
  clientConfigs: "/config/clients",
  ipConfigs: "/config/ips",
  literalAcls: "/kafka-acl",
  prefixedAcls: "/kafka-acl-extended/prefixed",
  literalAclChanges: "/kafka-acl-changes",
  prefixedAclChanges: "/kafka-acl-extended-changes",
  tokenChanges: "/delegation_token/token_changes",
  delegationTokens: "/delegation_token/tokens",
  broker: (id: number): string => `/brokers/ids/${id}`,
  topic: (name: string): string => `/brokers/topics/${name}`,
  partitions: (name: string): string => `/brokers/topics/${name}/partitions`,
  partition: (name: string, index: number): string => `/brokers/topics/${name}/partitions/${index}`,
  partitionState: (name: string, index: number): string => `/brokers/topics/${name}/partitions/${index}/state`,
  deleteTopic: (name: string): string => `/admin/delete_topics/${name}`,
  delegationToken: (id: string): string => `/delegation_token/tokens/${id}`,
  config: (entityPath: string): string => `/config/${entityPath}`,
} as const;

/** Whether ZooKeeper takes this as a path. It has no place for control characters, or for any beyond U+D7FF but a few. */
export function isZnodePath(path: string): boolean {
  return /^(\/(?!\.\.?(\/|$))[ -.0-~\u00a0-\ud7ff\uf900-\uffef]+)+$/.test(path);
}
