import { defineApi } from "../message.ts";
import { array, bool, int8, int16, int32, int64, string, structs, uuid } from "../schema.ts";

export const TOLD_TOPIC = {
  topicName: string,
  topicId: uuid,
  partitionStates: structs({
    partitionIndex: int32,
    controllerEpoch: int32,
    leader: int32,
    leaderEpoch: int32,
    isr: array(int32),
    partitionEpoch: int32,
    replicas: array(int32),
    addingReplicas: array(int32),
    removingReplicas: array(int32),
    isNew: bool,
    leaderRecoveryState: int8.since(6),
  }),
};

export const ANSWERED_TOPIC = { topicId: uuid, partitionErrors: structs({ partitionIndex: int32, errorCode: int16 }) };

/** Versions 5 and up carry topic ids, and reach every release from 2.8. */
export const LeaderAndIsr = defineApi({
  key: 4,
  name: "LeaderAndIsr",
  versions: { min: 5, max: 6 },
  flexibleSince: 4,
  request: {
    controllerId: int32,
    controllerEpoch: int32,
    brokerEpoch: int64.default(-1n),
    type: int8,
    topicStates: structs(TOLD_TOPIC),
    liveLeaders: structs({ brokerId: int32, hostName: string, port: int32 }),
  },
  response: {
    errorCode: int16,
    topics: structs(ANSWERED_TOPIC),
  },
});
