// Pages of topics and of partitions, from the released image.
import { Pace } from "../../base/pace.ts";
import { healthOf } from "../../metadata/health.ts";
import type { Topic } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import type * as Message from "../messages.ts";
import { pageSizeOf } from "./paging.ts";
import { invalidRequest, throwIfFailed } from "./results.ts";
import type { Session } from "./session.ts";
import { positionOf, sortedTopicNames } from "./topic-order.ts";
import { partitionView, topicView } from "./views.ts";

type Filter<Request> = Omit<Request, "page">;

export async function listTopics(
  session: Session,
  { contains = "", unhealthy }: Filter<Message.ListTopicsRequest>,
  page: Message.Page | null,
): Promise<{ topics: Message.Topic[]; nextPageToken: string; matchCount: number }> {
  const { leadership, image } = session;
  const [size, token, text] = [pageSizeOf(page), page?.token ?? "", contains.toLowerCase()];
  const names = await sortedTopicNames(leadership, image, token === "");
  const pace = new Pace(leadership.context.clock);
  const topics: Message.Topic[] = [];
  let matches = 0;
  // The first page walks on to the end, to count.
  for (let position = positionOf(names, token); position < names.length && (!token || matches <= size); position++) {
    const name = names[position] as string;
    const topic = name !== token && name.toLowerCase().includes(text) ? image.topics.get(name) : undefined;
    const isListed = topic && (!unhealthy || isUnhealthy(topic)) && session.mayDescribe(name);
    if (isListed && ++matches <= size) topics.push(topicView(topic));
    if (pace.isDue(1 + (topic?.partitions.size ?? 0))) await pace.rest();
  }
  return { topics, nextPageToken: matches > size ? (topics.at(-1)?.name ?? "") : "", matchCount: token ? 0 : matches };
}

function isUnhealthy(topic: Topic): boolean {
  const { offlinePartitions, underReplicatedPartitions } = healthOf(topic);
  return offlinePartitions + underReplicatedPartitions > 0;
}

/** A token is `topic/partition`, of the first partition that the page before left out. No topic's name has a slash. */
export async function listPartitions(
  session: Session,
  filter: Filter<Message.ListPartitionsRequest>,
  page: Message.Page | null,
): Promise<{ partitions: Message.Partition[]; nextPageToken: string }> {
  const { leadership, image } = session;
  const size = pageSizeOf(page);
  const [, fromName, fromIndex] = /^([^/]*)\/(\d{1,10})$/.exec(page?.token || "/0") ?? [];
  if (fromName === undefined) throw invalidRequest("The page token is not valid.", "Give the one of the page before.");
  if (filter.topic) {
    throwIfFailed(`topic ${filter.topic}`, session.lookUp(filter.topic), "See `pontoon topics list`.");
  }
  const names = filter.topic ? [filter.topic] : await sortedTopicNames(leadership, image, !page?.token);
  const pace = new Pace(leadership.context.clock);
  const partitions: Message.Partition[] = [];
  for (let position = positionOf(names, fromName); position < names.length; position++) {
    const name = names[position] as string;
    const table = session.mayDescribe(name) ? image.topics.get(name)?.partitions : undefined;
    for (let index = name === fromName ? Number(fromIndex) : 0; ; index++) {
      if (pace.isDue()) await pace.rest();
      const partition = table?.get(index);
      if (!partition) break;
      if (!passes(partition, filter)) continue;
      if (partitions.length === size) return { partitions, nextPageToken: `${name}/${index}` };
      partitions.push(partitionView(name, index, partition));
    }
  }
  return { partitions, nextPageToken: "" };
}

function passes({ leader, replicas, isr, reassignment }: Partition, filter: Message.ListPartitionsRequest): boolean {
  const isLed = leader !== NO_LEADER;
  return (
    (filter.broker === undefined || replicas.includes(filter.broker)) &&
    (!filter.offline || !isLed) &&
    (!filter.underReplicated || (isLed && isr.length < replicas.length)) &&
    (!filter.reassigning || reassignment !== undefined) &&
    (!filter.notPreferred || (isLed && leader !== replicas[0]))
  );
}
