// Topics that were made below protocol version 2.8, or rewritten by an older tool, have no id in their znode.
import { randomUuid } from "../../src/base/uuid.ts";
import { Paths } from "../zookeeper/paths.ts";
import { withTopicId } from "../zookeeper/znodes.ts";
import { put } from "./claim.ts";
import type { TopicView } from "./compare.ts";
import { removalOf } from "./removals.ts";
import type { Tenure } from "./tenure.ts";

export function lacksId({ info }: TopicView): boolean {
  return info !== undefined && info.topicId === undefined;
}

/**
 * As Kafka's controller does when it is elected, but a topic that the log knows gets back the id that its replicas
 * have on disk. Some may meet a conflict, so the caller reads them again.
 */
export async function giveIds(
  { claim, leadership }: Pick<Tenure, "claim" | "leadership">,
  views: readonly TopicView[],
): Promise<void> {
  const image = leadership.ledger.working;
  const groups = views.flatMap(({ name, znodes: { topic } }) => {
    const topicId = image.topics.get(name)?.id ?? removalOf(image, name)?.topicId ?? randomUuid(leadership.random);
    return topic ? [[put(Paths.topic(name), withTopicId(topic.data, topicId), topic)]] : [];
  });
  await claim.write(groups);
}
