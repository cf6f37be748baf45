import { defineApi } from "../message.ts";
import { bool, int16, int32, int64, string } from "../schema.ts";

export const EndTxn = defineApi({
  key: 26,
  name: "EndTxn",
  versions: { min: 0, max: 3 },
  flexibleSince: 3,
  request: { transactionalId: string, producerId: int64, producerEpoch: int16, committed: bool },
  response: { throttleTimeMs: int32, errorCode: int16 },
});
