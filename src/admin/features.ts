// Feature levels, as ApiVersions tells of them.
import { SUPPORTED_FEATURES } from "../metadata/feature-levels.ts";
import type { Image } from "../metadata/image.ts";
import type { Features } from "../network/dispatch.ts";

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
