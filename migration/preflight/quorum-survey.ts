// Asks the other voters, Pontoon's or Apache's, whether the quorum can do without one of its own.
import { type Clock, delay } from "../../src/base/clock.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { ErrorCode, errorNameOf } from "../../src/protocol/error-codes.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { ControllerRegistration } from "../../src/protocol/messages/controller-registration.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { METADATA_TOPIC } from "../../src/raft/metadata-log.ts";
import type { Voter } from "../../src/raft/quorum.ts";
import { solePartition } from "../../src/raft/wire/fields.ts";

const CALL = { timeoutMs: 3_000 };
const POLL_MS = 100;
/** The first whose reply tells of features. */
const FEATURES_VERSION = 3;

export interface SurveyRequest {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly voters: readonly Voter[];
  /** How long a voter that is up may take to show that it is ready. */
  readonly timeoutMs: number;
  readonly dial: Dial;
  readonly clock: Clock;
}

export interface VoterFinding {
  readonly id: number;
  /** Why the quorum cannot rely on it, as a phrase that follows its name. Empty if it can. */
  readonly problem: string;
  /** It answered as a member of this cluster. */
  readonly isUp: boolean;
  /** It is a release of Pontoon that cannot read all that Apache's controllers write. */
  readonly isOutdated: boolean;
}

interface Answer extends VoterFinding {
  /** From a leader: when each voter last held its whole log, by its own clock. */
  readonly caughtUpMs?: ReadonlyMap<number, bigint>;
}

export function majorityOf({ length }: readonly Voter[]): number {
  return Math.floor(length / 2) + 1;
}

/** One finding for each other voter. Returns as soon as a majority is ready, or too few are up for that. */
export async function surveyQuorum(request: SurveyRequest): Promise<VoterFinding[]> {
  const { nodeId, voters, dial, clock } = request;
  const clients = new Map(voters.map((voter) => [voter.id, dial(voter)]));
  const deadlineMs = clock.nowMs() + request.timeoutMs;
  let since: { readonly leaderId: number; readonly atMs: bigint } | undefined;
  try {
    for (;;) {
      // This node is asked too, since in a dry run it may be the leader.
      const answers = await Promise.all([...clients].map(([id, client]) => ask(id, client, request.clusterId)));
      const leader = answers.find(({ caughtUpMs }) => caughtUpMs);
      if (leader && since?.leaderId !== leader.id) {
        since = { leaderId: leader.id, atMs: leader.caughtUpMs?.get(leader.id) ?? 0n };
      }
      // A voter that has just died is still listed as caught up, so only what the leader sees from now on counts.
      const lagOf = (id: number): string => {
        if (!leader || !since) return "knows no leader";
        return (leader.caughtUpMs?.get(id) ?? -1n) >= since.atMs ? "" : "has not caught up with the leader";
      };
      const findings = answers
        .filter(({ id }) => id !== nodeId)
        .map(({ id, problem, isUp, isOutdated }) => ({ id, isUp, isOutdated, problem: problem || lagOf(id) }));
      const isMajority = (test: (finding: VoterFinding) => boolean): boolean =>
        findings.filter(test).length >= majorityOf(voters);
      const isSettled = isMajority(({ problem }) => !problem) || !isMajority(({ isUp }) => isUp);
      if (isSettled || clock.nowMs() >= deadlineMs) return findings;
      await delay(clock, POLL_MS);
    }
  } finally {
    for (const client of clients.values()) client.close();
  }
}

async function ask(id: number, client: Client, clusterId: string): Promise<Answer> {
  const down = (problem: string): Answer => ({ id, problem, isUp: false, isOutdated: false });
  try {
    const software = { clientSoftwareName: "pontoon", clientSoftwareVersion: "1" };
    const { apiKeys, finalizedFeaturesEpoch } = await client.call(ApiVersions, software, {
      ...CALL,
      version: FEATURES_VERSION,
    });
    // With no epoch, this fetch is given no records.
    const probe = { clusterId, topics: [{ topicId: METADATA_TOPIC.id, partitions: [{ partition: 0 }] }] };
    if ((await client.call(Fetch, probe, CALL)).errorCode === ErrorCode.INCONSISTENT_CLUSTER_ID) {
      return down(`is not of cluster ${clusterId}`);
    }
    const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
    const described = await client.call(DescribeQuorum, { topics }, CALL);
    const partition = solePartition(described.topics);
    const errorCode = described.errorCode || (partition?.errorCode ?? ErrorCode.NONE);
    if (errorCode === ErrorCode.CLUSTER_AUTHORIZATION_FAILED) {
      return down(`answers this file's login with ${errorNameOf(errorCode)}`);
    }
    const progress = errorCode === ErrorCode.NONE ? partition?.currentVoters : undefined;
    return {
      id,
      isUp: true,
      isOutdated: !apiKeys.some(({ apiKey }) => apiKey === ControllerRegistration.key),
      problem: finalizedFeaturesEpoch < 0n ? "has not loaded the metadata yet" : "",
      caughtUpMs: progress && new Map(progress.map((voter) => [voter.replicaId, voter.lastCaughtUpTimestamp])),
    };
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    return down(`does not answer (${error.message})`);
  }
}
