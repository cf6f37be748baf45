// AlterConfigs replaces a resource's whole config, and IncrementalAlterConfigs edits single keys.
import { splitList } from "../../base/settings.ts";
import { configRecords } from "../../metadata/build-records.ts";
import { ALL_BROKERS, type Config, type ConfigResource, configOf, type Image } from "../../metadata/image.ts";
import { checkTopicName } from "../../metadata/topic-names.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../protocol/message.ts";
import { AlterConfigs, ConfigOperation, IncrementalAlterConfigs } from "../../protocol/messages/alter-configs.ts";
import { ResourceType } from "../../protocol/messages/describe-configs.ts";
import { checkBrokerConfig, checkConfigSize, checkTopicConfig, isListKey } from "../config-rules.ts";
import { decideEach, type Outcome, outcomeOf, repeatGuard, SUCCESS } from "../decision.ts";
import type { Leadership } from "../leadership.ts";
import { controllerApi } from "./controller-api.ts";

type Edit = RequestOf<typeof IncrementalAlterConfigs>["resources"][number]["configs"][number];
type Response = ResponseDraft<typeof AlterConfigs>;

interface Resource<Entry> {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly configs: readonly Entry[];
}

interface Request<Entry> {
  readonly resources: readonly Resource<Entry>[];
  readonly validateOnly: boolean;
}

export const alterConfigs = controllerApi(AlterConfigs, {
  handle: (request, leadership) =>
    alter(
      request,
      leadership,
      (_before, entries) => new Map(entries.map((entry) => [entry.name, requiredValue(entry)])),
    ),
  refuse,
});

export const incrementalAlterConfigs = controllerApi(IncrementalAlterConfigs, {
  handle: (request, leadership) => alter(request, leadership, edited),
  refuse,
});

function refuse({ resources }: Request<unknown>, outcome: Outcome): Response {
  return { responses: resources.map((resource) => ({ ...resource, ...outcome })) };
}

async function alter<Entry extends { readonly name: string }>(
  { resources, validateOnly }: Request<Entry>,
  leadership: Leadership,
  change: (before: Config, entries: readonly Entry[]) => Config,
): Promise<Response> {
  const checkOnce = repeatGuard(resources, ({ resourceType, resourceName }) => `${resourceType}/${resourceName}`);
  const responses = await leadership.decide((start) =>
    decideEach(
      start,
      resources,
      (item, image) => {
        checkOnce(item);
        item.configs.forEach(repeatGuard(item.configs, ({ name }) => name));
        const resource = { type: item.resourceType, name: item.resourceName };
        checkResource(image, resource);
        checkConfigSize(new Map(item.configs.map(({ name }) => [name, ""])));
        const before = configOf(image, resource);
        const config = change(before, item.configs);
        if (resource.type === ResourceType.TOPIC) checkTopicConfig(before, config);
        else checkBrokerChange(image, resource.name, before, config);
        leadership.check({ kind: "config", resource, config }, image);
        // A key that seems unchanged is written too, as a plug-in's store may hold another value that it must replace.
        const records = configRecords(
          resource,
          before,
          config,
          item.configs.map(({ name }) => name),
        );
        return {
          records: validateOnly ? [] : records,
          result: { ...item, ...SUCCESS },
        };
      },
      (item, error) => ({ ...item, ...outcomeOf(error) }),
    ),
  );
  return { responses };
}

function checkResource(image: Image, { type, name }: ConfigResource): void {
  if (type === ResourceType.TOPIC) {
    if (name === "")
      throw new KafkaError("INVALID_REQUEST", "Name a topic. Defaults for all topics are broker settings.");
    checkTopicName(name);
    if (!image.topics.has(name)) throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", "There is no such topic.");
  } else if (type !== ResourceType.BROKER) {
    throw new KafkaError("INVALID_REQUEST", `Only topics and brokers have configs, not resources of type ${type}.`);
  } else if (name !== ALL_BROKERS && !/^(0|[1-9]\d{0,9})$/.test(name)) {
    throw new KafkaError("INVALID_REQUEST", "A broker is named by its id.");
  }
}

/** Keys may be deleted for any id: a broker may have left them behind, and tools clear throttles on every node listed. */
function checkBrokerChange(image: Image, name: string, before: Config, after: Config): void {
  const broker = name === ALL_BROKERS ? undefined : image.brokers.get(Number(name));
  if (name !== ALL_BROKERS && !broker && [...after].some(([key, value]) => before.get(key) !== value)) {
    throw new KafkaError("BROKER_ID_NOT_REGISTERED", "No broker with that id is registered.");
  }
  checkBrokerConfig(before, after, broker);
}

function edited(before: Config, edits: readonly Edit[]): Config {
  const config = new Map(before);
  for (const edit of edits) {
    if (edit.configOperation === ConfigOperation.DELETE) config.delete(edit.name);
    else if (edit.configOperation === ConfigOperation.SET) config.set(edit.name, requiredValue(edit));
    else config.set(edit.name, editedList(config.get(edit.name), edit));
  }
  return config;
}

function editedList(current: string | undefined, edit: Edit): string {
  const appends = edit.configOperation === ConfigOperation.APPEND;
  if (!appends && edit.configOperation !== ConfigOperation.SUBTRACT) {
    throw new KafkaError("INVALID_REQUEST", `${edit.configOperation} is not a config operation.`);
  }
  if (!isListKey(edit.name)) throw new KafkaError("INVALID_CONFIG", `${edit.name.slice(0, 200)} is not a list.`);
  // An edit of an unset list starts from Kafka's default.
  const items = splitList(current ?? (edit.name.endsWith("cleanup.policy") ? "delete" : ""));
  const operands = splitList(requiredValue(edit));
  return (appends ? [...new Set([...items, ...operands])] : items.filter((item) => !operands.includes(item))).join(",");
}

function requiredValue({ name, value }: { readonly name: string; readonly value: string | null }): string {
  if (value === null) throw new KafkaError("INVALID_REQUEST", `The config ${name.slice(0, 200)} has no value.`);
  return value;
}
