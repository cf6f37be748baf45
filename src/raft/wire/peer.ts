// Sends the core's requests to one other voter as Kafka's Raft RPCs.
import type { Uuid } from "../../base/uuid.ts";
import type { Client, Dial } from "../../network/client.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { Api } from "../../protocol/message.ts";
import { BeginQuorumEpoch } from "../../protocol/messages/begin-quorum-epoch.ts";
import { EndQuorumEpoch } from "../../protocol/messages/end-quorum-epoch.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { FetchSnapshot } from "../../protocol/messages/fetch-snapshot.ts";
import { Vote } from "../../protocol/messages/vote.ts";
import type {
  BeginEpochRequest,
  EndEpochRequest,
  FetchRequest,
  FetchSnapshotRequest,
  Outcome,
  Request,
  VoteRequest,
} from "../core/messages.ts";
import { METADATA_TOPIC } from "../metadata-log.ts";
import type { Voter } from "../quorum.ts";
import type { ClusterGuard } from "./cluster-guard.ts";
import { knownCard, knownEnd, knownId, knownOffset, knownUuid, solePartition } from "./fields.ts";

const FIRST_PRE_VOTE_VERSION = 2;
const { name: topicName, id: topicId } = METADATA_TOPIC;

interface ElectionResponse {
  readonly logIdentity: Uuid;
  readonly topics: readonly {
    readonly partitions: readonly { errorCode: number; leaderId: number; leaderEpoch: number; voteGranted?: boolean }[];
  }[];
}

/** A codec is made and compiled on its first use, which for these would be while the quorum has no leader. */
export function prepareElectionCodecs(): void {
  const draft = { topics: [{ partitions: [{}] }] };
  for (const { request, response, versions } of [Vote, BeginQuorumEpoch, EndQuorumEpoch] as Api[]) {
    for (const message of [request, response]) message.decode(message.encode(draft, versions.max), versions.max);
  }
}

export class Peer {
  readonly #voter: Voter;
  readonly #guard: ClusterGuard;
  readonly #callOptions: { readonly timeoutMs: number };
  /** A connection is served in order, so elections have their own and never wait behind a long poll. */
  readonly #fetches: Client;
  readonly #elections: Client;

  constructor(voter: Voter, dial: Dial, guard: ClusterGuard, timeoutMs: number) {
    this.#voter = voter;
    this.#guard = guard;
    this.#callOptions = { timeoutMs };
    this.#fetches = dial(voter);
    this.#elections = dial(voter);
  }

  async send(request: Request): Promise<Outcome> {
    try {
      switch (request.kind) {
        case "vote":
          return await this.#vote(request);
        case "beginEpoch":
          return await this.#beginEpoch(request);
        case "endEpoch":
          return await this.#endEpoch(request);
        case "fetch":
          return await this.#fetch(request);
        case "fetchSnapshot":
          return await this.#fetchSnapshot(request);
      }
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
      return error.refused ? "refused" : "failed";
    }
  }

