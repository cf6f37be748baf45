// Which kinds of broker this cluster can take now.
import { ALL_BROKERS, type Broker, type Image, metadataLevelOf } from "../../src/metadata/image.ts";
import { loggedRelease } from "../legacy/releases.ts";
import { highestLevelOf, pontoonObstacleIn, type StockLimit, stockLimit, targetsOf } from "../legacy/targets.ts";
import { legacyBrokers, upgradedBrokers } from "../mirror/state.ts";
import type { Term } from "./term.ts";

const DEFAULT_POLICY_KEY = "log.cleanup.policy";

export function openTargets(term: Term): { targets: string[]; closedTargets: string[] } {
  const limit = stockLimitOf(term.leadership.ledger.working);
  const pontoonObstacle = pontoonObstacleOf(term);
  return { targets: targetsOf(limit, pontoonObstacle), closedTargets: [pontoonObstacle, limit.reason].filter(Boolean) };
}

function stockLimitOf(image: Image): StockLimit {
  const legacy = legacyBrokers(image).map(({ id }) => loggedRelease(image, id));
  return stockLimit(
    legacy,
    metadataLevelOf(image),
    upgradedBrokers(image).flatMap(({ id }) => loggedRelease(image, id) ?? []),
  );
}

/** Status asks often, so the answer is kept until a topic changes. */
const lastAnswers = new WeakMap<Image["topics"], { readonly defaultPolicy: string; readonly obstacle: string }>();

/** Empty if there is none. */
function pontoonObstacleOf({ leadership, acting }: Term): string {
  const image = leadership.ledger.working;
  const defaultPolicy =
    image.brokerConfigs.get(ALL_BROKERS)?.get(DEFAULT_POLICY_KEY) ??
    legacyBrokers(image)
      .flatMap(({ id }) => acting?.driver.probeOf(id)?.settings.get(DEFAULT_POLICY_KEY) ?? [])
      .join();
  const last = lastAnswers.get(image.topics);
  if (last?.defaultPolicy === defaultPolicy) return last.obstacle;
  let obstacle = "";
  for (const { name, config } of image.topics.values()) {
    obstacle ||= pontoonObstacleIn(name, config.get("cleanup.policy") ?? defaultPolicy);
  }
  lastAnswers.set(image.topics, { defaultPolicy, obstacle });
  return obstacle;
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
  if (broker.kind === "pontoon") return pontoonObstacleOf(term);
  const { highestLevel, reason } = stockLimitOf(image);
  return highestLevelOf(broker) > highestLevel ? reason : "";
}
