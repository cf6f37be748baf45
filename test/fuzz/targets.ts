import type { Target } from "./fuzz.ts";
import { batches, coordinatorRecords } from "./targets/batches.ts";
import { jaas, keystores, properties } from "./targets/files.ts";
import { gatewayRequests } from "./targets/gateway.ts";
import { frames, messages, replies } from "./targets/messages.ts";
import { metadataLog, snapshots } from "./targets/metadata.ts";
import { brokerRequests, controllerRequests } from "./targets/requests.ts";
import { logins } from "./targets/sasl.ts";
import { segments } from "./targets/segments.ts";
import { backups, znodes } from "./targets/zookeeper.ts";

export const HANG_TIMEOUT_MS = 60_000;

export const TARGETS: readonly Target[] = [
  ...[frames, messages, replies, brokerRequests, controllerRequests],
  ...[batches, coordinatorRecords, segments, snapshots, metadataLog],
  ...[znodes, backups, keystores, jaas, logins, properties],
];

/** These start real Kafka for each seed. */
export const TARGETS_ON_KAFKA: readonly Target[] = [gatewayRequests];
