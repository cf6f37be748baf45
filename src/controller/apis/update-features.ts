// As in Kafka 4, a request's updates are made together or not at all. Version 1 can validate only.
import { SUPPORTED_FEATURES } from "../../metadata/feature-levels.ts";
import type { Broker, Image } from "../../metadata/image.ts";
import { METADATA_VERSION } from "../../metadata/metadata-version.ts";
import type { MetadataRecord } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { UpdateFeatures, UpgradeType } from "../../protocol/messages/update-features.ts";
import { repeatGuard, SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

type Update = RequestOf<typeof UpdateFeatures>["featureUpdates"][number];

/** Kafka's features that Pontoon has only at level 0. */
const DISABLED_FEATURES = [
  "eligible.leader.replicas.version",
  "group.version",
  "kraft.version",
  "share.version",
  "streams.version",
  "transaction.version",
];

/** Each of these levels lets the log say something new, so there is no way back below it. */
const LEVELS_THAT_ADD_RECORDS = [11, 13, 14, 15, 17];

export const updateFeatures = controllerApi(UpdateFeatures, {
  async handle({ featureUpdates, validateOnly }, leadership) {
    featureUpdates.forEach(repeatGuard(featureUpdates, ({ feature }) => feature));
    const voterIds = leadership.quorum.status().voters.map(({ id }) => id);
    // A registration takes several slices, and checks the levels in its first.
    await leadership.decideExclusively(function* (image) {
      const records = featureUpdates.flatMap((update) => recordsFor(image, update, voterIds));
      if (validateOnly) leadership.check({ kind: "records", records }, image);
      else if (records.length > 0) yield records;
    });
    return { ...SUCCESS, results: featureUpdates.map(({ feature }) => ({ feature, ...SUCCESS })) };
  },
  refuse: (_request, outcome) => outcome,
});

function recordsFor(image: Image, update: Update, voterIds: readonly number[]): MetadataRecord[] {
  const { feature: name, maxVersionLevel: featureLevel } = update;
  const problem = supportProblem(image, name, featureLevel, voterIds) ?? directionProblem(image, update);
  if (problem) {
    const message = `${name.slice(0, 200)} cannot be set to ${featureLevel}, so no feature was changed. ${problem}`;
    throw new KafkaError("INVALID_UPDATE_VERSION", message);
  }
  return featureLevel === (image.features.get(name) ?? 0) ? [] : [{ type: "FeatureLevel", name, featureLevel }];
}

function supportProblem(image: Image, name: string, level: number, voterIds: readonly number[]): string | undefined {
  if (DISABLED_FEATURES.includes(name)) {
    return level === 0 ? undefined : `Pontoon has only its level 0. Ask for ${METADATA_VERSION} alone, with --feature.`;
  }
  const own = SUPPORTED_FEATURES.find((feature) => feature.name === name);
  if (!own) return "There is no such feature.";
  if (level < own.minVersion || level > own.maxVersion)
    return `Pontoon has levels ${own.minVersion} to ${own.maxVersion}.`;
  const lacksLevel = (node: Pick<Broker, "features"> | undefined): boolean => {
    const range = node?.features.find((feature) => feature.name === name);
    return node !== undefined && !(range && level >= range.minSupportedVersion && level <= range.maxSupportedVersion);
  };
  // A voter of Apache's may be of an older release.
  const voterId = voterIds.find((id) => lacksLevel(image.controllers.get(id)));
  if (voterId !== undefined) return `Controller ${voterId} lacks that level. Upgrade it first.`;
  // A broker that a plug-in vouches for does not read the log.
  const lacking = [...image.brokers.values()].find((broker) => !broker.vouched && lacksLevel(broker));
  return lacking && `Broker ${lacking.id} lacks that level. Upgrade it, or unregister it if it is gone for good.`;
}

function directionProblem(image: Image, update: Update): string | undefined {
  const { feature, maxVersionLevel: level } = update;
  const type = update.allowDowngrade ? UpgradeType.SAFE_DOWNGRADE : update.upgradeType;
  if (!Object.values<number>(UpgradeType).includes(type)) return `${type} is not a type of update.`;
  const current = image.features.get(feature) ?? 0;
  if (level !== current && level > current !== (type === UpgradeType.UPGRADE)) {
    return `It is at ${current}, so ask for ${level > current ? "an upgrade" : "a downgrade"}.`;
  }
  const floor = LEVELS_THAT_ADD_RECORDS.findLast((added) => added <= current) ?? 0;
  return level < floor ? `The log may hold records that need level ${floor}.` : undefined;
}
