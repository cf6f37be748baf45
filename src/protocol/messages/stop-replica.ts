import { defineApi } from "../message.ts";
import { bool, int16, int32, int64, string, structs } from "../schema.ts";

export const StopReplica = defineApi({
  key: 5,
  name: "StopReplica",
  versions: { min: 3, max: 3 },
  flexibleSince: 2,
  request: {
    controllerId: int32,
    controllerEpoch: int32,
    brokerEpoch: int64.default(-1n),
    topicStates: structs({
      topicName: string,
      partitionStates: structs({ partitionIndex: int32, leaderEpoch: int32.default(-1), deletePartition: bool }),
    }),
  },
  response: {
    errorCode: int16,
    partitionErrors: structs({ topicName: string, partitionIndex: int32, errorCode: int16 }),
  },
});
