// What `import ... from "pontoon"` gives. Each name here is a lasting promise; docs/api.md describes them.
export type { Phase } from "../migration/mirror/phase.ts";
export type { Backup, BrokerStatus, MigrationStatus, VerifyReport } from "../migration/phases/migration.ts";
export type { Finding, PreflightReport } from "../migration/preflight/finding.ts";
export { OperatorError } from "../src/base/errors.ts";
export type { Assignment, DryRun, Edit, TopicSpec, UserSpec, WatchOptions } from "../src/control/admin-client.ts";
export type { ClientSecurity } from "../src/control/credentials.ts";
export type {
  Acl,
  Broker,
  ConfigEntry,
  ConfigResource,
  Feature,
  MetadataUpdate,
  Move,
  Partition,
  PartitionId,
  QuorumStatus,
  Quota,
  QuotaEntity,
  Result,
  Token,
  Topic,
  User,
} from "../src/control/messages.ts";
export { AdminClient, type AdminClientOptions } from "./admin-client.ts";
export { type DevCluster, type DevClusterOptions, startDevCluster } from "./dev-cluster.ts";
export { type CallOptions, type FinalizeOptions, MigrationClient, type StartOptions } from "./migration-client.ts";
