import { defineApi } from "../message.ts";
import { array, bool, bytes, int16, int32, string, structs } from "../schema.ts";

export const DescribeGroups = defineApi({
  key: 15,
  name: "DescribeGroups",
  versions: { min: 0, max: 6 },
  flexibleSince: 5,
  request: { groups: array(string), includeAuthorizedOperations: bool.since(3) },
  response: {
    throttleTimeMs: int32.since(1),
    groups: structs({
      errorCode: int16,
      errorMessage: string.since(6).nullable().default(null),
      groupId: string,
      groupState: string,
      protocolType: string,
      protocolData: string,
      members: structs({
        memberId: string,
        groupInstanceId: string.since(4).nullable().default(null),
        clientId: string,
        clientHost: string,
        memberMetadata: bytes,
        memberAssignment: bytes,
      }),
      authorizedOperations: int32.since(3).default(-(2 ** 31)),
    }),
  },
});
