import type { Image } from "../../src/metadata/image.ts";
import { MetadataLevel } from "../../src/metadata/metadata-version.ts";
import { RAISED_LEVEL } from "../mirror/level.ts";
import { legacyBrokers, upgradedBrokers } from "../mirror/state.ts";
import { isAtLeast } from "./probe.ts";
import { loggedRelease } from "./releases.ts";
import { highestLevelOf } from "./targets.ts";

/**
 * Why metadata.version cannot be raised to this level before finalize, or empty. A stock broker chooses its requests
 * by the level, without asking what its peers can serve.
 */
export function levelObstacle(image: Image, level: number): string {
  if (level > RAISED_LEVEL) {
    return `Until the migration is finalized, metadata.version stays at or below ${RAISED_LEVEL} (3.7-IV2).`;
  }
  const stock = upgradedBrokers(image).filter(({ kind }) => kind === "stock");
  const lacking = stock.find((broker) => highestLevelOf(broker) < level);
  if (lacking) return `Broker ${lacking.id} does not support metadata.version ${level}. Upgrade it first.`;
  const old = legacyBrokers(image).find(({ id }) => !isAtLeast(loggedRelease(image, id) ?? "2.8", "3.5 to 3.9"));
  if (!stock[0] || !old || level <= MetadataLevel.BRIDGE) return "";
  return (
    `It needs metadata.version ${level}, at which broker ${stock[0].id} could not replicate from broker ${old.id}, ` +
    "whose release is not known to be 3.5 or later. Upgrade the remaining legacy brokers first."
  );
}
