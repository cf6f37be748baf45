import { defineApi } from "../message.ts";
import { array, int16, int32, int64, string, structs, uuid } from "../schema.ts";

export const LISTED_TOPIC = {
  topicName: string,
  topicId: uuid,
  partitionStates: structs({
    partitionIndex: int32,
    controllerEpoch: int32,
    leader: int32,
    leaderEpoch: int32,
    isr: array(int32),
    zkVersion: int32,
    replicas: array(int32),
    offlineReplicas: array(int32),
  }),
};

export const LIVE_BROKER = {
  id: int32,
  endpoints: structs({ port: int32, host: string, listener: string, securityProtocol: int16 }),
  rack: string.nullable(),
};

export const UpdateMetadata = defineApi({
  key: 6,
  name: "UpdateMetadata",
  versions: { min: 7, max: 7 },
  flexibleSince: 6,
  request: {
    controllerId: int32,
    controllerEpoch: int32,
    brokerEpoch: int64.default(-1n),
    topicStates: structs(LISTED_TOPIC),
    liveBrokers: structs(LIVE_BROKER),
  },
  response: { errorCode: int16 },
});
