import { defineApi } from "../message.ts";
import { array, bool, bytes, int8, int16, int32, int64, string, struct, structs, uuid } from "../schema.ts";

/** What Pontoon's voters tell each other in both directions; docs/quorum.md explains each tag. */
const voterFields = {
  logIdentity: uuid.since(12).tag(10000),
  voterCard: struct({ controlAddress: string, fitToLead: bool }).since(12).tag(10001),
};

/** As an isolation level, here and in ListOffsets. */
export const READ_COMMITTED = 1;

export const Fetch = defineApi({
  key: 1,
  name: "Fetch",
  versions: { min: 4, max: 17 },
  flexibleSince: 12,
  request: {
    clusterId: string.since(12).nullable().default(null).tag(0),
    replicaId: int32.until(14).default(-1),
    replicaState: struct({ replicaId: int32.default(-1), replicaEpoch: int64.default(-1n) })
      .since(15)
      .tag(1),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.default(0x7fffffff),
    isolationLevel: int8,
    sessionId: int32.since(7),
    sessionEpoch: int32.since(7).default(-1),
    topics: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32.since(9).default(-1),
        fetchOffset: int64,
        lastFetchedEpoch: int32.since(12).default(-1),
        logStartOffset: int64.since(5).default(-1n),
        partitionMaxBytes: int32,
        replicaDirectoryId: uuid.since(17).tag(0),
      }),
    }),
    forgottenTopicsData: structs({ topic: string.until(12), topicId: uuid.since(13), partitions: array(int32) }).since(
      7,
    ),
    rackId: string.since(11),
    ...voterFields,
    rejoinToken: uuid.since(12).tag(10002),
    /** From a Pontoon follower; docs/replication.md explains it and `invitations`. */
    acceptsInvitations: bool.since(15).tag(10010),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16.since(7),
    sessionId: int32.since(7),
    responses: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        highWatermark: int64,
        lastStableOffset: int64.default(-1n),
        logStartOffset: int64.since(5).default(-1n),
        divergingEpoch: struct({ epoch: int32.default(-1), endOffset: int64.default(-1n) })
          .since(12)
          .tag(0),
        currentLeader: struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) })
          .since(12)
          .tag(1),
        snapshotId: struct({ endOffset: int64.default(-1n), epoch: int32.default(-1) })
          .since(12)
          .tag(2),
        abortedTransactions: structs({ producerId: int64, firstOffset: int64 }).nullable(),
        preferredReadReplica: int32.since(11).default(-1),
        records: bytes.nullable(),
      }),
    }),
    nodeEndpoints: structs({ nodeId: int32, host: string, port: int32, rack: string.nullable().default(null) })
      .since(16)
      .tag(0),
    ...voterFields,
    rejoined: bool.since(12).tag(10002),
    releasedOffset: int64.since(12).default(-1n).tag(10003),
    voterEndOffset: int64.since(12).default(-1n).tag(10004),
    voterClusterId: string.since(12).tag(10005),
    invitations: struct({
      metadataOffset: int64.default(-1n),
      topics: structs({ topicId: uuid, partitions: array(int32) }),
    })
      .since(15)
      .tag(10010),
  },
});
