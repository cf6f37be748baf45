// Serves Kafka's Raft RPCs by turning them into the core's requests, and its replies back.
import { bulkRoute, type Call, HangUp, type Route, route } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../protocol/message.ts";
import { BeginQuorumEpoch } from "../../protocol/messages/begin-quorum-epoch.ts";
import { EndQuorumEpoch } from "../../protocol/messages/end-quorum-epoch.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { FetchSnapshot } from "../../protocol/messages/fetch-snapshot.ts";
import { Vote } from "../../protocol/messages/vote.ts";
import type { Reply, Request } from "../core/messages.ts";
import type { Driver } from "../driver.ts";
import { METADATA_TOPIC } from "../metadata-log.ts";
import type { ClusterGuard } from "./cluster-guard.ts";
import { knownCard, knownId, knownUuid, solePartition } from "./fields.ts";

const FOREIGN = { errorCode: ErrorCode.INCONSISTENT_CLUSTER_ID };
const INVALID = { errorCode: ErrorCode.INVALID_REQUEST };
const MISADDRESSED: Reply = { errorCode: ErrorCode.INVALID_VOTER_KEY, epoch: -1, leaderId: undefined };

/** Kafka's Raft fetches name the topic by id from version 13. */
const QUORUM_FETCH_VERSIONS = { min: 13, max: 17 };

export function raftRoutes(driver: Pick<Driver, "receive">, nodeId: number, guard: ClusterGuard): Route[] {
  const ask = (request: Request, addressedId = -1): Promise<Reply> =>
    new Promise((resolve, reject) => {
      if ((knownId(addressedId) ?? nodeId) !== nodeId) resolve(MISADDRESSED);
      else
        driver.receive(request, (reply) => (reply ? resolve(reply) : reject(new HangUp("the quorum is not running"))));
    });
  const admits = (clusterId: string | null, from: number, { peer }: Call): boolean =>
    guard.admits(clusterId, { nodeId: from, host: peer.host });

  const vote = route(Vote, async ({ clusterId, voterId, topics, logIdentity }, call) => {
    const partition = metadataPartition(topics);
    if (!partition) return INVALID;
    const { replicaId: from, replicaEpoch: epoch, preVote } = partition;
    if (!admits(clusterId, from, call)) return FOREIGN;
    const logEnd = { epoch: partition.lastOffsetEpoch, endOffset: partition.lastOffset };
    return electionReply(
      await ask({ kind: "vote", from, epoch, identity: knownUuid(logIdentity), preVote, logEnd }, voterId),
    );
  });

  const begin = route(BeginQuorumEpoch, async ({ clusterId, voterId, topics, logIdentity }, call) => {
    const partition = metadataPartition(topics);
    if (!partition) return INVALID;
    const { leaderId: from, leaderEpoch: epoch } = partition;
    if (!admits(clusterId, from, call)) return FOREIGN;
    return electionReply(await ask({ kind: "beginEpoch", from, epoch, identity: knownUuid(logIdentity) }, voterId));
  });

  const end = route(EndQuorumEpoch, async ({ clusterId, topics, logIdentity }, call) => {
    const partition = metadataPartition(topics);
    if (!partition) return INVALID;
    const { leaderId: from, leaderEpoch: epoch, preferredSuccessors, preferredCandidates } = partition;
    if (!admits(clusterId, from, call)) return FOREIGN;
    const successors = [...preferredSuccessors, ...preferredCandidates.map(({ candidateId }) => candidateId)];
    return electionReply(await ask({ kind: "endEpoch", from, epoch, identity: knownUuid(logIdentity), successors }));
  });

  const fetch = bulkRoute(Fetch, async (request, call) => {
    const from = knownId(request.replicaState.replicaId) ?? request.replicaId;
    if (!admits(request.clusterId, from, call)) return { ...FOREIGN, voterClusterId: guard.clusterId };
    const partition = solePartition(request.topics);
    if (partition?.partition !== 0 || request.topics[0]?.topicId !== METADATA_TOPIC.id) return INVALID;
    const reply = await ask({
      kind: "fetch",
      from,
      epoch: partition.currentLeaderEpoch,
      identity: knownUuid(request.logIdentity),
      logEnd: { epoch: partition.lastFetchedEpoch, endOffset: partition.fetchOffset },
      maxWaitMs: request.maxWaitMs,
      maxBytes: request.maxBytes,
      card: knownCard(request.voterCard),
      rejoinToken: knownUuid(request.rejoinToken),
    });
    // A broker asks with no cluster id before it touches its directories.
    return { ...fetchReply(reply), voterClusterId: request.clusterId === null ? guard.clusterId : "" };
  });

  const fetchSnapshot = route(
    FetchSnapshot,
    async ({ clusterId, replicaId: from, maxBytes, topics, logIdentity }, call) => {
      if (!admits(clusterId, from, call)) return FOREIGN;
      const partition = solePartition(topics);
      if (partition?.partition !== 0 || topics[0]?.name !== METADATA_TOPIC.name) return INVALID;
      const { currentLeaderEpoch: epoch, snapshotId } = partition;
      const position = Number(partition.position);
      const identity = knownUuid(logIdentity);
      return snapshotReply(await ask({ kind: "fetchSnapshot", from, epoch, identity, snapshotId, position, maxBytes }));
    },
  );

  return [vote, begin, end, { ...fetch, versions: QUORUM_FETCH_VERSIONS }, fetchSnapshot];
}

export function metadataPartition<P extends { readonly partitionIndex: number }>(
  topics: readonly { readonly topicName: string; readonly partitions: readonly P[] }[],
): P | undefined {
  const partition = solePartition(topics);
  return topics[0]?.topicName === METADATA_TOPIC.name && partition?.partitionIndex === 0 ? partition : undefined;
}

function leaderOf({ leaderId = -1, epoch }: Reply): { leaderId: number; leaderEpoch: number } {
  return { leaderId, leaderEpoch: epoch };
}

/** The replies to BeginQuorumEpoch and EndQuorumEpoch are Vote's, less `voteGranted`. */
function electionReply(reply: Reply): ResponseDraft<typeof Vote> {
  const { errorCode, voteGranted, identity } = reply;
  const partitions = [{ errorCode, voteGranted, ...leaderOf(reply) }];
  return { topics: [{ topicName: METADATA_TOPIC.name, partitions }], logIdentity: identity };
}

function fetchReply(reply: Reply): ResponseDraft<typeof Fetch> {
  const partition = {
    errorCode: reply.errorCode,
    highWatermark: reply.highWatermark ?? -1n,
    divergingEpoch: reply.diverging,
    currentLeader: leaderOf(reply),
    snapshotId: reply.snapshotId,
    records: reply.records,
  };
  return {
    responses: [{ topicId: METADATA_TOPIC.id, partitions: [partition] }],
    logIdentity: reply.identity,
    voterCard: reply.card,
    rejoined: reply.rejoined,
    releasedOffset: reply.releasedOffset,
    voterEndOffset: reply.voterEndOffset,
  };
}

function snapshotReply(reply: Reply): ResponseDraft<typeof FetchSnapshot> {
  const { errorCode, chunk, identity } = reply;
  const partition = {
    errorCode,
    currentLeader: leaderOf(reply),
    snapshotId: chunk?.snapshotId,
    size: BigInt(chunk?.sizeBytes ?? 0),
    position: BigInt(chunk?.position ?? 0),
    unalignedRecords: chunk?.bytes,
  };
  return { topics: [{ name: METADATA_TOPIC.name, partitions: [partition] }], logIdentity: identity };
}
