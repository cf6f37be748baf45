// Topics go by name, or from version 6 by either name or id.
import { ZERO_UUID } from "../../base/uuid.ts";
import { type Image, type Topic, topicById } from "../../metadata/image.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { DeleteTopics } from "../../protocol/messages/delete-topics.ts";
import { decideEach, distinct, type Outcome, outcomeOf, repeatGuard, SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

type Request = RequestOf<typeof DeleteTopics>;
type Target = Request["topics"][number];

export const deleteTopics = controllerApi(DeleteTopics, {
  async handle(request, leadership, { header }) {
    if (!leadership.config.deleteTopicsEnabled) {
      const name = header.apiVersion < 3 ? "INVALID_REQUEST" : "TOPIC_DELETION_DISABLED";
      throw new KafkaError(name, "Topic deletion is turned off by delete.topic.enable.");
    }
    const targets = targetsOf(request);
    const responses = await leadership.decide((start) => {
      const keyOf = ({ name, topicId }: Target): string =>
        name === null
          ? (start.topicNames.get(topicId) ?? `/${topicId}`)
          : topicId === ZERO_UUID
            ? name
            : `${name}/${topicId}`;
      const checkOnce = repeatGuard(targets, keyOf);
      return decideEach<Target, Target & Outcome>(
        start,
        distinct(targets, ({ name, topicId }) => `${name}/${topicId}`),
        (target, image) => {
          checkOnce(target);
          const { id: topicId, name } = find(image, target);
          return { records: [{ type: "RemoveTopic", topicId }], result: { name, topicId, ...SUCCESS } };
        },
        (target, error) => ({ ...target, ...outcomeOf(error) }),
      );
    });
    return { responses };
  },
  refuse: (request, outcome) => ({ responses: targetsOf(request).map((target) => ({ ...target, ...outcome })) }),
});

function targetsOf({ topics, topicNames }: Request): Target[] {
  return [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))];
}

function find(image: Image, { name, topicId }: Target): Topic {
  if ((name === null) === (topicId === ZERO_UUID)) {
    throw new KafkaError("INVALID_REQUEST", "Give either a topic's name or its id.");
  }
  const topic = name === null ? topicById(image, topicId) : image.topics.get(name);
  if (topic) return topic;
  throw new KafkaError(name === null ? "UNKNOWN_TOPIC_ID" : "UNKNOWN_TOPIC_OR_PARTITION", "There is no such topic.");
}
