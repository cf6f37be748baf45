import { defineApi } from "../message.ts";
import { array, bool, int16, int32, int64, string, structs, uint16, uuid } from "../schema.ts";

export const BrokerRegistration = defineApi({
  key: 62,
  name: "BrokerRegistration",
  versions: { min: 0, max: 4 },
  flexibleSince: 0,
  request: {
    brokerId: int32,
    clusterId: string,
    incarnationId: uuid,
    listeners: structs({ name: string, host: string, port: uint16, securityProtocol: int16 }),
    features: structs({ name: string, minSupportedVersion: int16, maxSupportedVersion: int16 }),
    rack: string.nullable(),
    isMigratingZkBroker: bool.since(1),
    logDirs: array(uuid).since(2),
    previousBrokerEpoch: int64.since(3).default(-1n),
    isPontoon: bool.tag(10_000),
    lockId: uuid.tag(10_001),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    brokerEpoch: int64.default(-1n),
    reason: string.tag(10_000),
  },
});
