// What `import ... from "pontoon"` gives. Each name here is a lasting promise; docs/api.md describes them.
export type { Backup, BrokerStatus, MigrationStatus, Phase, VerifyReport } from "../migration/phases/migration.ts";
export type { Finding, PreflightReport } from "../migration/preflight/finding.ts";
export { OperatorError } from "../src/base/errors.ts";
export { type DevCluster, type DevClusterOptions, startDevCluster } from "./dev-cluster.ts";
export { type CallOptions, type FinalizeOptions, MigrationClient, type StartOptions } from "./migration-client.ts";
