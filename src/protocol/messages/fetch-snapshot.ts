import { defineApi } from "../message.ts";
import { bytes, int16, int32, int64, string, struct, structs, uint16, uuid } from "../schema.ts";

const snapshotId = struct({ endOffset: int64, epoch: int32 });

export const FetchSnapshot = defineApi({
  key: 59,
  name: "FetchSnapshot",
  versions: { min: 0, max: 1 },
  flexibleSince: 0,
  request: {
    clusterId: string.nullable().default(null).tag(0),
    replicaId: int32.default(-1),
    maxBytes: int32.default(0x7fffffff),
    topics: structs({
      name: string,
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32,
        snapshotId,
        position: int64,
        replicaDirectoryId: uuid.since(1).tag(0),
      }),
    }),
    logIdentity: uuid.tag(10000),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    topics: structs({
      name: string,
      partitions: structs({
        index: int32,
        errorCode: int16,
        snapshotId,
        currentLeader: struct({ leaderId: int32, leaderEpoch: int32 }).tag(0),
        size: int64,
        position: int64,
        unalignedRecords: bytes,
      }),
    }),
    nodeEndpoints: structs({ nodeId: int32, host: string, port: uint16 }).since(1).tag(0),
    logIdentity: uuid.tag(10000),
  },
});
