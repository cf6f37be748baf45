import { defineApi } from "../message.ts";
import { bool, int16, int32, string, structs, uint16, uuid } from "../schema.ts";

export const ControllerRegistration = defineApi({
  key: 70,
  name: "ControllerRegistration",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: {
    controllerId: int32,
    incarnationId: uuid,
    zkMigrationReady: bool,
    listeners: structs({ name: string, host: string, port: uint16, securityProtocol: int16 }),
    features: structs({ name: string, minSupportedVersion: int16, maxSupportedVersion: int16 }),
  },
  response: { throttleTimeMs: int32, errorCode: int16, errorMessage: string.nullable() },
});
