import { defineApi } from "../message.ts";
import { array, int16, int32, string, structs, uuid } from "../schema.ts";

export const DeleteTopics = defineApi({
  key: 20,
  name: "DeleteTopics",
  versions: { min: 1, max: 6 },
  flexibleSince: 4,
  request: {
    topics: structs({ name: string.nullable().default(null), topicId: uuid }).since(6),
    topicNames: array(string).until(5),
    timeoutMs: int32,
  },
  response: {
    throttleTimeMs: int32,
    responses: structs({
      name: string.nullable(6),
      topicId: uuid.since(6),
      errorCode: int16,
      errorMessage: string.since(5).nullable().default(null),
    }),
  },
});
