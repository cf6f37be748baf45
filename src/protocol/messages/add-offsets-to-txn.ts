import { defineApi } from "../message.ts";
import { int16, int32, int64, string } from "../schema.ts";

export const AddOffsetsToTxn = defineApi({
  key: 25,
  name: "AddOffsetsToTxn",
  versions: { min: 0, max: 3 },
  flexibleSince: 3,
  request: { transactionalId: string, producerId: int64, producerEpoch: int16, groupId: string },
  response: { throttleTimeMs: int32, errorCode: int16 },
});
