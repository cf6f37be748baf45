// The comparison for what belongs to no topic: brokers' configs, and producer ids.
import { configRecords, producerIdsRecord } from "../../src/metadata/build-records.ts";
import { type Config, type ConfigResource, configOf, type Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeProducerIdBlock } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { brokerResource, configIn, configPathOf, resourceOf } from "./entities.ts";

export interface ClusterView {
  /** Of every broker that has a config in either store. */
  readonly brokerConfigs: readonly { readonly resource: ConfigResource; readonly config: Config }[];
  readonly nextProducerId: bigint;
}

export async function readClusterView(zookeeper: ZooKeeper, image: Image): Promise<ClusterView> {
  const entities = (await zookeeper.children(Paths.brokerConfigs)) ?? [];
  const names = entities.flatMap((entity) => resourceOf(`brokers/${entity}`)?.name ?? []);
  const resources = [...new Set([...names, ...image.brokerConfigs.keys()])].map(brokerResource);
  const [block, ...znodes] = await zookeeper.getMany([Paths.producerIdBlock, ...resources.map(configPathOf)]);
  return {
    brokerConfigs: resources.map((resource, at) => ({ resource, config: configIn(resource, znodes[at]) })),
    nextProducerId: block ? decodeProducerIdBlock(Paths.producerIdBlock, block.data) : 0n,
  };
}

export function brokerConfigRecords(image: Image, views: ClusterView["brokerConfigs"]): MetadataRecord[] {
  return views.flatMap(({ resource, config }) => configRecords(resource, configOf(image, resource), config));
}

/** Ids only ever move on. Brokers below protocol version 3.0 take their blocks straight from ZooKeeper. */
export function producerIdRecords(image: Image, { nextProducerId }: ClusterView): MetadataRecord[] {
  return nextProducerId > image.nextProducerId ? [producerIdsRecord(nextProducerId)] : [];
}
