import { defineApi } from "../message.ts";
import { int16, int32, string } from "../schema.ts";

export const Heartbeat = defineApi({
  key: 12,
  name: "Heartbeat",
  versions: { min: 0, max: 4 },
  flexibleSince: 4,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.since(3).nullable().default(null),
  },
  response: { throttleTimeMs: int32.since(1), errorCode: int16 },
});
