import { defineApi } from "../message.ts";
import { int16, int32, int64, string } from "../schema.ts";

export const InitProducerId = defineApi({
  key: 22,
  name: "InitProducerId",
  versions: { min: 0, max: 5 },
  flexibleSince: 2,
  request: {
    transactionalId: string.nullable(),
    transactionTimeoutMs: int32,
    producerId: int64.since(3).default(-1n),
    producerEpoch: int16.since(3).default(-1),
  },
  response: { throttleTimeMs: int32, errorCode: int16, producerId: int64.default(-1n), producerEpoch: int16 },
});
