// Serves consumers and followers. Sessions come with version 7, zstd with 10, the check for a diverging log with 12,
// topic ids with 13, the follower's broker epoch with 15, and the addresses of new leaders with 16.

import type { Cancel, Clock } from "../../../base/clock.ts";
import { groupBy } from "../../../base/group-by.ts";
import { bulkRoute, type Peer, type Route } from "../../../network/dispatch.ts";
import { CODECS } from "../../../protocol/compression.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../../protocol/message.ts";
import { Fetch, READ_COMMITTED } from "../../../protocol/messages/fetch.ts";
import { AT, ATTRIBUTE } from "../../../protocol/record-batch.ts";
import { FetchRound, type Finding } from "../fetch-round.ts";
import { FetchSession, NOT_SENT, type SessionPartition } from "../fetch-session.ts";
import type { Leaders } from "../leaders.ts";
import type { ReadAhead } from "../read-ahead.ts";
import { isFullFetch, type SessionCache } from "../session-cache.ts";
import { takeInvitations } from "../sparse-sessions.ts";
import { LeaderHints } from "./leader-hints.ts";

type Response = ResponseDraft<typeof Fetch>;
type PartitionResponse = NonNullable<NonNullable<Response["responses"]>[number]["partitions"]>[number];

/** A session may name this many partitions more than the cluster has, for topics that come and go. */
const SPARE_SESSION_PARTITIONS = 10_000;
const NO_RECORDS = Buffer.alloc(0);

export function fetchRoute(
  leaders: Leaders,
  sessions: SessionCache,
  readAhead: ReadAhead,
  listenerName: string,
): Route {
  const { holdings } = leaders;
  const { clock, onFatal } = holdings.context;
  return bulkRoute(Fetch, async (request, { header: { apiVersion }, peer, mayRead }) => {
    const replicaId = apiVersion >= 15 ? request.replicaState.replicaId : request.replicaId;
    const isFollower = replicaId >= 0;
    const { memory } = peer;
    const nowMs = clock.nowMs();
    const session = sessions.sessionFor(request, {
      usesTopicIds: apiVersion >= 13,
      isFollower,
      nowMs,
      maxSessions: holdings.settings.sessionSlots,
      maxPartitions: holdings.image.partitionCount + SPARE_SESSION_PARTITIONS,
    });
    if (!(session instanceof FetchSession)) return { errorCode: session };
    if (request.acceptsInvitations && isFullFetch(request)) leaders.onSparseSession(session, request.replicaState);

    const round = new FetchRound(leaders, session, {
      replicaId,
      brokerEpoch: request.replicaState.replicaEpoch,
      readsCommitted: !isFollower && request.isolationLevel === READ_COMMITTED,
      mayReadFollower: !isFollower && request.rackId !== "",
      mayRead,
      minBytes: request.minBytes,
      maxBytes: Math.min(request.maxBytes, holdings.settings.fetchMaxBytes),
      // Replication never waits for what consumers hold.
      roomBytes: isFollower || !memory ? undefined : () => memory.replyRoomBytes(),
      loan: peer.replyLoan,
      readAhead,
    });
    try {
      round.gather();
      if (!round.isReady && request.maxWaitMs > 0 && session.mayWait) {
        await gatherUntilReady(round, session, clock, request.maxWaitMs, peer);
      }
      const { continuations } = round;
      if (continuations.length > 0) peer.afterReply?.(() => readAhead.prepare(continuations).catch(onFatal));
      const hints = new LeaderHints(holdings.image, listenerName);
      const invitations = takeInvitations(session, holdings.image.endOffset);
      return Object.assign(respond(round, session, isFullFetch(request), apiVersion, hints), { invitations });
    } finally {
      if (session.id === 0) session.close();
    }
  });
}

