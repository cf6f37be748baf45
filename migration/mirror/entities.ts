// Configs as ZooKeeper keeps them: one znode for each entity, and a notice for each change.
import { ALL_BROKERS, type Config, type ConfigResource, EMPTY_CONFIG } from "../../src/metadata/image.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeConfig, encodeConfig, encodeConfigChange } from "../zookeeper/znodes.ts";
import type { Znode } from "../zookeeper/zookeeper.ts";
import { type Group, put } from "./claim.ts";

const DEFAULT_ENTITY = "<default>";

export function topicResource(name: string): ConfigResource {
  return { type: ResourceType.TOPIC, name };
}

export function brokerResource(name: string): ConfigResource {
  return { type: ResourceType.BROKER, name };
}

export function entityPathOf({ type, name }: ConfigResource): string {
  if (type === ResourceType.TOPIC) return `topics/${name}`;
  return `brokers/${name === ALL_BROKERS ? DEFAULT_ENTITY : name}`;
}

/** Undefined for the entities that are neither topics nor brokers. */
export function resourceOf(entityPath: string): ConfigResource | undefined {
  const [, kind, name = ""] = /^(topics|brokers)\/([^/]+)$/.exec(entityPath) ?? [];
  if (kind === undefined) return undefined;
  return kind === "topics" ? topicResource(name) : brokerResource(name === DEFAULT_ENTITY ? ALL_BROKERS : name);
}

export function configPathOf(resource: ConfigResource): string {
  return Paths.config(entityPathOf(resource));
}

export function configIn(resource: ConfigResource, znode: Znode | undefined): Config {
  return znode ? decodeConfig(configPathOf(resource), znode.data) : EMPTY_CONFIG;
}

export function differingKeys(a: Config, b: Config): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.get(key) !== b.get(key));
}

/** Running brokers read a config again only when a notice names it. */
export function announcedWrite(resource: ConfigResource, config: Config, read: Znode | undefined): Group {
  const notice = encodeConfigChange(entityPathOf(resource));
  return [
    put(configPathOf(resource), encodeConfig(config), read),
    { type: "create", path: Paths.configChangePrefix, data: notice, mode: "sequential" },
  ];
}
