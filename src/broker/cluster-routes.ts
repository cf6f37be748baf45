// The APIs that need only the image or the controller.
import { ACCESS_READS } from "../admin/access-routes.ts";
import { type ClusterView, describeCluster } from "../admin/describe-cluster.ts";
import { describeConfigs } from "../admin/describe-configs.ts";
import { describeTopicPartitions } from "../admin/describe-topic-partitions.ts";
import type { EffectiveSettings } from "../admin/effective-settings.ts";
import { type ApiKeys, type Route, route } from "../network/dispatch.ts";
import { commonVersions, type VersionRange } from "../protocol/message.ts";
import { CreateAcls, DeleteAcls } from "../protocol/messages/acls.ts";
import { AlterConfigs, IncrementalAlterConfigs } from "../protocol/messages/alter-configs.ts";
import { AlterPartitionReassignments } from "../protocol/messages/alter-partition-reassignments.ts";
import { AlterClientQuotas } from "../protocol/messages/client-quotas.ts";
import { CreatePartitions } from "../protocol/messages/create-partitions.ts";
import { CreateTopics } from "../protocol/messages/create-topics.ts";
import {
  CreateDelegationToken,
  ExpireDelegationToken,
  RenewDelegationToken,
} from "../protocol/messages/delegation-tokens.ts";
import { DeleteTopics } from "../protocol/messages/delete-topics.ts";
import { DescribeCluster } from "../protocol/messages/describe-cluster.ts";
import { DescribeConfigs } from "../protocol/messages/describe-configs.ts";
import { DescribeQuorum } from "../protocol/messages/describe-quorum.ts";
import { DescribeTopicPartitions } from "../protocol/messages/describe-topic-partitions.ts";
import { ElectLeaders } from "../protocol/messages/elect-leaders.ts";
import { ListPartitionReassignments } from "../protocol/messages/list-partition-reassignments.ts";
import { AlterUserScramCredentials } from "../protocol/messages/scram-credentials.ts";
import { UnregisterBroker } from "../protocol/messages/unregister-broker.ts";
import { UpdateFeatures } from "../protocol/messages/update-features.ts";
import type { AccessConfig } from "../security/config.ts";
import { alterConfigsRoute } from "./apis/alter-configs.ts";
import { type Forward, forwardedRoute } from "./apis/forward.ts";
import { metadataRoute } from "./apis/metadata.ts";
import type { BrokerContext, BrokerPart } from "./context.ts";
import type { Images } from "./images.ts";
import type { TopicCreator } from "./topic-creator.ts";

const FORWARDED = [
  CreateTopics,
  DeleteTopics,
  CreatePartitions,
  ElectLeaders,
  AlterPartitionReassignments,
  ListPartitionReassignments,
  UnregisterBroker,
  UpdateFeatures,
  DescribeQuorum,
  CreateAcls,
  DeleteAcls,
  AlterClientQuotas,
  AlterUserScramCredentials,
  CreateDelegationToken,
  RenewDelegationToken,
  ExpireDelegationToken,
];

const FORWARDED_KEYS = new Set([...FORWARDED, AlterConfigs, IncrementalAlterConfigs].map(({ key }) => key));

/** A request is forwarded as it came, so clients are offered only the versions that the active controller has too. */
export function narrowForwarded(served: ApiKeys, ofController: ReadonlyMap<number, VersionRange>): ApiKeys {
  return served.flatMap((api) => {
    if (!FORWARDED_KEYS.has(api.apiKey)) return [api];
    const theirs = ofController.get(api.apiKey);
    const common = theirs && commonVersions(theirs, { min: api.minVersion, max: api.maxVersion });
    return common ? [{ apiKey: api.apiKey, minVersion: common.min, maxVersion: common.max }] : [];
  });
}

export interface ClusterServices {
  readonly images: Images;
  readonly settings: EffectiveSettings;
  readonly creator: TopicCreator;
  readonly forward: Forward;
  readonly access: AccessConfig;
}

export function clusterRoutes(context: BrokerContext, services: ClusterServices): BrokerPart["routes"] {
  const { clusterId, nodeId, image } = context;
  const { settings, forward } = services;
  const shared: Route[] = [
    ...FORWARDED.map((api) => forwardedRoute(api, forward)),
    ...ACCESS_READS.map((read) => read(() => ({ access: image().access, config: services.access }))),
    alterConfigsRoute(AlterConfigs, forward, context),
    alterConfigsRoute(IncrementalAlterConfigs, forward, context),
    route(DescribeConfigs, (request) => describeConfigs(request, image(), settings, context.logger)),
  ];
  return (listenerName) => {
    const view = (): ClusterView => ({ clusterId, nodeId, listenerName, image: image() });
    return [
      ...shared,
      metadataRoute(context, listenerName, services),
      route(DescribeCluster, (request, { header }) => describeCluster(request, header.apiVersion, view())),
      route(DescribeTopicPartitions, (request, { mayRead }) => describeTopicPartitions(request, view(), mayRead)),
    ];
  };
}
