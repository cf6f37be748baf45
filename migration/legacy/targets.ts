// What a cluster's legacy brokers can be restarted as.
import type { Broker } from "../../src/metadata/image.ts";
import { METADATA_VERSION, MetadataLevel } from "../../src/metadata/metadata-version.ts";
import { isAtLeast, type ReleaseRange } from "./probe.ts";

export const PONTOON_TARGET = "pontoon";

/** Each with the highest metadata.version that it registers for, which is all that tells the controller its release. */
const STOCK_RELEASES = [
  { name: "3.9", highestLevel: 21 },
  { name: "4.0", highestLevel: 25 },
  { name: "4.1", highestLevel: 27 },
  // 4.2.0 stalls transactions on legacy leaders.
  { name: "4.2.1 and later", highestLevel: Infinity },
] as const;

const LAST_LEVEL_WITH_OLD_OFFSETS = 25;

export function highestLevelOf({ features }: Broker): number {
  return features.find(({ name }) => name === METADATA_VERSION)?.maxSupportedVersion ?? 0;
}

export function stockReleaseOf(broker: Broker): string {
  const release = STOCK_RELEASES.find(({ highestLevel }) => highestLevelOf(broker) <= highestLevel);
  return release && release.highestLevel < Infinity ? release.name : "4.2 or later";
}

export interface StockLimit {
  /** A stock broker that supports a higher metadata.version is too new. 0 closes every release. */
  readonly highestLevel: number;
  /** Empty if every release is open. */
  readonly reason: string;
}

/**
 * `legacy` are the releases of the brokers that count as legacy, undefined where unknown. `former` are those that
 * upgraded brokers would go back to.
 */
export function stockLimit(
  legacy: readonly (ReleaseRange | undefined)[],
  metadataLevel: number,
  former: readonly ReleaseRange[] = [],
): StockLimit {
  if (!legacy.every((release) => release !== undefined)) {
    const reason =
      "A legacy broker's release is unknown. Start it in ZooKeeper mode, or unregister it if it is gone for good.";
    return { highestLevel: 0, reason };
  }
  if (legacy.some((release) => !isAtLeast(release, "3.1"))) {
    return {
      highestLevel: 0,
      reason: "Kafka in KRaft mode cannot replicate from Kafka 2.8 or 3.0. Use Pontoon brokers.",
    };
  }
  if (metadataLevel > MetadataLevel.BRIDGE && legacy.some((release) => !isAtLeast(release, "3.5 to 3.9"))) {
    const reason =
      `SCRAM users, delegation tokens and several log directories need metadata.version ${metadataLevel}, ` +
      "at which Kafka in KRaft mode cannot replicate from releases before 3.5. Use Pontoon brokers.";
    return { highestLevel: 0, reason };
  }
  if ([...legacy, ...former].some((release) => !isAtLeast(release, "3.5 to 3.9"))) {
    const reason =
      "Kafka 4.1 and later write group offsets that releases before 3.4.1 cannot read. Use 3.9, 4.0 or Pontoon.";
    return { highestLevel: LAST_LEVEL_WITH_OLD_OFFSETS, reason };
  }
  return { highestLevel: Infinity, reason: "" };
}

export function targetsOf({ highestLevel }: StockLimit): string[] {
  const stock = STOCK_RELEASES.filter((release) => release.highestLevel <= highestLevel);
  return [PONTOON_TARGET, ...stock.map(({ name }) => name)];
}
