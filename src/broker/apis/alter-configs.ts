// The controller checks and stores settings. Only a broker's log level is its own affair.
import { alterLoggers } from "../../admin/broker-loggers.ts";
import { checkOwnId } from "../../admin/describe-configs.ts";
import { ALL_BROKERS } from "../../metadata/image.ts";
import { type Route, route } from "../../network/dispatch.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import { readResponseHeader, writeRequestHeader } from "../../protocol/headers.ts";
import type { Api } from "../../protocol/message.ts";
import type { AlterConfigs } from "../../protocol/messages/alter-configs.ts";
import { ResourceType } from "../../protocol/messages/describe-configs.ts";
import { Reader } from "../../protocol/reader.ts";
import type { Draft, Shape } from "../../protocol/schema.ts";
import { Writer } from "../../protocol/writer.ts";
import type { BrokerContext } from "../context.ts";
import type { Forward } from "./forward.ts";

interface Resource {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly configs: Parameters<typeof alterLoggers>[1];
}

type Answer = Resource & { readonly errorCode: number; readonly errorMessage: string | null };

/** For AlterConfigs and IncrementalAlterConfigs. A resource that is answered here does not hold up the others. */
export function alterConfigsRoute<Request extends Shape>(
  api: Api<Request, typeof AlterConfigs.response.shape>,
  forward: Forward,
  context: BrokerContext,
): Route {
  return route(api, async (request, { header, peer }) => {
    const all = request["resources"] as readonly Resource[];
    const answers = all.map((resource) => answerHere(resource, request["validateOnly"] === true, context));
    const resources = all.filter((_resource, at) => !answers[at]);
    if (resources.length === 0) return { responses: answers.flatMap((answer) => answer ?? []) };

    const writer = new Writer();
    writeRequestHeader(writer, api, { ...header, clientId: header.clientId ?? "" });
    api.request.write(writer, { ...request, resources } as Draft<Request>, header.apiVersion);
    const reader = new Reader(await forward(writer.finish(), peer));
    readResponseHeader(reader, api, header.apiVersion);
    const forwarded = api.response.read(reader, header.apiVersion).responses.values();
    return { responses: answers.flatMap((answer) => answer ?? forwarded.next().value ?? []) };
  });
}

function answerHere(resource: Resource, validateOnly: boolean, { nodeId, logger }: BrokerContext): Answer | undefined {
  const { resourceType: type, resourceName: name } = resource;
  try {
    if (type === ResourceType.BROKER && name !== ALL_BROKERS) checkOwnId(name, nodeId);
    if (type !== ResourceType.BROKER_LOGGER) return undefined;
    checkOwnId(name, nodeId);
    alterLoggers(logger, resource.configs, validateOnly);
    return { ...resource, errorCode: ErrorCode.NONE, errorMessage: null };
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return { ...resource, errorCode: error.code, errorMessage: error.message };
  }
}
