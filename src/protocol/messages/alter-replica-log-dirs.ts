import { defineApi } from "../message.ts";
import { array, int16, int32, string, structs } from "../schema.ts";

export const AlterReplicaLogDirs = defineApi({
  key: 34,
  name: "AlterReplicaLogDirs",
  versions: { min: 1, max: 2 },
  flexibleSince: 2,
  request: { dirs: structs({ path: string, topics: structs({ name: string, partitions: array(int32) }) }) },
  response: {
    throttleTimeMs: int32,
    results: structs({ topicName: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