/** Looks again in a turn of its own, so that the writes of one turn go out together. */
function gatherUntilReady(
  round: FetchRound,
  session: FetchSession,
  clock: Clock,
  maxWaitMs: number,
  { gone, memory }: Peer,
): Promise<void> {
  if (gone.aborted) return Promise.resolve();
  return new Promise((resolve, reject) => {
    let cancelLook: Cancel | undefined;
    const finish = (): void => {
      cancelLook?.();
      cancelTimeout();
      gone.removeEventListener("abort", finish);
      if (session.waiting?.finish === finish) session.waiting = undefined;
      resolve();
    };
    const look = (): void => {
      try {
        round.gather();
        cancelLook = undefined;
        if (round.isReady) finish();
        else memory?.holdGathered(round.sizeBytes, finish);
      } catch (error) {
        reject(error);
        finish();
      }
    };
    const lookAgain = (): void => {
      cancelLook ??= clock.after(0, look);
    };
    const cancelTimeout = clock.after(maxWaitMs, finish);
    gone.addEventListener("abort", finish);
    session.waiting = { lookAgain, finish };
    memory?.holdGathered(round.sizeBytes, finish);
  });
}

/** A full reply lists every partition, and an incremental one only those with news. */
function respond(
  round: FetchRound,
  session: FetchSession,
  isFull: boolean,
  version: number,
  hints: LeaderHints,
): Response {
  const listed: [SessionPartition, PartitionResponse][] = [];
  const served: SessionPartition[] = [];
  for (const [partition, finding] of round.findings) {
    const { errorCode, highWatermark, logStartOffset, sizeBytes } = finding;
    const isNews = highWatermark !== partition.sentHighWatermark || logStartOffset !== partition.sentStartOffset;
    if (isFull || isNews || sizeBytes > 0 || errorCode !== ErrorCode.NONE || finding.divergingEpoch) {
      listed.push([partition, partitionResponse(partition.index, finding, version, hints)]);
    }
    partition.sentHighWatermark = errorCode === ErrorCode.NONE ? highWatermark : NOT_SENT;
    partition.sentStartOffset = errorCode === ErrorCode.NONE ? logStartOffset : NOT_SENT;
    partition.sentEndOffset = finding.nextOffset;
    if (!finding.staysDue || !session.has(partition)) continue;
    if (sizeBytes > 0) served.push(partition);
    else session.due.add(partition);
  }
  // Those that got records go behind those that found no room.
  for (const partition of served) {
    session.due.delete(partition);
    session.due.add(partition);
  }
  return {
    sessionId: session.id,
    responses: groupBy(listed, ([partition]) => partition.topic).map(([topic, ofTopic]) => ({
      // Each version takes one of the two.
      topic,
      topicId: topic,
      partitions: ofTopic.map(([, response]) => response),
    })),
    nodeEndpoints: hints.nodeEndpoints,
  };
}

function partitionResponse(index: number, finding: Finding, version: number, hints: LeaderHints): PartitionResponse {
  const { slices } = finding;
  const errorCode = errorCodeAt(version, finding);
  const records = slices.length > 1 ? Buffer.concat(slices) : (slices[0] ?? NO_RECORDS);
  return {
    partitionIndex: index,
    errorCode,
    highWatermark: finding.highWatermark,
    lastStableOffset: finding.lastStableOffset,
    logStartOffset: finding.logStartOffset,
    divergingEpoch: finding.divergingEpoch ?? {},
    currentLeader: hints.currentLeader(errorCode, finding.topic, index),
    abortedTransactions: finding.abortedTransactions,
    records: errorCode === ErrorCode.NONE && !finding.divergingEpoch ? records : NO_RECORDS,
  };
}

function errorCodeAt(version: number, { errorCode, slices }: Finding): number {
  if (version < 6 && errorCode === ErrorCode.KAFKA_STORAGE_ERROR) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
  if (version < 10 && errorCode === ErrorCode.NONE && slices.some(holdsZstd))
    return ErrorCode.UNSUPPORTED_COMPRESSION_TYPE;
  return errorCode;
}

function holdsZstd(batches: Buffer): boolean {
  for (let start = 0; start < batches.length; start += AT.leaderEpoch + batches.readInt32BE(start + AT.length)) {
    const isV2 = batches.readInt8(start + AT.magic) === 2;
    if (isV2 && CODECS[batches.readInt16BE(start + AT.attributes) & ATTRIBUTE.codec] === "zstd") return true;
  }
  return false;
}
