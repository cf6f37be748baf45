// What a voter, Pontoon's or Apache's, tells a node that has not joined yet. Asking changes nothing on either side.
import { ZERO_UUID } from "../../base/uuid.ts";
import type { Client, Dial } from "../../network/client.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { ResponseOf } from "../../protocol/message.ts";
import { ApiVersions } from "../../protocol/messages/api-versions.ts";
import { DescribeCluster, EndpointType } from "../../protocol/messages/describe-cluster.ts";
import { DescribeQuorum } from "../../protocol/messages/describe-quorum.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { Metadata } from "../../protocol/messages/metadata.ts";
import { METADATA_TOPIC } from "../metadata-log.ts";
import type { Voter } from "../quorum.ts";
import { knownId, knownOffset, solePartition } from "../wire/fields.ts";

const METADATA_VERSION = "metadata.version";
const FIRST_LEVEL_THAT_DESCRIBES = 15;
/** A log this short may hold only changes of leader. */
const FEW_RECORDS = 100n;
/** Any token will do. It makes a Pontoon voter say where its log ends. */
const PROBE_TOKEN = METADATA_TOPIC.id;
const TIMEOUT = { timeoutMs: 2_000 };

export interface VoterAnswer {
  readonly voter: Voter;
  readonly kind: "pontoon" | "stock";
  readonly epoch: number;
  readonly leaderId: number | undefined;
  /** Of its own log. Apache's controllers do not tell. */
  readonly endOffset?: bigint;
  /**
   * Apache's controllers confirm the one expected. They tell another only from metadata.version 15, and only to those
   * who may alter the cluster.
   */
  readonly clusterId: string | undefined;
  /** The level of each feature. Undefined while it has yet to read them from its log. */
  readonly levels: ReadonlyMap<string, number> | undefined;
  /** Only a leader says so. It is how Kafka 3.9, which leaves kraft.version out of its levels, shows level 1. */
  readonly hasDynamicVoters: boolean;
}

/** Rejects with a NetworkError. */
export async function askVoter(voter: Voter, dial: Dial, expectedClusterId: string | undefined): Promise<VoterAnswer> {
  const client = dial(voter);
  try {
    const { errorCode, voterClusterId, voterEndOffset, responses } = await emptyFetch(client, null);
    if (errorCode === ErrorCode.CLUSTER_AUTHORIZATION_FAILED) {
      throw new NetworkError(voter, "it denies this node's principal, which needs ClusterAction on the cluster");
    }
    const leader = solePartition(responses)?.currentLeader;
    const leaderId = knownId(leader?.leaderId ?? -1);
    const levels = await levelsOf(client);
    const told = { voter, epoch: leader?.leaderEpoch ?? -1, leaderId, endOffset: knownOffset(voterEndOffset), levels };
    if (voterClusterId !== "") {
      return { ...told, kind: "pontoon", clusterId: voterClusterId, hasDynamicVoters: false };
    }
    if ((await client.versions(TIMEOUT.timeoutMs)).has(Metadata.key)) {
      throw new NetworkError(voter, "it is a broker, and not a controller");
    }
    const clusterId = (await confirmed(client, expectedClusterId)) ?? (await describedClusterId(client, levels));
    const hasDynamicVoters = leaderId === voter.id && (await namesVoterDirectories(client));
    return { ...told, kind: "stock", clusterId, hasDynamicVoters };
  } finally {
    client.close();
  }
}

/** It names no epoch, and so is given no records. */
function emptyFetch(client: Client, clusterId: string | null): Promise<ResponseOf<typeof Fetch>> {
  const topics = [{ topicId: METADATA_TOPIC.id, partitions: [{ partition: 0 }] }];
  return client.call(Fetch, { clusterId, topics, rejoinToken: PROBE_TOKEN }, TIMEOUT);
}

async function confirmed(client: Client, clusterId: string | undefined): Promise<string | undefined> {
  if (clusterId === undefined) return undefined;
  return (await emptyFetch(client, clusterId)).errorCode === ErrorCode.NONE ? clusterId : undefined;
}

async function describedClusterId(client: Client, levels: VoterAnswer["levels"]): Promise<string | undefined> {
  if ((levels?.get(METADATA_VERSION) ?? 0) < FIRST_LEVEL_THAT_DESCRIBES) return undefined;
  const { errorCode, clusterId } = await client.call(
    DescribeCluster,
    { endpointType: EndpointType.CONTROLLER },
    TIMEOUT,
  );
  return errorCode === ErrorCode.NONE ? clusterId : undefined;
}

async function levelsOf(client: Client): Promise<VoterAnswer["levels"]> {
  const request = { clientSoftwareName: "pontoon", clientSoftwareVersion: "1" };
  const { finalizedFeatures, finalizedFeaturesEpoch } = await client.call(ApiVersions, request, TIMEOUT);
  const levels = new Map(finalizedFeatures.map(({ name, maxVersionLevel }) => [name, maxVersionLevel]));
  // Kafka 3.9 says level 1 until a new cluster's first records are committed.
  const isUnborn = levels.get(METADATA_VERSION) === 1 && finalizedFeaturesEpoch < FEW_RECORDS;
  return finalizedFeaturesEpoch < 0n || isUnborn ? undefined : levels;
}

async function namesVoterDirectories(client: Client): Promise<boolean> {
  const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
  const voters = solePartition((await client.call(DescribeQuorum, { topics }, TIMEOUT)).topics)?.currentVoters ?? [];
  return voters.some(({ replicaDirectoryId }) => replicaDirectoryId !== ZERO_UUID);
}
