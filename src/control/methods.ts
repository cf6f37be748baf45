// The admin services' definitions, for the server and the client alike.
import type { AccessServiceDefinition } from "../../generated/pontoon/v1/AccessService.ts";
import type { ClusterServiceDefinition } from "../../generated/pontoon/v1/ClusterService.ts";
import type { ConfigServiceDefinition } from "../../generated/pontoon/v1/ConfigService.ts";
import type { MetadataServiceDefinition } from "../../generated/pontoon/v1/MetadataService.ts";
import type { PartitionServiceDefinition } from "../../generated/pontoon/v1/PartitionService.ts";
import type { TopicServiceDefinition } from "../../generated/pontoon/v1/TopicService.ts";
import { protos } from "./proto.ts";

function definitionOf<Definition>(service: string): Definition {
  return protos()[`pontoon.v1.${service}`] as Definition;
}

export const TOPICS = definitionOf<TopicServiceDefinition>("TopicService");
export const CONFIGS = definitionOf<ConfigServiceDefinition>("ConfigService");
export const PARTITIONS = definitionOf<PartitionServiceDefinition>("PartitionService");
export const CLUSTER = definitionOf<ClusterServiceDefinition>("ClusterService");
export const METADATA = definitionOf<MetadataServiceDefinition>("MetadataService");
export const ACCESS = definitionOf<AccessServiceDefinition>("AccessService");
