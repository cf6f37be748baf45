import { defineApi } from "../message.ts";
import { array, bool, int16, int32, int64, uuid } from "../schema.ts";

export const BrokerHeartbeat = defineApi({
  key: 63,
  name: "BrokerHeartbeat",
  versions: { min: 0, max: 1 },
  flexibleSince: 0,
  request: {
    brokerId: int32,
    brokerEpoch: int64.default(-1n),
    currentMetadataOffset: int64,
    wantFence: bool,
    wantShutDown: bool,
    offlineLogDirs: array(uuid).since(1).tag(0),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    isCaughtUp: bool,
    isFenced: bool.default(true),
    shouldShutDown: bool,
  },
});
