// Which kinds of broker this cluster can take now.
import { type Broker, type Image, metadataLevelOf } from "../../src/metadata/image.ts";
import { loggedRelease } from "../legacy/releases.ts";
import { highestLevelOf, type StockLimit, stockLimit, targetsOf } from "../legacy/targets.ts";
import { legacyBrokers, upgradedBrokers } from "../mirror/state.ts";
import type { Term } from "./term.ts";

export function openTargets(term: Term): { targets: string[]; closedTargets: string[] } {
  const limit = stockLimitOf(term.leadership.ledger.working);
  return { targets: targetsOf(limit), closedTargets: limit.reason ? [limit.reason] : [] };
}

function stockLimitOf(image: Image): StockLimit {
  const legacy = legacyBrokers(image).map(({ id }) => loggedRelease(image, id));
  return stockLimit(
    legacy,
    metadataLevelOf(image),
    upgradedBrokers(image).flatMap(({ id }) => loggedRelease(image, id) ?? []),
  );
}

/** Why the cluster cannot take this broker's software, or empty. */
export function softwareObstacle(term: Term, broker: Broker): string {
  const image = term.leadership.ledger.working;
  // One that has run here already may hold the only copy of some data.
  const previous = image.brokers.get(broker.id);
  if (
    previous &&
    !previous.vouched &&
    previous.kind === broker.kind &&
    highestLevelOf(previous) >= highestLevelOf(broker)
  )
    return "";
  if (broker.kind === "pontoon") return "";
  const { highestLevel, reason } = stockLimitOf(image);
  return highestLevelOf(broker) > highestLevel ? reason : "";
}
