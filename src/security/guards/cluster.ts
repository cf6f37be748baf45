// The APIs that take one operation on the cluster, for the whole request.

import type { Api } from "../../protocol/message.ts";
import { AclOperation, CreateAcls, DeleteAcls, DescribeAcls } from "../../protocol/messages/acls.ts";
import { AllocateProducerIds } from "../../protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../protocol/messages/alter-partition.ts";
import { AlterPartitionReassignments } from "../../protocol/messages/alter-partition-reassignments.ts";
import { AlterReplicaLogDirs } from "../../protocol/messages/alter-replica-log-dirs.ts";
import { AssignReplicasToDirs } from "../../protocol/messages/assign-replicas-to-dirs.ts";
import { BrokerHeartbeat } from "../../protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../protocol/messages/broker-registration.ts";
import { AlterClientQuotas, DescribeClientQuotas } from "../../protocol/messages/client-quotas.ts";
import { ControlledShutdown } from "../../protocol/messages/controlled-shutdown.ts";
import { DescribeLogDirs } from "../../protocol/messages/describe-log-dirs.ts";
import { DescribeQuorum } from "../../protocol/messages/describe-quorum.ts";
import { ElectLeaders } from "../../protocol/messages/elect-leaders.ts";
import { Envelope } from "../../protocol/messages/envelope.ts";
import { ListPartitionReassignments } from "../../protocol/messages/list-partition-reassignments.ts";
import { AlterUserScramCredentials, DescribeUserScramCredentials } from "../../protocol/messages/scram-credentials.ts";
import { UnregisterBroker } from "../../protocol/messages/unregister-broker.ts";
import { UpdateFeatures } from "../../protocol/messages/update-features.ts";
import type { Decoded, Draft, Field, Shape } from "../../protocol/schema.ts";
import { type Denial, type Guard, guard, onCluster } from "./guard.ts";

const { ALTER, ALTER_CONFIGS, CLUSTER_ACTION, DESCRIBE, DESCRIBE_CONFIGS } = AclOperation;

/** For a response with one error code for everything. */
export function needs<Request extends Shape, Response extends Shape & { readonly errorCode: Field<number> }>(
  operation: number,
  api: Api<Request, Response>,
): Guard {
  return needsForEach(operation, api, (_request, denial) => denial as Draft<Response>);
}

function needsForEach<Request extends Shape, Response extends Shape>(
  operation: number,
  api: Api<Request, Response>,
  refuse: NoInfer<(request: Decoded<Request>, denial: Denial) => Draft<Response>>,
): Guard {
  return guard(api, (request, { caller, pass }) => {
    const denial = onCluster(caller, operation);
    return denial ? refuse(request, denial) : pass(request);
  });
}

export const CLUSTER_GUARDS: readonly Guard[] = [
  needs(CLUSTER_ACTION, AllocateProducerIds),
  needs(CLUSTER_ACTION, AlterPartition),
  needs(CLUSTER_ACTION, AssignReplicasToDirs),
  needs(CLUSTER_ACTION, BrokerHeartbeat),
  needs(CLUSTER_ACTION, BrokerRegistration),
  needs(CLUSTER_ACTION, ControlledShutdown),
  needs(CLUSTER_ACTION, Envelope),
  needs(DESCRIBE, DescribeAcls),
  needs(DESCRIBE, DescribeLogDirs),
  needs(DESCRIBE, DescribeQuorum),
  needs(DESCRIBE, DescribeUserScramCredentials),
  needs(DESCRIBE, ListPartitionReassignments),
  needs(DESCRIBE_CONFIGS, DescribeClientQuotas),
  needs(ALTER, UnregisterBroker),
  needs(ALTER, UpdateFeatures),
  needsForEach(ALTER, AlterPartitionReassignments, ({ topics }, denial) => ({
    ...denial,
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...denial })),
    })),
  })),
  needsForEach(ALTER, AlterReplicaLogDirs, ({ dirs }, denial) => ({
    results: dirs
      .flatMap(({ topics }) => topics)
      .map(({ name, partitions }) => ({
        topicName: name,
        partitions: partitions.map((partitionIndex) => ({ partitionIndex, ...denial })),
      })),
  })),
  needsForEach(ALTER, ElectLeaders, ({ topicPartitions }, denial) => ({
    ...denial,
    replicaElectionResults: topicPartitions?.map(({ topic, partitions }) => ({
      topic,
      partitionResult: partitions.map((partitionId) => ({ partitionId, ...denial })),
    })),
  })),
  needsForEach(ALTER, CreateAcls, ({ creations }, denial) => ({ results: creations.map(() => denial) })),
  needsForEach(ALTER, DeleteAcls, ({ filters }, denial) => ({ filterResults: filters.map(() => denial) })),
  needsForEach(ALTER, AlterUserScramCredentials, ({ deletions, upsertions }, denial) => ({
    results: [...new Set([...deletions, ...upsertions].map(({ name }) => name))].map((user) => ({ user, ...denial })),
  })),
  needsForEach(ALTER_CONFIGS, AlterClientQuotas, ({ entries }, denial) => ({
    entries: entries.map(({ entity }) => ({ entity, ...denial })),
  })),
];
