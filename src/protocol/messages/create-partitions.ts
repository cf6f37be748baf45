import { defineApi } from "../message.ts";
import { array, bool, int16, int32, string, structs } from "../schema.ts";

export const CreatePartitions = defineApi({
  key: 37,
  name: "CreatePartitions",
  versions: { min: 0, max: 3 },
  flexibleSince: 2,
  request: {
    topics: structs({ name: string, count: int32, assignments: structs({ brokerIds: array(int32) }).nullable() }),
    timeoutMs: int32,
    validateOnly: bool,
  },
  response: {
    throttleTimeMs: int32,
    results: structs({ name: string, errorCode: int16, errorMessage: string.nullable().default(null) }),
  },
});
