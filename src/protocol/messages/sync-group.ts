import { defineApi } from "../message.ts";
import { bytes, int16, int32, string, structs } from "../schema.ts";

const protocol = string.since(5).nullable().default(null);

export const SyncGroup = defineApi({
  key: 14,
  name: "SyncGroup",
  versions: { min: 0, max: 5 },
  flexibleSince: 4,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.since(3).nullable().default(null),
    protocolType: protocol,
    protocolName: protocol,
    assignments: structs({ memberId: string, assignment: bytes }),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    protocolType: protocol,
    protocolName: protocol,
    assignment: bytes,
  },
});
