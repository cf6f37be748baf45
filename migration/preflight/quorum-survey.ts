// Asks the other voters, Pontoon's or Apache's, whether the quorum can do without one of its own.
import { type Clock, delay } from "../../src/base/clock.ts";
import type { OperatorError } from "../../src/base/errors.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { levelsRefusal } from "../../src/node/joining.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { ControllerRegistration } from "../../src/protocol/messages/controller-registration.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { METADATA_TOPIC } from "../../src/raft/metadata-log.ts";
import { askVoter } from "../../src/raft/observer/ask-voter.ts";
import type { Voter } from "../../src/raft/quorum.ts";
import { solePartition } from "../../src/raft/wire/fields.ts";

const CALL = { timeoutMs: 3_000 };
const POLL_MS = 200;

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
  /** It says that the cluster is at a feature level that Pontoon lacks. */
  readonly levelsRefusal?: OperatorError;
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
  const { nodeId, voters, clock } = request;
  const deadlineMs = clock.nowMs() + request.timeoutMs;
  let since: { readonly leaderId: number; readonly atMs: bigint } | undefined;
  for (;;) {
    // This node is asked too, since in a dry run it may be the leader.
    const answers = await Promise.all(voters.map((voter) => ask(voter, request)));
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
      .map((answer) => ({ ...answer, problem: answer.problem || lagOf(answer.id) }));
    const isMajority = (test: (finding: VoterFinding) => boolean): boolean =>
      findings.filter(test).length >= majorityOf(voters);
    const isSettled = isMajority(({ problem }) => !problem) || !isMajority(({ isUp }) => isUp);
    if (isSettled || clock.nowMs() >= deadlineMs) return findings;
    await delay(clock, POLL_MS);
  }
}

async function ask(voter: Voter, { clusterId, dial }: SurveyRequest): Promise<Answer> {
  const { id } = voter;
  const down = (problem: string): Answer => ({ id, problem, isUp: false, isOutdated: false });
  const client = dial(voter);
  try {
    const answer = await askVoter(voter, dial, clusterId);
    if (answer.clusterId !== clusterId) return down(`is not of cluster ${clusterId}`);
    const served = await client.versions(CALL.timeoutMs);
    return {
      id,
      isUp: true,
      isOutdated: answer.kind === "pontoon" && !served.has(ControllerRegistration.key),
      levelsRefusal: levelsRefusal(answer),
      problem: answer.levels ? "" : "has not loaded the metadata yet",
      caughtUpMs: answer.leaderId === id ? await caughtUpTimesOf(voter, client) : undefined,
    };
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    return down(`does not answer (${error.message})`);
  } finally {
    client.close();
  }
}

async function caughtUpTimesOf(leader: Voter, client: Client): Promise<Answer["caughtUpMs"]> {
  const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
  const described = await client.call(DescribeQuorum, { topics }, CALL);
  const partition = solePartition(described.topics);
  if (described.errorCode === ErrorCode.CLUSTER_AUTHORIZATION_FAILED) {
    throw new NetworkError(leader, "it denies this node's principal, which needs Describe on the cluster");
  }
  if (partition?.errorCode !== ErrorCode.NONE) return undefined;
  return new Map(partition.currentVoters.map((voter) => [voter.replicaId, voter.lastCaughtUpTimestamp]));
}