  /** Opens whichever connection is not open, so that an election need not wait for that and for a login. */
  async connect(): Promise<void> {
    try {
      await Promise.all([this.#fetches, this.#elections].map((client) => client.versions(this.#callOptions.timeoutMs)));
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
    }
  }

  close(): void {
    this.#fetches.close();
    this.#elections.close();
  }

  async #vote({ from, epoch, identity, preVote, logEnd }: VoteRequest): Promise<Outcome> {
    const served = (await this.#elections.versions(this.#callOptions.timeoutMs)).get(Vote.key);
    if (preVote && served && served.max < FIRST_PRE_VOTE_VERSION) return this.#askForLeader(from);
    const partition = {
      replicaId: from,
      replicaEpoch: epoch,
      lastOffsetEpoch: logEnd.epoch,
      lastOffset: logEnd.endOffset,
      preVote,
    };
    const request = { ...this.#heading(identity), topics: [{ topicName, partitions: [partition] }] };
    const version = preVote ? FIRST_PRE_VOTE_VERSION : undefined;
    const outcome = electionOutcome(await this.#elections.call(Vote, request, { ...this.#callOptions, version }));
    // A leader grants nothing. Apache's still names itself after it has resigned.
    const hasResigned = typeof outcome === "object" && outcome.voteGranted && outcome.leaderId === this.#voter.id;
    return hasResigned ? { ...outcome, leaderId: undefined } : outcome;
  }

  /** Kafka 3.9 would take a pre-vote for a vote. It is taken to grant one while it knows no leader. */
  async #askForLeader(from: number): Promise<Outcome> {
    const logEnd = { epoch: 0, endOffset: 0n };
    const reply = await this.#fetch({ kind: "fetch", from, epoch: 0, logEnd, maxWaitMs: 0, maxBytes: 0 });
    if (typeof reply === "string") return reply;
    const { epoch, leaderId } = reply;
    return { errorCode: ErrorCode.NONE, epoch, leaderId, voteGranted: leaderId === undefined };
  }

  async #beginEpoch({ from, epoch, identity }: BeginEpochRequest): Promise<Outcome> {
    const topics = [{ topicName, partitions: [{ leaderId: from, leaderEpoch: epoch }] }];
    return electionOutcome(
      await this.#elections.call(BeginQuorumEpoch, { ...this.#heading(identity), topics }, this.#callOptions),
    );
  }

  async #endEpoch({ from, epoch, identity, successors }: EndEpochRequest): Promise<Outcome> {
    const partition = {
      leaderId: from,
      leaderEpoch: epoch,
      preferredSuccessors: successors,
      preferredCandidates: successors.map((candidateId) => ({ candidateId })),
    };
    const request = { ...this.#heading(identity), topics: [{ topicName, partitions: [partition] }] };
    return electionOutcome(await this.#elections.call(EndQuorumEpoch, request, this.#callOptions));
  }

  async #fetch({
    from,
    epoch,
    identity,
    logEnd,
    maxWaitMs,
    maxBytes,
    card,
    rejoinToken,
  }: FetchRequest): Promise<Outcome> {
    const asked = {
      currentLeaderEpoch: epoch,
      fetchOffset: logEnd.endOffset,
      lastFetchedEpoch: logEnd.epoch,
      partitionMaxBytes: maxBytes,
    };
    const request = {
      clusterId: this.#guard.clusterId,
      logIdentity: identity,
      replicaId: from,
      replicaState: { replicaId: from },
      maxWaitMs,
      maxBytes,
      topics: [{ topicId, partitions: [asked] }],
      voterCard: card,
      rejoinToken,
    };
    const response = await this.#fetches.call(Fetch, request, this.#callOptions);
    if (response.errorCode === ErrorCode.INCONSISTENT_CLUSTER_ID) {
      this.#guard.admits(response.voterClusterId || "(not told)", { nodeId: this.#voter.id, host: this.#voter.host });
    }
    const partition = solePartition(response.responses);
    if (!partition) return "failed";
    return {
      errorCode: partition.errorCode,
      epoch: partition.currentLeader.leaderEpoch,
      leaderId: this.#leaderIn(partition),
      identity: knownUuid(response.logIdentity),
      records: partition.records ?? undefined,
      diverging: knownEnd(partition.divergingEpoch),
      snapshotId: knownEnd(partition.snapshotId),
      highWatermark: knownOffset(partition.highWatermark),
      releasedOffset: knownOffset(response.releasedOffset),
      rejoined: response.rejoined,
      card: knownCard(response.voterCard),
      voterEndOffset: knownOffset(response.voterEndOffset),
    };
  }

  async #fetchSnapshot({
    from,
    epoch,
    identity,
    snapshotId,
    position,
    maxBytes,
  }: FetchSnapshotRequest): Promise<Outcome> {
    const topics = [
      { name: topicName, partitions: [{ currentLeaderEpoch: epoch, snapshotId, position: BigInt(position) }] },
    ];
    const request = { ...this.#heading(identity), replicaId: from, maxBytes, topics };
    const response = await this.#fetches.call(FetchSnapshot, request, this.#callOptions);
    const partition = solePartition(response.topics);
    if (!partition) return "failed";
    return {
      errorCode: partition.errorCode,
      epoch: partition.currentLeader.leaderEpoch,
      leaderId: this.#leaderIn(partition),
      identity: knownUuid(response.logIdentity),
      chunk: {
        snapshotId: partition.snapshotId,
        sizeBytes: Number(partition.size),
        position: Number(partition.position),
        bytes: partition.unalignedRecords,
      },
    };
  }

  /** Apache's leader still names itself while it refuses fetches, having resigned or being about to. */
  #leaderIn({
    errorCode,
    currentLeader,
  }: {
    errorCode: number;
    currentLeader: { leaderId: number };
  }): number | undefined {
    const isRefusing = errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER || errorCode === ErrorCode.BROKER_NOT_AVAILABLE;
    return isRefusing && currentLeader.leaderId === this.#voter.id ? undefined : knownId(currentLeader.leaderId);
  }

  #heading(logIdentity: Uuid | undefined): { clusterId: string; voterId: number; logIdentity: Uuid | undefined } {
    return { clusterId: this.#guard.clusterId, voterId: this.#voter.id, logIdentity };
  }
}

function electionOutcome({ topics, logIdentity }: ElectionResponse): Outcome {
  const partition = solePartition(topics);
  if (!partition) return "failed";
  const { errorCode, leaderEpoch: epoch, leaderId, voteGranted } = partition;
  return { errorCode, epoch, leaderId: knownId(leaderId), identity: knownUuid(logIdentity), voteGranted };
}
