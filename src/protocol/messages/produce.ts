import { defineApi } from "../message.ts";
import { bytes, int16, int32, int64, string, struct, structs } from "../schema.ts";

export const Produce = defineApi({
  key: 0,
  name: "Produce",
  versions: { min: 0, max: 11 },
  flexibleSince: 9,
  request: {
    transactionalId: string.since(3).nullable().default(null),
    acks: int16,
    timeoutMs: int32,
    topicData: structs({ name: string, partitionData: structs({ index: int32, records: bytes.nullable() }) }),
  },
  response: {
    responses: structs({
      name: string,
      partitionResponses: structs({
        index: int32,
        errorCode: int16,
        baseOffset: int64,
        logAppendTimeMs: int64.since(2).default(-1n),
        logStartOffset: int64.since(5).default(-1n),
        recordErrors: structs({ batchIndex: int32, batchIndexErrorMessage: string.nullable().default(null) }).since(8),
        errorMessage: string.since(8).nullable().default(null),
        currentLeader: struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) })
          .since(10)
          .tag(0),
      }),
    }),
    throttleTimeMs: int32.since(1),
    nodeEndpoints: structs({ nodeId: int32, host: string, port: int32, rack: string.nullable().default(null) })
      .since(10)
      .tag(0),
  },
});
