// Metadata creates the topics that it lacks, if both sides allow that, and waits a moment so as to describe them.
import { describeTopics } from "../../admin/describe-topics.ts";
import { within } from "../../base/concurrency.ts";
import { type Route, route } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { Metadata } from "../../protocol/messages/metadata.ts";
import type { BrokerContext } from "../context.ts";
import type { Images } from "../images.ts";
import { MAX_IN_FLIGHT, type TopicCreator } from "../topic-creator.ts";

const CREATION_WAIT_MS = 500;
/** Asking again would not help. For anything else the client is told to. */
const FINAL_REFUSALS: readonly number[] = [
  ErrorCode.POLICY_VIOLATION,
  ErrorCode.INVALID_TOPIC_EXCEPTION,
  ErrorCode.INVALID_REPLICATION_FACTOR,
  ErrorCode.TOPIC_AUTHORIZATION_FAILED,
];

export function metadataRoute(
  context: BrokerContext,
  listenerName: string,
  { images, creator }: { readonly images: Images; readonly creator: TopicCreator },
): Route {
  const { clusterId, nodeId, clock } = context;
  return route(Metadata, async (request, call) => {
    const { header, mayRead } = call;
    const describe = (onMissing: (name: string) => number): ReturnType<typeof describeTopics> =>
      describeTopics(
        request,
        header.apiVersion,
        { clusterId, nodeId, listenerName, image: images.current },
        onMissing,
        mayRead,
      );
    const outcomes = new Map<string, number>();
    const response = describe((name) => {
      const mayCreate = request.allowAutoTopicCreation && context.brokerSetting("auto.create.topics.enable") === "true";
      if (mayCreate) outcomes.set(name, ErrorCode.LEADER_NOT_AVAILABLE);
      return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    });
    if (outcomes.size === 0) return response;

    const names = [...outcomes.keys()].slice(0, MAX_IN_FLIGHT);
    const creations = names.map(async (name) => {
      const errorCode = await creator.create(name, call);
      if (FINAL_REFUSALS.includes(errorCode)) outcomes.set(name, errorCode);
      return errorCode === ErrorCode.NONE || errorCode === ErrorCode.TOPIC_ALREADY_EXISTS ? [name] : [];
    });
    const shown = Promise.all(creations).then((created) =>
      images.until(({ topics }) => created.flat().every((name) => topics.has(name)), CREATION_WAIT_MS),
    );
    await within(clock, CREATION_WAIT_MS, shown);
    return describe((name) => outcomes.get(name) ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  });
}
