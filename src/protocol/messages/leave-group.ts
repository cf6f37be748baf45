import { defineApi } from "../message.ts";
import { int16, int32, string, structs } from "../schema.ts";

export const LeaveGroup = defineApi({
  key: 13,
  name: "LeaveGroup",
  versions: { min: 0, max: 5 },
  flexibleSince: 4,
  request: {
    groupId: string,
    memberId: string.until(2),
    members: structs({
      memberId: string,
      groupInstanceId: string.nullable().default(null),
      reason: string.since(5).nullable().default(null),
    }).since(3),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    members: structs({ memberId: string, groupInstanceId: string.nullable(), errorCode: int16 }).since(3),
  },
});
