import { defineApi } from "../message.ts";
import { array, int16, int32, string, structs } from "../schema.ts";

export const ListGroups = defineApi({
  key: 16,
  name: "ListGroups",
  versions: { min: 0, max: 5 },
  flexibleSince: 3,
  request: { statesFilter: array(string).since(4), typesFilter: array(string).since(5) },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    groups: structs({ groupId: string, protocolType: string, groupState: string.since(4), groupType: string.since(5) }),
  },
});
