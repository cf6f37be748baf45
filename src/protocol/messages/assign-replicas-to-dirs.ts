import { defineApi } from "../message.ts";
import { int16, int32, int64, structs, uuid } from "../schema.ts";

export const AssignReplicasToDirs = defineApi({
  key: 73,
  name: "AssignReplicasToDirs",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: {
    brokerId: int32,
    brokerEpoch: int64.default(-1n),
    directories: structs({
      id: uuid,
      topics: structs({ topicId: uuid, partitions: structs({ partitionIndex: int32 }) }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    directories: structs({
      id: uuid,
      topics: structs({ topicId: uuid, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
    }),
  },
});

/** Kafka's reserved directory id for a new replica that has yet to be placed. */
export const UNASSIGNED_DIRECTORY = "AAAAAAAAAAAAAAAAAAAAAQ";
