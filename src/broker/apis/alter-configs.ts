// The controller checks a topic's settings, but leaves a broker's to the broker that forwards them.
import { BROKER_SETTINGS } from "../../admin/broker-settings.ts";
import { type Route, route } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { readResponseHeader, writeRequestHeader } from "../../protocol/headers.ts";
import type { Api } from "../../protocol/message.ts";
import { type AlterConfigs, ConfigOperation } from "../../protocol/messages/alter-configs.ts";
import { ResourceType } from "../../protocol/messages/describe-configs.ts";
import { Reader } from "../../protocol/reader.ts";
import type { Draft, Shape } from "../../protocol/schema.ts";
import { Writer } from "../../protocol/writer.ts";
import type { Forward } from "./forward.ts";

interface Edit {
  readonly name: string;
  readonly value: string | null;
  readonly configOperation?: number;
}

interface Resource {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly configs: readonly Edit[];
}

/** For AlterConfigs and IncrementalAlterConfigs. A resource that is refused here does not hold up the others. */
export function alterConfigsRoute<Request extends Shape>(
  api: Api<Request, typeof AlterConfigs.response.shape>,
  forward: Forward,
): Route {
  return route(api, async (request, { header, peer }) => {
    const checked = (request["resources"] as readonly Resource[]).map((resource) => ({
      resource,
      errorMessage: resource.resourceType === ResourceType.BROKER && resource.configs.map(problemOf).find(Boolean),
    }));
    const refusals = checked.flatMap(({ resource, errorMessage }) =>
      errorMessage ? [{ ...resource, errorCode: ErrorCode.INVALID_CONFIG, errorMessage }] : [],
    );
    const resources = checked.filter(({ errorMessage }) => !errorMessage).map(({ resource }) => resource);
    if (resources.length === 0) return { responses: refusals };

    const writer = new Writer();
    writeRequestHeader(writer, api, { ...header, clientId: header.clientId ?? "" });
    api.request.write(writer, { ...request, resources } as Draft<Request>, header.apiVersion);
    const reader = new Reader(await forward(writer.finish(), peer));
    readResponseHeader(reader, api, header.apiVersion);
    return { responses: [...api.response.read(reader, header.apiVersion).responses, ...refusals] };
  });
}

/** Any key may be deleted. One that is not declared may be a secret, so its value is never quoted. */
function problemOf({ name, value, configOperation }: Edit): string | undefined {
  if (configOperation === ConfigOperation.DELETE || value === null) return undefined;
  const setting = BROKER_SETTINGS.get(name);
  if (!setting) return `A Pontoon broker has no setting ${name.slice(0, 200)}.`;
  if (!setting.isDynamic) return `${name} cannot change while a broker runs. Set it in the broker's file.`;
  if (setting.rule.accepts(value.trim())) return undefined;
  return `Invalid value ${value.slice(0, 200)} for ${name}: it must be ${setting.rule.wanted}.`;
}
