import { defineApi } from "../message.ts";
import { bool, int8, int16, int32, string, structs } from "../schema.ts";

export const UpgradeType = { UPGRADE: 1, SAFE_DOWNGRADE: 2, UNSAFE_DOWNGRADE: 3 } as const;

export const UpdateFeatures = defineApi({
  key: 57,
  name: "UpdateFeatures",
  versions: { min: 0, max: 2 },
  flexibleSince: 0,
  request: {
    timeoutMs: int32.default(60_000),
    featureUpdates: structs({
      feature: string,
      maxVersionLevel: int16,
      allowDowngrade: bool.until(0),
      upgradeType: int8.since(1).default(UpgradeType.UPGRADE),
    }),
    validateOnly: bool.since(1),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    results: structs({ feature: string, errorCode: int16, errorMessage: string.nullable() }).until(1),
  },
});
