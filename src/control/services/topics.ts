import { isUuid } from "../../base/uuid.ts";
import type { Topic } from "../../metadata/image.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import type { RequestDraft } from "../../protocol/message.ts";
import { CreatePartitions } from "../../protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../protocol/messages/delete-topics.ts";
import type * as Message from "../messages.ts";
import { TOPICS } from "../methods.ts";
import { type ControlService, READS_ITEMS, unary } from "../service.ts";
import { listTopics } from "./list-topics.ts";
import { invalidRequest, resultOf, unlessRepeated } from "./results.ts";
import type { OpenSession, Session } from "./session.ts";
import { topicView } from "./views.ts";

const USE_DEFAULT = -1;

export function topicService(open: OpenSession): ControlService {
  return {
    name: "pontoon.v1.TopicService",
    methods: [
      unary(TOPICS.ListTopics, READS_ITEMS, (request, call) => listTopics(open(call), request, request.page)),
      unary(TOPICS.DescribeTopics, READS_ITEMS, async ({ names }, call) => {
        const session = open(call);
        const lookups = [...new Set(names)].map((name) => ({ name, ...session.lookUp(name) }));
        return {
          topics: lookups.flatMap(({ topic }) => (topic ? [topicView(topic)] : [])),
          failures: lookups.filter(({ topic }) => !topic).map((lookup) => resultOf(lookup.name, lookup)),
        };
      }),
      unary(
        TOPICS.CreateTopics,
        { needs: "per item", change: ({ topics }) => ({ topics: topics.map(({ name }) => name) }) },
        ({ topics, ...options }, call) => createTopics(open(call), topics, options),
      ),
      unary(
        TOPICS.DeleteTopics,
        { needs: "per item", change: ({ topics }) => ({ topics }) },
        async ({ topics, retry }, call) => ({ results: await deleteTopics(open(call), topics, retry) }),
      ),
      unary(
        TOPICS.AddPartitions,
        { needs: "per item", change: ({ topic, total }) => ({ topic, total }) },
        async ({ topic, total, assignment, validateOnly, retry }, call) => {
          const session = open(call);
          const assignments = assignment.length > 0 ? assignment.map(({ brokers }) => ({ brokerIds: brokers })) : null;
          const request = { topics: [{ name: topic, count: total, assignments }], validateOnly };
          const { results } = await session.call(CreatePartitions, request);
          const isSo = retry && session.latest().topics.get(topic)?.partitions.size === total;
          return { results: results.map((each) => unlessRepeated(resultOf(topic, each), "INVALID_PARTITIONS", isSo)) };
        },
      ),
    ],
  };
}

async function createTopics(
  session: Session,
  wanted: readonly Message.NewTopic[],
  { validateOnly, retry }: { readonly validateOnly: boolean; readonly retry: boolean },
): Promise<{ results: Message.Result[]; topics: Message.Topic[] }> {
  const reply = await session.call(CreateTopics, { topics: wanted.map(kafkaTopicOf), validateOnly });
  const wishes = new Map(wanted.map((wish) => [wish.name, wish]));
  const results: Message.Result[] = [];
  const topics: Message.Topic[] = [];
  for (const outcome of reply.topics) {
    const { name, numPartitions: partitions, replicationFactor } = outcome;
    const [wish, existing] = [wishes.get(name), session.latest().topics.get(name)];
    const isRepeat = retry && wish !== undefined && existing !== undefined && isAsWished(existing, wish);
    const result = unlessRepeated(resultOf(name, outcome), "TOPIC_ALREADY_EXISTS", isRepeat);
    results.push(result);
    if (!result.ok) continue;
    const planned = { name, id: "", partitions, replicationFactor, internal: isInternalTopic(name) };
    topics.push(existing ? topicView(existing) : { ...planned, offline: 0, underReplicated: 0 });
  }
  return { results, topics };
}

function kafkaTopicOf(wish: Message.NewTopic): NonNullable<RequestDraft<typeof CreateTopics>["topics"]>[number] {
  return {
    name: wish.name,
    numPartitions: wish.partitions ?? USE_DEFAULT,
    replicationFactor: wish.replicationFactor ?? USE_DEFAULT,
    assignments: wish.assignment.map(({ brokers }, partitionIndex) => ({ partitionIndex, brokerIds: brokers })),
    configs: wish.configs.map(({ key, value }) => ({ name: key, value })),
  };
}

function isAsWished(topic: Topic, wish: Message.NewTopic): boolean {
  const { partitions, replicationFactor } = topicView(topic);
  return (
    partitions === (wish.assignment.length || (wish.partitions ?? partitions)) &&
    replicationFactor === (wish.replicationFactor ?? replicationFactor) &&
    wish.assignment.every(({ brokers }, index) => String(topic.partitions.get(index)?.replicas) === String(brokers)) &&
    topic.config.size === wish.configs.length &&
    wish.configs.every(({ key, value }) => topic.config.get(key) === value)
  );
}

async function deleteTopics(
  session: Session,
  targets: readonly { readonly name: string; readonly id: string }[],
  retry: boolean,
): Promise<Message.Result[]> {
  for (const { name, id } of targets) {
    const owner = session.image.topicNames.get(id) ?? name;
    if (id !== "" && (!isUuid(id) || owner !== name)) {
      throw invalidRequest(`${id} is not an id of ${name}.`, "Give the id that DescribeTopics gives, or none.");
    }
  }
  const topics = targets.map(({ name, id }) => (id === "" ? { name } : { name: null, topicId: id }));
  const namesById = new Map(targets.map(({ name, id }) => [id, name]));
  const { responses } = await session.call(DeleteTopics, { topics });
  return responses.map((outcome) => {
    const result = resultOf(outcome.name ?? namesById.get(outcome.topicId) ?? "", outcome);
    return unlessRepeated(unlessRepeated(result, "UNKNOWN_TOPIC_ID", retry), "UNKNOWN_TOPIC_OR_PARTITION", retry);
  });
}
