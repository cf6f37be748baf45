import { defineApi } from "../message.ts";
import { int16, int32, int64 } from "../schema.ts";

export const AllocateProducerIds = defineApi({
  key: 67,
  name: "AllocateProducerIds",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { brokerId: int32, brokerEpoch: int64.default(-1n) },
  response: { throttleTimeMs: int32, errorCode: int16, producerIdStart: int64, producerIdLen: int32 },
});
