import { defineApi } from "../message.ts";
import { array, int8, int16, int32, string, structs } from "../schema.ts";

export const CoordinatorType = { GROUP: 0, TRANSACTION: 1 } as const;

export const FindCoordinator = defineApi({
  key: 10,
  name: "FindCoordinator",
  versions: { min: 0, max: 4 },
  flexibleSince: 3,
  request: { key: string.until(3), keyType: int8.since(1), coordinatorKeys: array(string).since(4) },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16.until(3),
    errorMessage: string.since(1).until(3).nullable(),
    nodeId: int32.until(3),
    host: string.until(3),
    port: int32.until(3),
    coordinators: structs({
      key: string,
      nodeId: int32,
      host: string,
      port: int32,
      errorCode: int16,
      errorMessage: string.nullable(),
    }).since(4),
  },
});
