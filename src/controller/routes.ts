import { ACCESS_READS } from "../admin/access-routes.ts";
import type { Protect, Route } from "../network/dispatch.ts";
import { withControllerLimit } from "../network/entry-limits.ts";
import { DescribeQuorum } from "../protocol/messages/describe-quorum.ts";
import { allocateProducerIds } from "./apis/allocate-producer-ids.ts";
import { createAcls, deleteAcls } from "./apis/alter-acls.ts";
import { alterClientQuotas } from "./apis/alter-client-quotas.ts";
import { alterConfigs, incrementalAlterConfigs } from "./apis/alter-configs.ts";
import { alterPartition } from "./apis/alter-partition.ts";
import { alterPartitionReassignments } from "./apis/alter-partition-reassignments.ts";
import { alterUserScramCredentials } from "./apis/alter-user-scram-credentials.ts";
import { assignReplicasToDirs } from "./apis/assign-replicas-to-dirs.ts";
import { brokerHeartbeat } from "./apis/broker-heartbeat.ts";
import { brokerRegistration } from "./apis/broker-registration.ts";
import type { ControllerApi } from "./apis/controller-api.ts";
import { controllerRegistration } from "./apis/controller-registration.ts";
import { createPartitions } from "./apis/create-partitions.ts";
import { createTopics } from "./apis/create-topics.ts";
import { createDelegationToken, expireDelegationToken, renewDelegationToken } from "./apis/delegation-tokens.ts";
import { deleteTopics } from "./apis/delete-topics.ts";
import { describeConfigs } from "./apis/describe-configs.ts";
import { electLeaders } from "./apis/elect-leaders.ts";
import { envelopeRoute } from "./apis/envelope.ts";
import { listPartitionReassignments } from "./apis/list-partition-reassignments.ts";
import { unregisterBroker } from "./apis/unregister-broker.ts";
import { updateFeatures } from "./apis/update-features.ts";
import type { Leadership } from "./leadership.ts";

const BROKER_APIS = [brokerRegistration, brokerHeartbeat, alterPartition, allocateProducerIds, assignReplicasToDirs];

const accessReads = ACCESS_READS.map(
  (read): ControllerApi =>
    ({ active }) =>
      read(() => ({ access: active().ledger.released.access, config: active().config.access })),
);

/** A stock broker offers its clients only those of these that the controller's listener advertises. */
export const ADMIN_APIS = [
  createTopics,
  deleteTopics,
  createPartitions,
  alterConfigs,
  incrementalAlterConfigs,
  electLeaders,
  alterPartitionReassignments,
  listPartitionReassignments,
  unregisterBroker,
  updateFeatures,
  createAcls,
  deleteAcls,
  alterClientQuotas,
  alterUserScramCredentials,
  createDelegationToken,
  renewDelegationToken,
  expireDelegationToken,
  ...accessReads,
];

/** Everything that the controller's listener serves. */
export function controllerRoutes(
  active: () => Leadership,
  quorumRoutes: readonly Route[],
  authorize: Protect,
): Route[] {
  const protect = withControllerLimit(authorize);
  const forwardable = [
    ...ADMIN_APIS.map((api) => api({ active, enveloped: true })),
    ...quorumRoutes.filter(({ key }) => key === DescribeQuorum.key),
  ];
  return protect([
    ...quorumRoutes,
    ...[...BROKER_APIS, ...ADMIN_APIS, describeConfigs, controllerRegistration].map((api) => api({ active })),
    envelopeRoute(forwardable, active, protect),
  ]);
}
