import { defineApi } from "../message.ts";
import { bool, int8, int16, int32, string, structs } from "../schema.ts";

const response = {
  throttleTimeMs: int32,
  responses: structs({ errorCode: int16, errorMessage: string.nullable(), resourceType: int8, resourceName: string }),
};

export const AlterConfigs = defineApi({
  key: 33,
  name: "AlterConfigs",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response,
});

export const ConfigOperation = { SET: 0, DELETE: 1, APPEND: 2, SUBTRACT: 3 } as const;

export const IncrementalAlterConfigs = defineApi({
  key: 44,
  name: "IncrementalAlterConfigs",
  versions: { min: 0, max: 1 },
  flexibleSince: 1,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, configOperation: int8, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response,
});
