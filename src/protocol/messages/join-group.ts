import { defineApi } from "../message.ts";
import { bool, bytes, int16, int32, string, structs } from "../schema.ts";

const groupInstanceId = string.since(5).nullable().default(null);

export const JoinGroup = defineApi({
  key: 11,
  name: "JoinGroup",
  versions: { min: 0, max: 9 },
  flexibleSince: 6,
  request: {
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32.since(1).default(-1),
    memberId: string,
    groupInstanceId,
    protocolType: string,
    protocols: structs({ name: string, metadata: bytes }),
    reason: string.since(8).nullable().default(null),
  },
  response: {
    throttleTimeMs: int32.since(2),
    errorCode: int16,
    generationId: int32.default(-1),
    protocolType: string.since(7).nullable().default(null),
    protocolName: string.nullable(7),
    leader: string,
    skipAssignment: bool.since(9),
    memberId: string,
    members: structs({ memberId: string, groupInstanceId, metadata: bytes }),
  },
});
