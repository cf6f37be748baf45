// Feature levels, as ApiVersions tells of them.
import type { Image } from "../metadata/image.ts";
import { METADATA_VERSION, MetadataLevel } from "../metadata/metadata-version.ts";
import type { Features } from "../network/dispatch.ts";

/** What this release can run at. Kafka's other features are all at level 0, which is their classic behaviour. */
export const SUPPORTED_FEATURES = [
  { name: METADATA_VERSION, minVersion: MetadataLevel.BRIDGE, maxVersion: MetadataLevel.LATEST },
] as const;

export function featuresOf({ features, endOffset }: Image): Features {
  return {
    supportedFeatures: SUPPORTED_FEATURES,
    finalizedFeaturesEpoch: endOffset - 1n,
    finalizedFeatures: Array.from(features, ([name, level]) => ({
      name,
      minVersionLevel: level,
      maxVersionLevel: level,
    })),
  };
}
