// What to do about a topic that legacy brokers or old tools have written to ZooKeeper while the bridge is up.
import { randomUuid } from "../../src/base/uuid.ts";
import type { Rules } from "../../src/controller/decision.ts";
import { type Assignment, placeReplicas } from "../../src/controller/placement.ts";
import { newPartitionRecords } from "../../src/controller/topic-rules.ts";
import { configRecords } from "../../src/metadata/build-records.ts";
import { EMPTY_CONFIG, type Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { KafkaError } from "../../src/protocol/error-codes.ts";
import { Paths } from "../zookeeper/paths.ts";
import type { TopicInfo } from "../zookeeper/znodes.ts";
import { compareTopic, type Mismatch, type TopicView } from "./compare.ts";
import { topicResource } from "./configs.ts";
import { BridgeStopped, topicVanished } from "./errors.ts";
import { deletionRecords } from "./import.ts";
import { removalOf } from "./removals.ts";

export type AdoptionStep =
  /** `owed` if ZooKeeper lacks part of what the records say, such as the states of new partitions. */
  | { readonly kind: "append"; readonly records: readonly MetadataRecord[]; readonly owed: boolean }
  | { readonly kind: "discard-deletion" }
  | { readonly kind: "restore-id" }
  /** The config was emptied just after the topic was made, as a broker that lost the race to create it would do. */
  | { readonly kind: "suspect-blanking"; readonly records: readonly MetadataRecord[] }
  /** It cannot be adopted until something else has changed. */
  | { readonly kind: "wait"; readonly reason: string }
  /** It stays a difference, which blocks finalize. */
  | { readonly kind: "leave"; readonly reason: string };

/** How long after a topic's creation a broker may still believe that it does not exist. */
const CREATION_RACE_MS = 60_000;

export interface AdoptionRules extends Pick<Rules, "config" | "random"> {
  readonly controllerIds: readonly number[];
}

export function planAdoption(image: Image, view: TopicView, rules: AdoptionRules): AdoptionStep[] {
  try {
    return compareTopic(image, view, rules.config.deleteTopicsEnabled).flatMap(
      (mismatch) => stepFor(image, view, mismatch, rules) ?? [],
    );
  } catch (error) {
    if (error instanceof KafkaError) return [{ kind: "wait", reason: error.message }];
    throw error;
  }
}

function stepFor(image: Image, view: TopicView, mismatch: Mismatch, rules: AdoptionRules): AdoptionStep | undefined {
  const { name, znodes } = view;
  switch (mismatch.kind) {
    case "malformed":
      return { kind: "leave", reason: mismatch.error.message };
    case "partition":
      return { kind: "leave", reason: "Its replicas were changed in ZooKeeper." };
    case "void-deletion":
      return { kind: "discard-deletion" };
    case "id-lost":
      return { kind: "restore-id" };
    case "only-in-log":
    case "replaced":
      if (!removalOf(image, name)) throw topicVanished(Paths.topic(name));
      return znodes.topic && { kind: "wait", reason: "A topic of that name is still being deleted." };
    case "deletion-asked":
      // One without an id is adopted first, which gives it one.
      if (mismatch.info.topicId === undefined) return newTopic(image, view, mismatch.info, rules);
      return { kind: "append", records: deletionRecords(image, name, mismatch.info), owed: false };
    case "only-in-zookeeper":
      return newTopic(image, view, mismatch.info, rules);
    case "partitions-added": {
      const { id, partitions } = mismatch.topic;
      const added = withoutControllers(image, mismatch.info.assignment.slice(partitions.size), rules);
      return { kind: "append", records: newPartitionRecords(image, id, partitions.size, added), owed: true };
    }
    case "config": {
      const records = configRecords(topicResource(name), mismatch.topic.config, view.config);
      const ageMs = (znodes.config?.modifiedMs ?? Infinity) - (znodes.topic?.createdMs ?? 0);
      if (view.config.size === 0 && ageMs < CREATION_RACE_MS) return { kind: "suspect-blanking", records };
      return { kind: "append", records, owed: false };
    }
  }
}

function newTopic(
  image: Image,
  { name, config, znodes }: TopicView,
  info: TopicInfo,
  rules: AdoptionRules,
): AdoptionStep {
  // Only a controller starts partitions.
  if (znodes.topic?.childCount) {
    throw new BridgeStopped(
      `${Paths.topic(name)} has running partitions that this controller never started.`,
      "ZooKeeper was restored or edited. Remove the znode if the topic is not real, or roll back.",
    );
  }
  const topicId = info.topicId ?? randomUuid(rules.random);
  if (image.topicNames.has(topicId)) return { kind: "leave", reason: "It has the id of another topic." };
  const records: MetadataRecord[] = [
    { type: "Topic", name, topicId },
    ...configRecords(topicResource(name), EMPTY_CONFIG, config),
    ...newPartitionRecords(image, topicId, 0, withoutControllers(image, info.assignment, rules)),
  ];
  return { kind: "append", records, owed: true };
}

/** Legacy brokers see the gateway among the live brokers, and so place replicas on it. No broker has heard of them yet. */
function withoutControllers(
  image: Image,
  assignment: Assignment,
  { controllerIds, random }: AdoptionRules,
): Assignment {
  if (!assignment.some((replicas) => replicas.some((id) => controllerIds.includes(id)))) return assignment;
  return placeReplicas(image, assignment.length, assignment[0]?.length ?? 1, random);
}
