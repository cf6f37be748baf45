import { describeConfigs } from "../../admin/describe-configs.ts";
import { EffectiveSettings } from "../../admin/effective-settings.ts";
import { ALL_BROKERS, type ConfigResource } from "../../metadata/image.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { ConfigOperation, IncrementalAlterConfigs } from "../../protocol/messages/alter-configs.ts";
import { ConfigSource, ResourceType } from "../../protocol/messages/describe-configs.ts";
import type * as Message from "../messages.ts";
import { CONFIGS } from "../methods.ts";
import { type ControlService, READS_ITEMS, unary } from "../service.ts";
import { invalidRequest, resultOf, throwIfFailed } from "./results.ts";
import type { OpenSession, Session } from "./session.ts";

const SOURCES = new Map<number | undefined, string>([
  [ConfigSource.TOPIC, "topic"],
  [ConfigSource.DYNAMIC_BROKER, "broker"],
  [ConfigSource.DYNAMIC_DEFAULT_BROKER, "cluster"],
]);
/** Stands for a broker that has no dynamic config of its own. */
const ANY_BROKER = -1;

export interface ConfigEdit extends ConfigResource {
  readonly set: readonly { readonly key: string; readonly value: string }[];
  readonly unset: readonly string[];
}

export function configService(open: OpenSession): ControlService {
  return {
    name: "pontoon.v1.ConfigService",
    methods: [
      unary(CONFIGS.DescribeConfigs, READS_ITEMS, async ({ resource, inherited }, call) => ({
        configs: entriesOf(open(call), resourceOf(resource), inherited),
      })),
      unary(
        CONFIGS.AlterConfigs,
        {
          needs: "per item",
          // A value can be a password.
          change: ({ resource, set, unset }) => ({ resource, set: set.map(({ key }) => key), unset }),
        },
        async ({ resource, set, unset, validateOnly }, call) => ({
          results: await editConfigs(open(call), [{ ...resourceOf(resource), set, unset }], validateOnly),
        }),
      ),
    ],
  };
}

export async function editConfigs(
  session: Session,
  edits: readonly ConfigEdit[],
  validateOnly = false,
): Promise<Message.Result[]> {
  const resources = edits.map(({ type, name, set, unset }) => ({
    resourceType: type,
    resourceName: name,
    configs: [
      ...set.map(({ key, value }) => ({ name: key, configOperation: ConfigOperation.SET, value })),
      ...unset.map((key) => ({ name: key, configOperation: ConfigOperation.DELETE, value: null })),
    ],
  }));
  const { responses } = await session.call(IncrementalAlterConfigs, { resources, validateOnly });
  return responses.map((each) => resultOf(nameOf({ type: each.resourceType, name: each.resourceName }), each));
}

function resourceOf(resource: Message.ConfigResource | null): ConfigResource {
  const { topic, broker, cluster } = resource ?? {};
  const [only, extra] = [
    ...(topic === undefined ? [] : [{ type: ResourceType.TOPIC, name: topic }]),
    ...(broker === undefined ? [] : [{ type: ResourceType.BROKER, name: String(broker) }]),
    ...(cluster ? [{ type: ResourceType.BROKER, name: ALL_BROKERS }] : []),
  ];
  if (only && !extra) return only;
  throw invalidRequest("The request does not name one resource.", "Give a topic, a broker or the cluster.");
}

function nameOf({ type, name }: ConfigResource): string {
  if (type === ResourceType.TOPIC) return `topic ${name}`;
  return name === ALL_BROKERS ? "the cluster" : `broker ${name}`;
}

/** What a broker with an empty file would answer. */
function entriesOf(session: Session, resource: ConfigResource, inherited: boolean): Message.ConfigEntry[] {
  const { image } = session;
  const { type, name } = resource;
  const isTopic = type === ResourceType.TOPIC;
  const isBroker = !isTopic && name !== ALL_BROKERS;
  const what = `the config of ${nameOf(resource)}`;
  const fix = `See \`pontoon ${isTopic ? "topics" : "brokers"} list\`.`;
  if (!session.mayDescribeConfigs(isTopic ? name : undefined)) {
    throwIfFailed(what, { errorCode: ErrorCode.CLUSTER_AUTHORIZATION_FAILED }, fix);
  }
  if (isBroker && !image.brokers.has(Number(name)) && !image.brokerConfigs.has(name)) {
    throwIfFailed(what, { errorCode: ErrorCode.BROKER_ID_NOT_REGISTERED, errorMessage: "It is not registered." }, fix);
  }
  const resourceName = isTopic || isBroker || !inherited ? name : String(ANY_BROKER);
  const request = {
    resources: [{ resourceType: type, resourceName, configurationKeys: null }],
    includeSynonyms: false,
    includeDocumentation: false,
  };
  const settings = new EffectiveSettings(isBroker ? Number(name) : ANY_BROKER, new Map());
  const [{ errorCode = ErrorCode.NONE, errorMessage, configs = [] } = {}] =
    describeConfigs(request, image, settings).results ?? [];
  throwIfFailed(what, { errorCode, errorMessage }, fix);
  const ownSource = (isTopic && "topic") || (isBroker && "broker") || "cluster";
  return configs
    .map(({ name: key = "", value, configSource, isSensitive = false }) => ({
      key,
      value: value ?? "",
      source: SOURCES.get(configSource) ?? "default",
      sensitive: isSensitive,
    }))
    .filter(({ source }) => inherited || source === ownSource)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
}
