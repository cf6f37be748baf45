import { defineApi } from "../message.ts";
import { int16, int32, string } from "../schema.ts";

export const UnregisterBroker = defineApi({
  key: 64,
  name: "UnregisterBroker",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { brokerId: int32 },
  response: { throttleTimeMs: int32, errorCode: int16, errorMessage: string.nullable() },
});
