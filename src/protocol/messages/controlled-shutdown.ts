import { defineApi } from "../message.ts";
import { int16, int32, int64, string, structs } from "../schema.ts";

export const ControlledShutdown = defineApi({
  key: 7,
  name: "ControlledShutdown",
  versions: { min: 2, max: 3 },
  flexibleSince: 3,
  request: { brokerId: int32, brokerEpoch: int64.default(-1n) },
  response: { errorCode: int16, remainingPartitions: structs({ topicName: string, partitionIndex: int32 }) },
});
