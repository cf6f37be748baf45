import { defineApi } from "../message.ts";
import { array, int16, int32, string, structs } from "../schema.ts";

export const DeleteGroups = defineApi({
  key: 42,
  name: "DeleteGroups",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: { groupsNames: array(string) },
  response: { throttleTimeMs: int32, results: structs({ groupId: string, errorCode: int16 }) },
});
