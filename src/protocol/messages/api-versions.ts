import { defineApi } from "../message.ts";
import { bool, int16, int32, int64, string, structs } from "../schema.ts";

export const ApiVersions = defineApi({
  key: 18,
  name: "ApiVersions",
  versions: { min: 0, max: 4 },
  flexibleSince: 3,
  request: { clientSoftwareName: string.since(3), clientSoftwareVersion: string.since(3) },
  response: {
    errorCode: int16,
    apiKeys: structs({ apiKey: int16, minVersion: int16, maxVersion: int16 }),
    throttleTimeMs: int32.since(1),
    supportedFeatures: structs({ name: string, minVersion: int16, maxVersion: int16 }).since(3).tag(0),
    finalizedFeaturesEpoch: int64.since(3).default(-1n).tag(1),
    finalizedFeatures: structs({ name: string, maxVersionLevel: int16, minVersionLevel: int16 }).since(3).tag(2),
    zkMigrationReady: bool.since(3).tag(3),
  },
});
